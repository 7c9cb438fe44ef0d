#include "parsers/partition/layout.hpp"

#include <fmt/format.h>
#include <set>

#include "base/id_list.hpp"
#include "base/typed_size.hpp"
#include "model/host/applied.hpp"
#include "model/host/cgroup_path.hpp"
#include "parsers/settings/dialect.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t most_layout_slices = 200;
constexpr std::size_t most_layout_items = 256;

bool has_only(std::string_view text, std::string_view signs) {
    return std::ranges::all_of(text, [&](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || signs.find(c) != std::string_view::npos;
    });
}

std::string slice_name_in(const DialectLine& header, const Place& place) {
    std::string name = lower_case(unquoted(header.value, place));
    if (name == "init.scope") return name;
    if (!name.ends_with(".slice") || name.size() == 6)
        throw Error(place, header.value, "a section must name a slice, such as [storage.slice]");
    if (name.find('-') != std::string::npos)
        throw Error(place, header.value, "a dash makes it part of another slice; use an underscore");
    if (name.size() > 200 || !has_only(name.substr(0, name.size() - 6), "_")) {
        throw Error(place, header.value, "a slice's name has letters, digits and underscores");
    }
    if (CgroupPath::from_name(name, place).parts().front() != name)
        throw Error(place, header.value, "the kernel uses this name for its own files");
    return name;
}

Amount parse_amount(const std::string& text, const Place& place) {
    if (const auto part = parse_typed_percent(text, place)) return {.hundredths_of_percent = *part};
    const Bytes size = parse_typed_size(text, place);
    return {.size = size,
            .lacks_unit = size > Bytes{} && text.find_first_not_of("0123456789.") == std::string::npos,
            .doubtful_text = point_could_part_thousands(text) ? std::string(text) : ""};
}

// `4 x 1G`, or several of those with commas or spaces between them.
std::map<Bytes, std::uint64_t> parse_pages(const std::string& value, const Place& place) {
    // A multiplication sign is two bytes in UTF-8.
    std::string text = lower_case(value.substr(0, 1000));
    std::ranges::replace(text, '\xc3', ' ');
    std::ranges::replace_if(
        text, [](char c) { return c == '\x97' || c == '*'; }, 'x');
    std::map<Bytes, std::uint64_t> pages;
    const auto refuse = [&] {
        throw Error(place, value, "not a number of pages and their size, such as 4 x 1G");
    };
    for (std::string_view rest = text; !rest.empty();) {
        const auto count = trim(take_until(rest, 'x'));
        rest = trim(rest);
        const auto size = rest.substr(0, rest.find_first_not_of("kmgib", rest.find_first_of("kmg")));
        if (size.empty() || count.empty() ||
            count.find_first_not_of("0123456789") != std::string_view::npos ||
            size.find_first_of("kmg") == std::string_view::npos)
            refuse();
        const Bytes page_size = parse_typed_size(size, place);
        if (page_size < Bytes{16384} ||
            !pages.emplace(page_size, parse_unsigned(count, place, UINT32_MAX)).second)
            refuse();
        rest.remove_prefix(std::min(rest.find_first_not_of(", \t", size.size()), rest.size()));
    }
    if (value.size() > 1000) refuse();
    return pages;
}

std::vector<std::string> parse_items(const std::string& text, const Place& place) {
    auto items = typed_words(text);
    if (items.size() > most_layout_items) throw Error(place, "more than the limit of 256 items");
    return items;
}

std::vector<std::string> parse_services(const std::string& text, const Place& place) {
    auto services = parse_items(text, place);
    for (auto& name : services) {
        if (name.ends_with("-*@.service")) name.erase(name.rfind('@'), 1);
        if (name.find('.') == std::string::npos)
            name += name == "libpod-*" || name == "docker-*" ? ".scope" : ".service";
        if (name == "libpod-*.scope" || name == "docker-*.scope") continue;
        // systemd has drop-ins for all units whose names start alike, up to a dash.
        const std::string plain =
            name.ends_with("-*.service") ? name.substr(0, name.size() - 9) + ".service" : name;
        if (plain.find('*') != std::string::npos ||
            (plain != name && (name.find('@') != std::string::npos || name.starts_with("systemd-") ||
                               name.starts_with("sliceprobe-"))))
            throw Error(place, name,
                        "a * can only follow a dash at the end, as in ceph-*, and cannot take systemd's own "
                        "units or ours");
        if (!plain.ends_with(".service") || name.size() > 200 || !has_only(plain, ":-_.@\\") ||
            std::string_view(".-@").find(name.front()) != std::string_view::npos) {
            throw Error(place, name, "not a service, such as ceph-osd@.service; the letter case counts");
        }
    }
    return services;
}

void set_need(SliceNeeds& slice, const DialectLine& line, const Place& place) {
    const std::string& key = line.key;
    if (slice.name == default_vm_slice && (key == "cores" || key == "cpus" || key == "near"))
        throw Error(place, "machine.slice gets all the cores that are left");
    if ((key == "cores" || key == "cpus") && slice.has_own_cpus())
        throw Error(place, "a slice has cores or cpus, not both");
    if (key == "cores") {
        slice.cores = parse_unsigned(line.value, place, CpuSet::max_id);
        if (slice.cores == 0) throw Error(place, line.value, "must be at least 1");
    } else if (key == "cpus") {
        slice.cpus = typed_list<CpuSet>(line.value, place);
        if (slice.cpus.empty()) throw Error(place, line.value, "names no CPU");
    } else if (key == "near") {
        slice.near = parse_items(line.value, place);
    } else if (key == "memory") {
        slice.memory = parse_amount(line.value, place);
        if (slice.memory->size < Bytes{mebibyte} && slice.memory->hundredths_of_percent == 0)
            throw Error(place, line.value, "too little for any process");
    } else if (key == "hugepages") {
        slice.hugepages = parse_pages(line.value, place);
    } else if (key == "services" && slice.name != "init.scope") {
        slice.services = parse_services(line.value, place);
    } else if (key == "kernel-memory" || key == "interrupts") {
        throw Error(place, "belongs above the first section");
    } else {
        throw Error(place, "unknown key; a slice has cores, cpus, near, memory, hugepages and services");
    }
}

void set_for_host(Layout& layout, const DialectLine& line, const Place& place) {
    if (line.key == "kernel-memory") {
        layout.kernel_memory = parse_amount(line.value, place);
    } else if (line.key == "interrupts") {
        layout.steers_interrupts = parse_choice<bool>(line.value, {{"steer", true}, {"leave", false}}, place);
    } else {
        throw Error(place, "unknown key; above the first section there are kernel-memory and interrupts");
    }
}

// Each line keeps its number. One that cannot be read may hold anything, so only its fault is kept.
std::string without_layout_comments(const File& file) {
    std::string text;
    std::size_t written = 0;
    for (const auto& line : parse_dialect(file)) {
        text.append(line.number - 1 - std::exchange(written, line.number), '\n');
        if (!line.fault.empty()) {
            text += "a malformed line\n";
        } else {
            text += line.kind == DialectLine::Kind::header ? '[' + line.value + "]\n"
                                                           : line.key + " = " + line.value + '\n';
        }
    }
    return text;
}

}  // namespace

Layout parse_layout(const File& file) {
    Layout layout{.file = file.path, .text = file.text};
    std::set<std::string> keys;
    for (const auto& line : parse_dialect(file)) {
        const Place place = file.place(line.number, line.key);
        if (!line.fault.empty()) throw Error(line.fault);
        if (line.kind == DialectLine::Kind::header) {
            const std::string name = slice_name_in(line, place);
            if (std::ranges::count(layout.slices, name, &SliceNeeds::name) != 0)
                throw Error(place, line.value, "a second section for this slice");
            if (layout.slices.size() == most_layout_slices)
                throw Error(place, "more than the limit of 200 slices");
            layout.slices.push_back({name, line.number});
            keys.clear();
            continue;
        }
        if (!keys.insert(line.key).second) throw Error(place, line.value, "set twice in one section");
        layout.slices.empty() ? set_for_host(layout, line, place)
                              : set_need(layout.slices.back(), line, place);
    }
    std::set<std::string> services;
    for (const auto& slice : layout.slices) {
        for (const auto& service : slice.services) {
            if (!services.insert(service).second)
                throw Error(file.place(slice.line, "services"), service, "listed twice");
        }
    }
    return layout;
}

void record_layouts(const FileSource& source) {
    for (const char* path : {default_layout_file, applied_layout_file}) {
        try {
            source.read_redacted(path, layout_size_limit, without_layout_comments);
        } catch (const Error&) {
            continue;  // A plan for the recording then needs --layout.
        }
    }
}

}  // namespace sliceprobe
