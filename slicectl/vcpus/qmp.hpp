#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/error.hpp"
#include "base/waiting.hpp"

namespace sliceprobe {

/// QEMU understood a command and turned it down.
class QmpRefusal : public Error {
public:
    using Error::Error;
};

/// A session on a QEMU monitor's Unix socket. No call waits longer than `patience`.
class Qmp {
public:
    Qmp(std::string path, std::chrono::milliseconds patience);

    /// What the command returns. Events on the way are passed over.
    nlohmann::json execute(const std::string& command, const nlohmann::json& arguments = nullptr);
    const std::string& path() const { return path_; }

private:
    nlohmann::json receive(const std::string& awaited);

    std::string path_;
    std::chrono::milliseconds patience_;
    Descriptor socket_;
    std::string received_;
};

}  // namespace sliceprobe
