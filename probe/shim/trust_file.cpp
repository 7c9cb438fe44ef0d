#include "probe/shim/trust_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/private_folder.hpp"
#include "base/replace_file.hpp"
#include "parsers/opennebula/confirmation.hpp"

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

}  // namespace

TrustFile::TrustFile(const ShimCall& call, const OpenNodes& nodes)
    : path_(trust_path(call)),
      confirmed_(parse_confirmation(text_or_nothing(call.remotes.confirmation(call.host_id)))),
      before_(parse_trust(text_or_nothing(path_))) {
    const auto moment = std::chrono::system_clock::now().time_since_epoch().count();
    trust_ = next_trust(before_, {nodes.open, is_folder(call.remotes.confirmations()), confirmed_,
                                  digest_of(fmt::format("{} {}", moment, ::getpid()))});
    matters_ = trust_.managed || before_ || nodes.open != nodes.all;
}

void TrustFile::save(Findings& findings) const {
    if (before_ == trust_) return;
    try {
        replace_file(
            path_,
            fmt::format("token {}\nopen {}\ntrusted {}\nmanaged {}\n", trust_.token, trust_.open.ranges(),
                        trust_.trusted.ranges(), trust_.managed ? "yes" : "no"),
            0600);
    } catch (const Error& error) {
        if (!matters_) return;
        findings.push_back({"state-unwritable", Severity::warning, error.what(),
                            "The host cannot remember which nodes oned has an unreserved CPU on."});
    }
}

}  // namespace sliceprobe
