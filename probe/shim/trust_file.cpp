#include "probe/shim/trust_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/private_folder.hpp"
#include "base/replace_file.hpp"
#include "parsers/opennebula/confirmation.hpp"
#include "probe/shim/withhold.hpp"

namespace sliceprobe {
namespace {

// A file that cannot be read counts as lost, which withholds memory.
std::string text_or_nothing(const std::string& path) {
    try {
        return read_if_present(path, mebibyte).value_or(File{}).text;
    } catch (const Error&) {
        return {};
    }
}

// Hosts can share a home folder, and a host can serve two front-ends.
std::string trust_path(const ShimCall& call) {
    const auto folder = private_folder();
    if (!folder) return call.run_file("trust");
    return fmt::format("{}/host-{}-{}", *folder, call.host_id,
                       digest_of(call.remotes.path + '\n' + call.host_name));
}

std::string time_of_change(const std::string& path) {
    struct stat status {};
    ::stat(path.c_str(), &status);
    return fmt::format("{}.{}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string trust_text(const Trust& trust) {
    std::string text =
        fmt::format("token {}\nopen {}\ntrusted {}\nmanaged {}\nsettled {}\npinnable {}\npages", trust.token,
                    trust.open.ranges(), trust.trusted.ranges(), trust.managed ? "yes" : "no",
                    trust.settled ? "yes" : "no", trust.pinnable.ranges());
    for (const auto& pool : trust.pages) text += ' ' + pages_text(pool);
    return text + '\n';
}

}  // namespace

TrustFile::TrustFile(const ShimCall& call, const NodeSet& open, const Capacity& unheld)
    : path_(trust_path(call)),
      delivery_(time_of_change(call.remotes.confirmation(call.host_id))),
      confirmed_(parse_confirmation(text_or_nothing(call.remotes.confirmation(call.host_id)))),
      before_(parse_trust(text_or_nothing(path_))) {
    const auto moment = std::chrono::system_clock::now().time_since_epoch().count();
    trust_ = next_trust(before_, {open, is_folder(call.remotes.confirmations()), confirmed_,
                                  digest_of(fmt::format("{} {}", moment, ::getpid())), unheld.pinnable,
                                  offered_pages(unheld)});
    matters_ = trust_.managed || before_ || open.size() != unheld.nodes.size();
}

std::string TrustFile::save() const {
    try {
        if (before_ != trust_) replace_file(path_, trust_text(trust_), 0600);
    } catch (const Error& error) {
        if (matters_) return error.what();
    }
    return {};
}

}  // namespace sliceprobe
