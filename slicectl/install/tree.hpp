#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <set>

#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// Changes to the remotes tree. Each is one step that a kill cannot leave half done, and is left out where
/// the tree already has it. A dry run only says them. Paths start at the top of the tree.
class TreeEditor {
public:
    TreeEditor(Remotes remotes, bool dry_run) : remotes_(std::move(remotes)), dry_run_(dry_run) {}

    std::string full(const std::string& path) const { return remotes_.path + '/' + path; }
    std::optional<std::string> text_of(const std::string& path) const;
    std::optional<mode_t> mode_of(const std::string& path) const;

    /// Makes the folders on the way, and notes them for the uninstall.
    void put(const std::string& path, std::string_view text, mode_t mode);
    void set_mode(const std::string& path, mode_t mode) const;
    void remove(const std::string& path) const;
    /// Removes what a killed `put` left in this folder.
    void remove_drafts(const std::string& folder) const;
    /// Removes the folders that `put` made, where they are empty.
    void remove_made_folders() const;

    /// Any other step.
    void step(const std::string& what, const std::function<void()>& action) const;

private:
    void make_folder(const std::string& path);

    Remotes remotes_;
    bool dry_run_;
    std::set<std::string> made_;
};

}  // namespace sliceprobe
