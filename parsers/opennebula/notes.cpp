#include "parsers/opennebula/notes.hpp"

#include "base/id_list.hpp"
#include "base/json.hpp"

// NOLINTBEGIN(readability-identifier-naming): the library's names
template <>
struct nlohmann::adl_serializer<std::chrono::sys_seconds> {
    static void to_json(json& value, std::chrono::sys_seconds time) {
        value = time.time_since_epoch().count();
    }
    static void from_json(const json& value, std::chrono::sys_seconds& time) {
        time = std::chrono::sys_seconds(std::chrono::seconds(value.get<std::int64_t>()));
    }
};
// NOLINTEND(readability-identifier-naming)

namespace sliceprobe {

void to_json(nlohmann::json& value, const Bytes& size) {
    value = size.count;
}

void from_json(const nlohmann::json& value, Bytes& size) {
    size = std::min(Bytes{value.get<std::uint64_t>()}, beyond_any_memory);
}

void to_json(nlohmann::json& value, const NodeSet& nodes) {
    value = nodes.ranges();
}

void from_json(const nlohmann::json& value, NodeSet& nodes) {
    nodes = typed_list<NodeSet>(value.get<std::string>(), {});
}

// The names of these members are those in the files. One that a file lacks keeps its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NodePages, node, page_size, pages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Crowd, vms, average_guest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Overcommit, is_on, beyond_total)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Booked, crowd, crowds_on_nodes, pages, debts, overcommit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Confirmation, shape, open, booked)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HostRecord, confirmation, name, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Token, value, shape, nodes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Memory, needs_confirmation, booked, held_since, kills,
                                                killed_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Sent, digest, time, vms, memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Refusal, vm, reason, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HookRecord, refused, overbooked, refusals)

template <class Note>
std::string note_text(const Note& note) {
    return sealed(note);
}

template <class Note>
std::optional<Note> parse_note(const std::string& text) {
    try {
        const auto content = text.empty() ? nlohmann::json() : unsealed(text);
        return content.is_object() ? std::optional(content.get<Note>()) : std::nullopt;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

std::string answer_to(const Confirmation& confirmation) {
    return digest_of(nlohmann::json(confirmation).dump());
}

template std::string note_text(const HostRecord&);
template std::string note_text(const Token&);
template std::string note_text(const Memory&);
template std::string note_text(const Sent&);
template std::string note_text(const HookRecord&);
template std::optional<HookRecord> parse_note(const std::string&);
template std::optional<HostRecord> parse_note(const std::string&);
template std::optional<Token> parse_note(const std::string&);
template std::optional<Memory> parse_note(const std::string&);
template std::optional<Sent> parse_note(const std::string&);

}  // namespace sliceprobe
