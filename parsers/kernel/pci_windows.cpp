#include "parsers/kernel/pci_windows.hpp"

#include <filesystem>

namespace sliceprobe {

// Each line of `resource` is a window's start, end and flags. The first six are the device's own.
Bytes read_pci_windows(const FileSource& source, std::span<const std::string> addresses) {
    constexpr int own_windows = 6;
    const std::filesystem::path devices = "/sys/bus/pci/devices";
    Bytes size;
    for (const auto& address : addresses) {
        if (address.find_first_not_of("0123456789abcdef:.") != std::string::npos) continue;
        const auto folder =
            (devices / source.read_link(devices / address).value_or(address)).lexically_normal();
        const File file = source.read(folder / "resource").value_or(File{});
        std::string_view rest = file.text;
        for (int i = 0; i < own_windows && !trim(rest).empty(); ++i) {
            auto line = take_until(rest, '\n');
            const Bytes start{parse_hex(take_word(line), file.place(i + 1))};
            const Bytes end{parse_hex(take_word(line), file.place(i + 1))};
            size += end - start;
        }
    }
    return size;
}

}  // namespace sliceprobe
