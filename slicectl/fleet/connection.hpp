#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {

/// The text of `client.rb`, which the build defines.
extern const char* const client_script;

/// Attributes to append to the template of a host, a VM or a zone.
struct TemplateUpdate {
    std::string kind;  ///< `host`, `vm` or `zone`.
    std::uint64_t id = 0;
    std::string attributes;
    std::string subject;  ///< `host 3 (kvm1)`
    std::string purpose;  ///< `reserve 4-7`
};

/// How one update ended.
struct UpdateAnswer {
    std::string failure;  ///< Empty if oned has made it.
    bool unanswered = false;
};

/// Makes updates in their order, in one run of Ruby and over one connection, with the client library that
/// `onehost` itself loads. So the endpoint, the protocol and the credentials are those of the command.
///
/// Returns the answers to the first few: it stops after half the timeout, and once oned does not answer.
/// There are none where `onehost` is not OpenNebula's Ruby program, since a wrapper may lead to another oned.
std::vector<UpdateAnswer> update_over_connection(std::span<const TemplateUpdate> updates,
                                                 std::chrono::milliseconds timeout);

/// The same update as a run of `onehost`, `onevm` or `onezone`.
Job update_by_command(const TemplateUpdate& update, std::function<void(const UpdateAnswer&)> done);

}  // namespace sliceprobe
