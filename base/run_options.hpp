#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/command_line.hpp"

namespace sliceprobe {

/// The options of one run. Each value has been checked, and is spelled one way.
class RunOptions {
public:
    RunOptions() = default;
    RunOptions(std::initializer_list<std::pair<const std::string, std::string>> values) : values_(values) {}

    /// A flag becomes `yes` or `no`, and one of `a|b` lower case. Any other value stays as it is.
    void set(const OptionSpec& spec, const std::string& text, const Place& place);
    /// Empty for an option that was not given.
    std::string operator[](const std::string& name) const;

private:
    std::map<std::string, std::string> values_;
};

}  // namespace sliceprobe
