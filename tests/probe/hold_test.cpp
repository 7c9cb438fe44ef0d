#include "probe/shim/hold.hpp"

#include <random>

#include "parsers/opennebula/notes.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"
#include "support/oned_model.hpp"

using namespace sliceprobe;

namespace {

struct FaultyShelf : Shelf {
    std::map<std::string, std::string> files;
    bool is_full = false;
    bool is_read_only = false;

    std::string read(const char* name) const override { return files.contains(name) ? files.at(name) : ""; }
    void write(const char* name, const std::string& text) override {
        if (is_full || is_read_only) throw Error("cannot write");
        files[name] = text;
    }
    void remove(const char* name) override {
        if (is_read_only && files.contains(name)) throw Error("cannot remove");
        files.erase(name);
    }
};

/// Node 0 has the CPUs 0-1,4-5 and node 1 has 2-3,6-7.
Host with_slice(const char* cpus, std::uint64_t pages = 8, std::uint64_t free = 8) {
    return MadeUpHost().cpuset("machine.slice", cpus).hugepages(0, mib * 2, pages, free).read();
}

/// One host, the timer and oned. Only oned is a model.
struct World {
    Host host = with_slice("0-7");
    FaultyShelf shelf;
    bool timer_has_run = true;
    std::string hosts_file;
    std::vector<std::string> front_ends_files{""};  ///< Each that the tree has ever held.
    std::vector<std::string> under_way;
    std::optional<OnedHost> listed;
    OnedHost oned{.slice = "machine.slice"};
    CpuSet heard;  ///< The CPUs of the slice in the last report that oned got.

    World() {
        for (const auto& node : host.topology.nodes) {
            oned.nodes.push_back({node.id});
            for (const auto& core : node.cores)
                oned.nodes.back().cores.push_back({{core.cpus.lowest()}, {core.cpus.highest()}});
        }
    }

    void report(bool arrives = true) {
        const auto record = parse_note<HostRecord>(hosts_file);
        Hold hold(shelf, record ? std::optional(record->confirmation) : std::nullopt, timer_has_run);
        Capacity capacity = reconcile(host, {});
        hold.look_at(host, capacity, std::chrono::sys_seconds(std::chrono::seconds(1)));
        try {
            hold.commit();
        } catch (const Error&) {
            if (!arrives) return;
            oned.status = "error: no token";
            for (auto& node : oned.nodes) node.total_kib = 0;
            return;
        }
        hold.close_nodes(capacity);
        if (!arrives) return;
        heard = capacity.allowed;
        oned.status = "ok";
        oned.own_isolcpus = oned.isolcpus = oned.listed = capacity.reserved;
        oned.token = hold.token();
        oned.answer = record ? answer_to(record->confirmation) : "";
        for (const auto& node : capacity.nodes)
            oned.nodes[node.id].total_kib =
                static_cast<std::int64_t>(node.total.kib()) - static_cast<std::int64_t>(node.debt.kib());
    }

    // A run of the timer reads oned, and acts some time later.
    void act(bool update_fails = false) {
        const OnedHost seen = std::exchange(listed, std::nullopt).value_or(oned);
        const HostUpdate update = update_for(seen);
        if (update.due && update_fails) return;
        if (update.due) oned = updated(oned, update);
        const auto confirmation = confirmation_for(seen);
        if (!confirmation) return;
        front_ends_files.push_back(note_text(HostRecord{*confirmation}));
        if (needs_delivery(seen, answer_to(*confirmation), {})) under_way.push_back(front_ends_files.back());
    }

    void settle() {
        shelf.is_full = shelf.is_read_only = false;
        listed.reset();
        under_way.clear();
        report();
        act();
        if (!under_way.empty()) hosts_file = std::exchange(under_way, {}).front();
        report();
    }

    NodeSet open_nodes() const {
        NodeSet open;
        for (const auto& node : oned.nodes) {
            if (node.total_kib > node.usage_kib) open.insert(node.id);
        }
        return open;
    }

    bool can_pin_outside() const {
        return !open_nodes().empty() &&
               !(CpuSet{0, 1, 2, 3, 4, 5, 6, 7} - compare_reservations(oned, {}).reserved - heard).empty();
    }
};

void take_a_step(World& world, const std::vector<Host>& shapes, std::minstd_rand& random) {
    const auto one_of = [&](const auto& all) { return all[random() % all.size()]; };
    const auto damage = [&](std::string& text) {
        if (text.empty()) return;
        const std::size_t at = random() % text.size();
        text = random() % 2 == 0 ? text.substr(0, at) : text.replace(at, 1, 1, one_of(std::string("0123,-")));
    };
    const auto roll = random() % 40;
    if (roll < 5) world.host = one_of(shapes);
    if (roll >= 5 && roll < 17) world.report(random() % 4 != 0);
    if (roll >= 17 && roll < 20) world.listed = world.oned;
    if (roll >= 20 && roll < 27) world.act(random() % 4 == 0);
    if (roll >= 27 && roll < 31 && !world.under_way.empty()) world.hosts_file = world.under_way.back();
    if (roll == 31 && !world.under_way.empty()) world.hosts_file = one_of(world.under_way);
    if (roll == 32 || roll == 33) world.hosts_file = one_of(world.front_ends_files);
    if (roll == 34) damage(world.hosts_file);
    if (roll == 35) damage(world.shelf.files[random() % 2 == 0 ? "token" : "memory"]);
    if (roll == 36 || roll == 37) world.shelf.is_full = random() % 2 == 0;
    if (roll == 38) world.shelf.is_read_only = random() % 3 == 0;
    if (roll == 39) world.oned = updated(world.oned, {});  // Anyone's update applies ISOLCPUS.
}

}  // namespace

TEST_CASE(
    "whatever fails, oned can neither abort nor pin outside the slice that it heard of, and then opens") {
    const std::vector shapes{with_slice("0-7"), with_slice("0-1,4-5"), with_slice("2-3,6-7"),
                             with_slice("1-2,5-6"), with_slice("0-7", 4, 4)};
    int steps_open = 0;
    for (unsigned seed = 1; seed <= 150; ++seed) {
        std::minstd_rand random(seed);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded, to be repeatable
        World world;
        world.settle();
        for (int step = 0; step < 150; ++step) {
            take_a_step(world, shapes, random);
            INFO("seed " << seed << ", step " << step);
            REQUIRE_FALSE(would_abort(world.oned));
            REQUIRE_FALSE(world.can_pin_outside());
            steps_open += world.open_nodes().empty() ? 0 : 1;
        }
        world.settle();
        for (const auto& node : world.host.topology.nodes)
            REQUIRE(world.open_nodes().contains(node.id) ==
                    !(node.cpus() & allowed_cpus(world.host)).empty());
        world.act();
        REQUIRE(world.under_way.empty());
    }
    // A hold that never opened would pass all of the above but the last.
    CHECK(steps_open > 150 * 150 / 10);
}

TEST_CASE("a node that the slice left and came back to stays closed on a full disk") {
    World world;
    world.settle();
    world.shelf.is_full = true;
    world.host = with_slice("0-1,4-5");
    world.report();
    world.act();
    world.host = with_slice("0-7");
    world.report();
    CHECK(world.open_nodes().empty());
}

TEST_CASE("no damaged confirmation opens a node, also where its USAGE is negative") {
    World world;
    world.oned.nodes[1].usage_kib = -4096;
    world.settle();
    REQUIRE(world.open_nodes() == NodeSet{0});
    const std::string whole = world.hosts_file;
    for (std::size_t at = 0; at < whole.size(); ++at) {
        for (const auto& text : {whole.substr(0, at), std::string(whole).erase(at, 1)}) {
            world.hosts_file = text;
            world.report();
            REQUIRE(world.open_nodes().empty());
        }
    }
}

TEST_CASE("pages that come and go are no change of shape, but a pool that is set anew is") {
    World world;
    world.settle();
    world.host = with_slice("0-7", 8, 7);
    world.host.pages_outside = {{0, mib * 2, 1}};
    world.report();
    CHECK(world.open_nodes() == NodeSet{0, 1});
    world.host = with_slice("0-7", 7, 7);
    world.report();
    CHECK(world.open_nodes().empty());
}

TEST_CASE("a host needs no confirmation until the timer has run, or its slice grows onto another node") {
    World world;
    world.timer_has_run = false;
    for (const auto& [cpus, open] :
         {std::pair{"0-7", NodeSet{0, 1}}, {"0-1,4-5", {0}}, {"0-7", {}}, {"0-7", {}}}) {
        world.host = with_slice(cpus);
        world.report();
        CHECK(world.open_nodes() == open);
    }
    World managed;
    managed.settle();
    managed.timer_has_run = false;  // A front-end without the folder has copied its tree.
    managed.hosts_file.clear();
    managed.report();
    CHECK(managed.open_nodes().empty());
}
