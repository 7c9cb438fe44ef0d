#include "base/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <sstream>

#include "base/text.hpp"

namespace sliceprobe {
namespace {

namespace po = boost::program_options;

po::options_description description_of(std::span<const OptionSpec> specs) {
    po::options_description description("Options", 80);
    for (const auto& spec : specs) {
        if (spec.value == nullptr) {
            description.add_options()(spec.name, spec.help);
        } else {
            description.add_options()(spec.name, po::value<std::string>()->value_name(spec.value), spec.help);
        }
    }
    description.add_options()("help,h", "show this help")("version", "show the version");
    return description;
}

}  // namespace

CommandLine::CommandLine(const std::vector<std::string>& arguments, std::span<const OptionSpec> specs) {
    const auto description = description_of(specs);
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    std::vector<po::option> options;
    try {
        options = po::command_line_parser(arguments).options(description).style(style).run().options;
    } catch (const po::error& error) {
        throw Error(fmt::format("{}; see --help", error.what()));
    }
    for (const auto& option : options) {
        const std::string value = option.value.empty() ? "" : option.value.front();
        if (option.string_key.empty()) {
            words_.push_back(value);
            continue;
        }
        const bool repeats = std::ranges::any_of(
            specs, [&](const OptionSpec& spec) { return spec.repeats && spec.name == option.string_key; });
        if (has(option.string_key) && !repeats)
            throw Error(fmt::format("--{} is given twice", option.string_key));
        values_[option.string_key].push_back(value);
    }
}

std::optional<std::string> CommandLine::value(const std::string& name) const {
    if (!has(name)) return std::nullopt;
    return values_.at(name).front();
}

std::vector<std::string> CommandLine::values(const std::string& name) const {
    return has(name) ? values_.at(name) : std::vector<std::string>{};
}

void CommandLine::refuse_words_after(std::size_t count) const {
    if (words_.size() > count) throw Error(fmt::format("unexpected word '{}'; see --help", words_[count]));
}

std::string describe_options(std::span<const OptionSpec> specs) {
    std::ostringstream text;
    text << description_of(specs);
    return text.str();
}

std::chrono::milliseconds parse_seconds(std::string_view text, std::uint64_t most, const Place& place) {
    const auto milliseconds = parse_decimal(text, 1000, place).rounded_up;
    if (milliseconds == 0 || milliseconds > most * 1000) {
        throw Error(place, text, fmt::format("must be above 0 and at most {} seconds", most));
    }
    return std::chrono::milliseconds(milliseconds);
}

void RunOptions::set(const OptionSpec& spec, const std::string& text, const Place& place) {
    if (spec.value == nullptr) {
        values_[spec.name] = parse_switch(text, place) ? "yes" : "no";
        return;
    }
    std::vector<std::string_view> choices;
    for (std::string_view rest = spec.value; !rest.empty();) choices.push_back(take_until(rest, '|'));
    values_[spec.name] =
        choices.size() == 1 ? text : std::string(choices[position_among(text, choices, place)]);
}

std::string RunOptions::operator[](const std::string& name) const {
    const auto entry = values_.find(name);
    return entry == values_.end() ? "" : entry->second;
}

}  // namespace sliceprobe
