#include "probe/starts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <filesystem>

#include "base/replace_file.hpp"
#include "base/waiting.hpp"
#include "parsers/libvirt/domain.hpp"

namespace sliceprobe {
namespace {

constexpr std::time_t seconds_to_lapse = 120;
constexpr std::string_view start_suffix = ".start";

// A damaged note must not turn the hook off for every other VM.
void add_note(std::vector<Domain>& domains, const std::string& path) {
    try {
        if (auto file = read_if_present(path, domain_xml_limit))
            domains.push_back(parse_domain(std::move(*file)));
    } catch (const Error&) {
        ::unlink(path.c_str());
    }
}

}  // namespace

Starts::Starts(std::string folder) : folder_(std::move(folder)) {
    if (::mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) fail_with_errno(folder_, "create");
    lock_ = Descriptor(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!lock_ || !take_lock(lock_.get(), std::chrono::seconds(seconds_to_lapse)))
        fail_with_errno(folder_, "lock");
}

std::vector<Domain> Starts::read() const {
    return read_notes(start_suffix);
}

std::vector<Domain> Starts::read_ended() const {
    return read_notes(".ran");
}

std::vector<Domain> Starts::read_notes(std::string_view suffix) const {
    std::vector<Domain> domains;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
        struct stat status {};
        if (entry.path().extension() != suffix || ::lstat(entry.path().c_str(), &status) != 0) continue;
        if (std::abs(std::time(nullptr) - status.st_mtime) > seconds_to_lapse) {
            ::unlink(entry.path().c_str());
        } else {
            add_note(domains, entry.path());
        }
    }
    return domains;
}

void Starts::add(const std::string& name, const File& xml) const {
    if (name.empty() || name.find('/') != std::string::npos)
        throw Error({"domain"}, name, "not a name that libvirt allows");
    replace_file(fmt::format("{}/{}{}", folder_, name, start_suffix), xml.text, 0600);
}

}  // namespace sliceprobe
