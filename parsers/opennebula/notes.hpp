#pragma once

#include "base/file.hpp"
#include "model/host/hook.hpp"
#include "model/oned/hold.hpp"

namespace sliceprobe {

// The short files that the timer, the shims and the hook leave for each other: `HostRecord`, `Token`,
// `Memory`, `Sent` and `HookRecord`. Each is one line of JSON, which is read whole or not at all.

template <class Note>
std::string note_text(const Note& note);

/// None for a text that is empty, cut short or damaged.
template <class Note>
std::optional<Note> parse_note(const std::string& text);

/// The same for a file, which may also be absent or unreadable.
template <class Note>
std::optional<Note> read_note(const std::string& path) {
    try {
        return parse_note<Note>(read_if_present(path, mebibyte).value_or(File{}).text);
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// The digest with which a report says which confirmation the host has.
std::string answer_to(const Confirmation& confirmation);

}  // namespace sliceprobe
