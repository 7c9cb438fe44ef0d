#include "slicectl/vcpus/qmp.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>

#include "base/json.hpp"

namespace sliceprobe {
namespace {

// The list of 4096 slots takes under 1 MiB.
constexpr std::size_t message_limit = 4 * mebibyte;
constexpr std::string_view busy =
    "the socket is busy with another client, or is not QMP; resize a VM that libvirt runs with 'virsh "
    "setvcpus'";

}  // namespace

Qmp::Qmp(std::string path, std::chrono::milliseconds patience) : path_(std::move(path)), patience_(patience) {
    connect();
    // QEMU serves one client at a time, and lets the next connect without a word.
    const Deadline deadline(patience_);
    auto greeting = receive(deadline, "");
    while (greeting.contains("event")) greeting = receive(deadline, "");
    if (!greeting.contains("QMP")) throw Error({path_}, greeting.dump(), "not a QMP greeting");
    execute("qmp_capabilities");
}

void Qmp::connect() {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path_.empty() || path_.size() >= sizeof address.sun_path) {
        throw Error({"--qmp"}, path_, "a socket's path has 1 to 107 bytes");
    }
    path_.copy(address.sun_path, path_.size());
    socket_ = Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (socket_ && ::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
        return;
    if (errno == EAGAIN) throw Error({path_}, busy);
    fail_with_errno(path_, "connect");
}

nlohmann::json Qmp::receive(const Deadline& deadline, const std::string& awaited) {
    std::array<pollfd, 1> readable{{{socket_.get(), POLLIN, 0}}};
    for (std::size_t searched = 0;;) {
        if (const auto end = received_.find('\n', searched); end != std::string::npos) {
            const File message{path_, received_.substr(0, end)};
            received_.erase(0, end + 1);
            searched = 0;
            if (!message.value().empty()) {
                if (awaited.empty() &&
                    !(message.value().starts_with('{') && message.value().ends_with('}'))) {
                    throw Error({path_}, message.value(),
                                "not plain QMP; start QEMU with -qmp, not with -monitor or -qmp-pretty");
                }
                return parse_json(message);
            }
            continue;
        }
        searched = received_.size();
        if (searched > message_limit) refuse_size(path_ + ": a message from QEMU", message_limit);
        if (!deadline.wait_for(readable)) {
            throw Error({path_},
                        awaited.empty()
                            ? fmt::format("no greeting within {} s: {}", in_seconds(patience_), busy)
                            : fmt::format("no reply to {} within {} s", awaited, in_seconds(patience_)));
        }
        if (!read_some(socket_.get(), received_)) {
            throw Error({path_}, fmt::format("QEMU closed the connection before {}",
                                             awaited.empty() ? "its greeting" : "it answered " + awaited));
        }
    }
}

nlohmann::json Qmp::execute(const std::string& command, const nlohmann::json& arguments) {
    nlohmann::json request{{"execute", command}};
    if (!arguments.is_null()) request["arguments"] = arguments;
    const std::string text = request.dump() + '\n';
    if (::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) != static_cast<ssize_t>(text.size())) {
        throw Error({path_}, fmt::format("QEMU closed the connection before it took {}", command));
    }
    const Deadline deadline(patience_);
    for (;;) {
        auto reply = receive(deadline, command);
        if (reply.contains("event")) continue;
        if (reply.contains("return")) return std::move(reply["return"]);
        if (!reply.contains("error")) throw Error({path_}, reply.dump(), "not a QMP reply");
        const auto& error = reply["error"];
        const bool described = error.contains("desc") && error["desc"].is_string();
        const auto reason = described ? error["desc"].get<std::string>() : error.dump();
        throw QmpRefusal({path_}, fmt::format("QEMU refused {}: {}", command, reason.substr(0, 300)));
    }
}

}  // namespace sliceprobe
