#include "slicectl/sync/onehost.hpp"

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/descriptor.hpp"
#include "base/write.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {

HostList Onehost::list() const {
    return parse_host_list(run_program({"onehost", "list", "-x"}, timeout, host_list_limit));
}

void Onehost::update(const OnedHost& host, std::string_view attributes) const {
    // onehost takes nothing but a regular file, even an empty one.
    std::string path = std::filesystem::temp_directory_path() / "slicectl.XXXXXX";
    const Descriptor fd(::mkstemp(path.data()));
    if (!fd) fail_with_errno(path, "create");
    const std::unique_ptr<const char, int (*)(const char*)> removal(path.c_str(), ::unlink);
    write_all(fd.get(), attributes, path);
    run_program({"onehost", "update", std::to_string(host.id), path, "--append"}, timeout, mebibyte);
}

}  // namespace sliceprobe
