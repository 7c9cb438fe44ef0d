#include "parsers/host.hpp"

#include "probe/commands.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

/// One host for the first `calls` calls, and another from then on.
class ChangingSource final : public FileSource {
public:
    ChangingSource(const MadeUpHost& before, const MadeUpHost& after, int calls)
        : before_(before.source()), after_(after.source()), calls_(calls) {}

    std::optional<File> read_up_to(std::string path, std::size_t limit) const override {
        return now().read_up_to(path, limit);
    }
    std::vector<std::string> list(const std::string& folder, Entries kind) const override {
        return now().list(folder, kind);
    }
    std::optional<std::string> read_link(const std::string& /*path*/) const override { return std::nullopt; }
    bool has_folder(const std::string& path) const override { return now().has_folder(path); }
    std::string prefix() const override { return ""; }
    bool has_changed() const { return calls_ < 0; }

private:
    const FileSource& now() const { return --calls_ >= 0 ? before_ : after_; }

    RecordingSource before_;
    RecordingSource after_;
    mutable int calls_;
};

std::string summary(const Host& host) {
    const Capacity capacity = reconcile(host, {});
    return capacity.allowed.ranges() + ' ' + capacity.reserved.ranges() + ' ' + human(capacity.memory) +
           (host.slice.exists ? "" : " absent");
}

Host directly(const FileSource& source) {
    return read_host(source, "machine.slice");
}

Host through_a_recording(const FileSource& source) {
    return directly(RecordingSource(parse_recording({"again", record_command.run({}, {}, source).text}), ""));
}

void check_change_at_every_call(const MadeUpHost& before, const MadeUpHost& after) {
    const std::set<std::string> sound{summary(before.read()), summary(after.read())};
    for (const auto read : {directly, through_a_recording}) {
        for (int calls = 0;; ++calls) {
            const ChangingSource source(before, after, calls);
            const auto seen = summary(read(source));
            INFO("after " << calls << " calls: " << seen);
            CHECK(sound.contains(seen));
            if (!source.has_changed()) break;
        }
    }
}

}  // namespace

TEST_CASE("a change at any point of a reading or a recording gives the host before it or after it") {
    const auto limited = MadeUpHost().cpuset("machine.slice", "1-3,5-7").slice("memory.max", "1073741824");
    auto other = limited;
    SECTION("a core goes offline") {
        other.system("cpu/online", "0-2,4-6")
            .without("/sys/devices/system/cpu/cpu3/")
            .without("/sys/devices/system/cpu/cpu7/");
    }
    SECTION("the slice is removed") {
        other.without("/sys/fs/cgroup/machine.slice");
    }
    SECTION("its limits are rewritten") {
        other.cpuset("machine.slice", "1,5").slice("memory.max", "2147483648");
    }
    check_change_at_every_call(limited, other);
    check_change_at_every_call(other, limited);
}
