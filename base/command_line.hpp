#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace sliceprobe {

struct OptionSpec {
    const char* name;
    const char* value;  ///< Its name in the help; null for a flag.
    const char* help;
    bool repeats = false;
};

/// Long options and bare words. Abbreviations are refused, since a new option would break them.
class CommandLine {
public:
    /// `--help` and `--version` are always understood.
    CommandLine(const std::vector<std::string>& arguments, std::span<const OptionSpec> specs);

    bool has(const std::string& name) const { return values_.contains(name); }
    std::optional<std::string> value(const std::string& name) const;
    std::vector<std::string> values(const std::string& name) const;
    const std::vector<std::string>& words() const { return words_; }
    void refuse_words_after(std::size_t count) const;

private:
    std::map<std::string, std::vector<std::string>> values_;
    std::vector<std::string> words_;
};

std::string describe_options(std::span<const OptionSpec> specs);

/// A time such as `0.5`, above zero and rounded up.
std::chrono::milliseconds parse_seconds(std::string_view text, std::uint64_t most, const Place& place);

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
