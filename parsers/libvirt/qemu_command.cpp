#include "parsers/libvirt/qemu_command.hpp"

#include <fmt/format.h>
#include <charconv>

#include "base/text.hpp"

namespace sliceprobe {
namespace {

// One of "a=1,b=2", in which a doubled comma stands for a comma. The first may lack its key.
std::string suboption(std::string_view list, std::string_view key, bool may_be_bare) {
    for (bool first = may_be_bare; !list.empty(); first = false) {
        std::string item(take_until(list, ','));
        while (list.starts_with(',')) {
            list.remove_prefix(1);
            item.append(",").append(take_until(list, ','));
        }
        if (item.starts_with(key) && item.substr(key.size()).starts_with('='))
            return item.substr(key.size() + 1);
        if (first && item.find('=') == std::string::npos) return item;
    }
    return {};
}

std::optional<Bytes> qemu_size(std::string_view text, char usual_unit) {
    const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
    const auto power = std::string_view("bkmgt").find(
        digits == text ? usual_unit : lower_case(text.substr(digits.size(), 1)).front());
    try {
        if (power == std::string_view::npos) return std::nullopt;
        return Bytes{parse_decimal(digits, std::uint64_t{1} << (10 * power), {}).rounded_up};
    } catch (const Error&) {
        return std::nullopt;
    }
}

// libvirt writes an object as JSON since 7.2, and names the backend of a module memdimmN.
Bytes module_size(std::string_view object) {
    if (object.find("id=memdimm") != std::string_view::npos)
        return qemu_size(suboption(object, "size", false), 'b').value_or(Bytes{});
    constexpr std::string_view key = "\"size\":";
    const auto at = object.find(key);
    if (object.find(R"("id":"memdimm)") == std::string_view::npos || at == std::string_view::npos) return {};
    Bytes size;
    std::from_chars(object.begin() + at + key.size(), object.end(), size.count);
    return size;
}

}  // namespace

std::string QemuCommand::text() const {
    std::string line = fmt::format("qemu{0}-smp{0}{1}{0}", '\0', vcpus);
    if (memory) line += fmt::format("-m{0}{1}B{0}", '\0', memory->count);
    if (name.empty()) return line;
    line += fmt::format("-name{}guest=", '\0');
    for (const char c : name) line.append(c == ',' ? 2 : 1, c);
    return line + '\0';
}

QemuCommand parse_qemu_command(std::string_view text) {
    QemuCommand command;
    Bytes modules;
    for (std::string_view option; !text.empty();) {
        const auto word = take_until(text, '\0');
        if (option == "-name") command.name = suboption(word, "guest", true);
        if (option == "-m") command.memory = qemu_size(suboption(word, "size", true), 'm');
        if (option == "-object") modules += module_size(word);
        if (option == "-smp") {
            const std::string count = suboption(word, "cpus", true);
            std::from_chars(count.data(), count.data() + count.size(), command.vcpus);
        }
        option = word.starts_with("--") ? word.substr(1) : word;
    }
    if (command.memory) *command.memory += modules;
    return command;
}

}  // namespace sliceprobe
