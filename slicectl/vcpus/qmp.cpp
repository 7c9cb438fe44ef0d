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
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path_.empty() || path_.size() >= sizeof address.sun_path)
        throw Error({"--qmp"}, path_, "a socket's path has 1 to 107 bytes");
    path_.copy(address.sun_path, path_.size());
    socket_ = Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!socket_ ||
        ::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        if (errno == EAGAIN) throw Error({path_}, busy);
        fail_with_errno(path_, "connect");
    }
    // QEMU serves one client at a time. A second one can connect, but gets no greeting.
    if (const auto greeting = receive(""); !greeting.contains("QMP"))
        throw Error({path_}, greeting.dump(), "not a QMP greeting");
    execute("qmp_capabilities");
}

// The next message that is no event. `awaited` is the command that it answers, or empty for the greeting.
nlohmann::json Qmp::receive(const std::string& awaited) {
    const Deadline deadline(patience_);
    std::array<pollfd, 1> readable{{{socket_.get(), POLLIN, 0}}};
    for (;;) {
        while (received_.find('\n') == std::string::npos) {
            if (received_.size() > message_limit) refuse_size(path_ + ": a message from QEMU", message_limit);
            if (!deadline.wait_for(readable)) {
                throw Error({path_},
                            awaited.empty()
                                ? fmt::format("no greeting within {} s: {}", in_seconds(patience_), busy)
                                : fmt::format("no reply to {} within {} s", awaited, in_seconds(patience_)));
            }
            if (!read_some(socket_.get(), received_))
                throw Error({path_}, "QEMU closed the connection before " +
                                         (awaited.empty() ? "its greeting" : "it answered " + awaited));
        }
        const File line{path_, received_.substr(0, received_.find('\n'))};
        received_.erase(0, line.text.size() + 1);
        if (line.value().empty()) continue;
        if (awaited.empty() && !(line.value().starts_with('{') && line.value().ends_with('}')))
            throw Error({path_}, line.value(),
                        "not plain QMP; start QEMU with -qmp, not with -monitor or -qmp-pretty");
        if (auto message = parse_json(line); !message.contains("event")) return message;
    }
}

nlohmann::json Qmp::execute(const std::string& command, const nlohmann::json& arguments) {
    nlohmann::json request{{"execute", command}};
    if (!arguments.is_null()) request["arguments"] = arguments;
    const std::string text = request.dump() + '\n';
    if (::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) != static_cast<ssize_t>(text.size())) {
        throw Error({path_}, fmt::format("QEMU closed the connection before it took {}", command));
    }
    auto reply = receive(command);
    if (reply.contains("return")) return std::move(reply["return"]);
    if (!reply.contains("error")) throw Error({path_}, reply.dump(), "not a QMP reply");
    const auto& error = reply["error"];
    const bool described = error.contains("desc") && error["desc"].is_string();
    const auto reason = described ? error["desc"].get<std::string>() : error.dump();
    throw QmpRefusal({path_}, fmt::format("QEMU refused {}: {}", command, reason.substr(0, 300)));
}

}  // namespace sliceprobe
