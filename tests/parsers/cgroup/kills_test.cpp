#include "parsers/cgroup/usage.hpp"

#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

TEST_CASE("after a kill, the kernel's log names the VM and what was full") {
    Facts facts = facts_of(sound().slice("memory.events", "max 0\noom_kill 2"));
    facts.around.kills = parse_oom_kills(
        "<6>[9.1] "
        "oom-kill:constraint=CONSTRAINT_CPUSET,nodemask=(null),cpuset=vcpu0,mems_allowed=0,2,global_oom,"
        R"(task_memcg=/machine.slice/machine-qemu\x2d1\x2done\x2d4.scope/libvirt,task=qemu-system-x86,pid=7,uid=9)"
        "\n<6>[9.2] oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=a,mems_allowed=0-1,"
        R"(oom_memcg=/machine.slice,task_memcg=/machine.slice/machine-qemu\x2d2\x2done\x2d5.scope,task=q,pid=8,uid=9)"
        "\n<6>[9.3] "
        "oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),global_oom,task_memcg=/user.slice,task=x"
        "\n<6>[9.4] oom-kill:constraint=CONSTRAINT_CPU");
    CHECK_HOLDS(raised(check_host(facts), "oom-kills"),
                "killed one-5 at the limit of machine.slice, one-4 when node 0,2 was full|");
}
