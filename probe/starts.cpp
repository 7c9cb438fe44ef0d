#include "probe/starts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <filesystem>

#include "base/id_list.hpp"
#include "base/replace_file.hpp"

namespace sliceprobe {
namespace {

constexpr std::time_t seconds_to_lapse = 120;
constexpr std::string_view start_suffix = ".start";

// A line "MEMORY VCPUS", then "PAGE_SIZE SIZE NODES" for each need of hugepages.
Domain parse_start(const File& file, std::string name) {
    std::string_view rest = file.text;
    auto line = take_line(rest);
    const auto number = [&] { return parse_unsigned(take_word(line), file.place()); };
    Domain domain{.name = std::move(name), .memory = {number()}, .vcpus = static_cast<unsigned>(number())};
    while (!(line = take_line(rest)).empty())
        domain.hugepages.push_back({{number()}, {number()}, typed_list<NodeSet>(line, file.place())});
    return domain;
}

}  // namespace

Starts::Starts(std::string folder) : folder_(std::move(folder)) {
    if (::mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) fail_with_errno(folder_, "create");
    lock_ = Descriptor(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!lock_ || ::flock(lock_.get(), LOCK_EX) != 0) fail_with_errno(folder_, "lock");
}

std::vector<Domain> Starts::read() const {
    std::vector<Domain> domains;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
        struct stat status {};
        if (entry.path().extension() != start_suffix || ::lstat(entry.path().c_str(), &status) != 0) continue;
        if (std::abs(std::time(nullptr) - status.st_mtime) > seconds_to_lapse) {
            ::unlink(entry.path().c_str());
        } else if (const auto file = read_if_present(entry.path(), mebibyte)) {
            domains.push_back(parse_start(*file, entry.path().stem()));
        }
    }
    return domains;
}

void Starts::add(const Domain& domain) const {
    if (domain.name.empty() || domain.name.find('/') != std::string::npos)
        throw Error({"domain"}, domain.name, "not a name that libvirt allows");
    std::string text = fmt::format("{} {}\n", domain.memory.count, domain.vcpus);
    for (const auto& need : domain.hugepages)
        text += fmt::format("{} {} {}\n", need.page_size.count, need.size.count, need.nodes.ranges());
    replace_file(fmt::format("{}/{}{}", folder_, domain.name, start_suffix), text, 0600);
}

}  // namespace sliceprobe
