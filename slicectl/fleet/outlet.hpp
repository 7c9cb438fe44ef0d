#pragma once

#include "model/oned/update.hpp"
#include "slicectl/change/execute.hpp"
#include "slicectl/fleet/onehost.hpp"

namespace sliceprobe {

/// Attributes to append to the template of a host, a VM or a zone.
struct TemplateUpdate {
    std::string kind;  ///< `host`, `vm` or `zone`.
    std::uint64_t id = 0;
    std::string attributes;
    std::string subject;  ///< `host 3 (kvm1)`
    std::string purpose;  ///< `reserve 4-7`
};

/// How one update ended.
struct UpdateAnswer {
    std::string failure;  ///< Empty if oned has made it.
    bool unanswered = false;
};

/// A file of the front-end that is to get a text.
struct FileWrite {
    std::string path;                 ///< One that ends in a slash is a folder.
    std::optional<std::string> text;  ///< None removes the file.
    std::string purpose;
    /// With a mode, a new file takes its place. Otherwise it is one line, and is written in place: a file
    /// that vanishes or shrinks while OpenNebula copies the tree fails that copy, and puts a host in ERROR.
    std::optional<mode_t> mode;
    std::string drafts;
};

/// A command that takes a host its confirmation, over SSH.
struct Delivery {
    const OnedHost* host = nullptr;
    std::string command;
    std::string* failure = nullptr;  ///< Is set if it was tried: to the cause, or to nothing.
};

struct PlannedUpdate {
    const OnedHost* host = nullptr;
    HostUpdate update;
    bool in_force = false;  ///< oned has it, or it was not due.
};

/// The one door for the front-end's writes: to oned, to files and to the hosts. A dry run lists them instead.
/// It goes on past a failure and says why. Not even a full disk or a closed pipe keeps an update from oned.
class Outlet {
public:
    Outlet(const Onehost& onehost, bool dry_run, std::optional<std::size_t> at_once = {});

    /// The answers to the first few: it stops once oned has gone.
    std::vector<UpdateAnswer> execute(std::span<const TemplateUpdate> updates);
    /// Makes those that are due, the urgent ones first.
    void execute(std::vector<PlannedUpdate>& planned);
    bool execute(const FileWrite& write);
    /// Those for which there is no time are left for the next run.
    void execute(std::span<const Delivery> deliveries);
    // These two are the installer's, which stops at its first failure. So they throw that.
    void execute(const Work& work, Machine& machine);
    void run(const std::vector<std::string>& words, std::chrono::seconds timeout);

    /// Runs `work`, and counts what it throws as a failure.
    void attempt(const std::function<void()>& work);
    void fail(std::string_view why);
    bool has_failed() const { return has_failed_; }
    bool is_dry_run() const { return dry_run_; }

private:
    void say(std::string_view text);
    void list_once(const std::string& change);
    void share_a_connection(std::span<const TemplateUpdate> updates, std::vector<UpdateAnswer>& answers);
    void run_a_command_each(std::span<const TemplateUpdate> updates, std::vector<UpdateAnswer>& answers);
    void tell_of(const TemplateUpdate& update, const UpdateAnswer& answer);

    std::chrono::milliseconds timeout_;
    bool dry_run_;
    std::optional<std::size_t> at_once_;
    bool has_failed_ = false;
    bool can_print_ = true;
    bool has_told_of_a_file_ = false;
    std::set<std::string> listed_;  ///< A dry run finds the changes of an earlier stage still to be made.
};

/// `host 3 (kvm1): TEXT`
std::string about_host(const OnedHost& host, std::string_view text);

}  // namespace sliceprobe
