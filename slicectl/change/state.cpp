#include "slicectl/change/state.hpp"

namespace sliceprobe {
namespace {

template <class Action>
void for_each_part(State& state, const State& other, Action action) {
    action(state.folders, other.folders);
    action(state.files, other.files);
    action(state.modes, other.modes);
    action(state.slices, other.slices);
    action(state.pools, other.pools);
    action(state.interrupts, other.interrupts);
    action(state.masks, other.masks);
    action(state.kernel_threads, other.kernel_threads);
}

}  // namespace

State completed(State state, const State& other) {
    for_each_part(state, other, [](auto& part, const auto& more) { part.insert(more.begin(), more.end()); });
    return state;
}

State restricted(State state, const State& other) {
    for_each_part(state, other, [](auto& part, const auto& kept) {
        std::erase_if(part, [&](const auto& entry) { return !kept.contains(entry.first); });
    });
    return state;
}

State with_folders(State state) {
    for (const auto& [path, content] : state.files) {
        for (auto folder = folder_of(path); content && !folder.empty(); folder = folder_of(folder))
            state.folders[folder] = true;
    }
    return state;
}

std::string folder_of(const std::string& path) {
    return path.substr(0, path.rfind('/'));
}

}  // namespace sliceprobe
