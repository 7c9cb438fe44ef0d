#include "base/waiting.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "base/command_line.hpp"
#include "base/file.hpp"

namespace sliceprobe {

bool Deadline::wait_for(std::span<pollfd> descriptors) const {
    for (;;) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(end_ - Clock::now()).count();
        if (left <= 0) return false;
        const int ready = ::poll(descriptors.data(), descriptors.size(), static_cast<int>(left));
        if (ready > 0) return true;
        if (ready < 0 && errno != EINTR) fail_with_errno("poll", "wait");
    }
}

bool Deadline::poll_until(const std::function<bool()>& done) const {
    constexpr std::chrono::microseconds longest_pause(100'000);
    for (std::chrono::microseconds pause(100); !done(); pause = std::min(2 * pause, longest_pause)) {
        if (Clock::now() >= end_) return false;
        std::this_thread::sleep_for(pause);
    }
    return true;
}

Pipe::Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("pipe", "create");
    read = Descriptor(ends[0]);
    write = Descriptor(ends[1]);
}

bool read_some(int fd, std::string& text) {
    std::array<char, 65536> chunk;
    const auto count = ::read(fd, chunk.data(), chunk.size());
    if (count > 0) text.append(chunk.data(), count);
    return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

std::chrono::milliseconds parse_timeout(const std::string& seconds) {
    return parse_seconds(seconds, 86'400, {"--timeout"});
}

double in_seconds(std::chrono::milliseconds time) {
    return std::chrono::duration<double>(time).count();
}

bool take_lock(int fd, std::chrono::milliseconds patience) {
    return Deadline(patience).poll_until(
        [&] { return ::flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; });
}

Descriptor lock_for(std::string_view command, const std::string& path, std::chrono::milliseconds patience) {
    Descriptor fd(
        ::open(path.c_str(), (is_folder(path) ? O_RDONLY : O_RDWR | O_CREAT | O_NOFOLLOW) | O_CLOEXEC, 0600));
    if (!fd) fail_with_errno(path, "open");
    if (!take_lock(fd.get(), patience))
        throw Error({path},
                    fmt::format("another {} is still running after {} s", command, in_seconds(patience)));
    return fd;
}

}  // namespace sliceprobe
