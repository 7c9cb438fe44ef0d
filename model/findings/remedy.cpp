#include "model/findings/remedy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quoting.hpp"

namespace sliceprobe {

std::string Adjustment::command() const {
    if (!knob.unit.empty()) {
        return fmt::format("systemctl set-property {} {}", shell_word(knob.unit),
                           shell_word(fmt::format("{}={}", knob.property, value)));
    }
    if (knob.file.empty() || printable(knob.file) != knob.file) return {};
    return fmt::format("echo {} > {}", shell_word(value), shell_word(knob.file));
}

std::string Remedy::command() const {
    std::vector<std::string> steps;
    steps.reserve(adjustments.size() + 1);
    for (const auto& adjustment : adjustments) steps.push_back(adjustment.command());
    if (!other_command.empty()) steps.push_back(other_command);
    return fmt::to_string(fmt::join(steps, " && "));
}

}  // namespace sliceprobe
