"""slicectl exec on real kernels, without systemd."""

import re
import unittest

from lab.guest import SHORT, SYSTEMS, SmallGuest, machine
from support.project import figure
from support.oned import ids

# Two nodes of four cores. Exclusive cores: 4,5 and 6,7 on node 0, and 8,9 to 12,13 on node 1.
POOLS = 'pools: {exclusive: {cpus: "4,6,8,10,12", hyperThreadingPolicy: multiThreaded}, shared: {cpus: "14-15"}}'
EXCLUSIVE = "slicectl exec --pools /tmp/pools.yaml --pool exclusive"
AFFINITY = "grep Cpus_allowed_list /proc/self/status"
EVENTS = ["syscalls/sys_enter_sched_setaffinity", "cgroup/cgroup_attach_task", "sched/sched_process_exec", "sched/sched_switch"]


class Exec:
    @classmethod
    def setUpClass(cls):
        cls.guest = SmallGuest(*cls.system, machine(2, 4, 256))
        cls.addClassCleanup(cls.guest.close)
        cls.v2 = cls.system[1] == "v2"
        cls.cpusets = "/sys/fs/cgroup" if cls.v2 else "/sys/fs/cgroup/cpuset"
        cls.guest.sh(f"""cd {cls.cpusets}; mkdir machine.slice fast.slice
            echo 2-3 > machine.slice/cpuset.cpus; echo 4-15 > fast.slice/cpuset.cpus; echo 0-1 > fast.slice/cpuset.mems
            {"" if cls.v2 else "mkdir ../cpu,cpuacct/fast.slice"}
            echo '{POOLS}' > /tmp/pools.yaml; mount -t tracefs tracefs /sys/kernel/tracing""")

    def affinity(self, command):
        return ids(self.guest.sh(f"{command} -- {AFFINITY}").split()[1])

    def test_it_ends_on_final_or_on_the_whole_cpuset(self):
        join = "slicectl exec --slice fast.slice"
        self.assertEqual(self.affinity(f"{join} --initial 0 --final 5,9"), {5, 9})
        for command in (join, f"{join} --initial 0", f"{join} --initial 5", f"taskset -c 5 {join}"):
            self.assertEqual(self.affinity(command), set(range(4, 16)), command)
        self.assertEqual(self.affinity("oracle nobody slicectl exec --final 1"), {1})

    def test_a_list_that_the_kernel_would_trim_is_refused(self):
        for command in ("--slice fast.slice --final 3-4", "--slice fast.slice -- slicectl exec --final 3-4"):
            status, said = self.guest.attempt(f"slicectl exec {command} -- echo ran")
            self.assertEqual(status, 125)
            self.assertRegex(said, r"^slicectl: --final: CPU 3 is [^\n]*\n$")

    def test_the_calls_come_in_order_and_it_runs_nowhere_else(self):
        rounds = 3 if SHORT else 25
        trace = self.guest.sh(f"""cd /sys/kernel/tracing; cp /bin/slicectl /tmp/traced
            echo global > trace_clock; echo 'next_comm == "traced" || next_comm == "true"' > events/sched/sched_switch/filter
            for event in {" ".join(EVENTS)}; do echo 1 > events/$event/enable; done
            for round in $(seq {rounds}); do
                taskset -c 1 /tmp/traced exec --slice fast.slice --initial 1 --final 13 -- /bin/true
            done
            echo 0 > events/enable; cat trace""")
        steps = "".join(letter for line in trace.splitlines() for letter, mark in
                        {"S": "filename=/tmp/traced", "a": "sys_sched_setaffinity", "j": "cgroup_attach_task", "x": "filename=/bin/true"}.items()
                        if mark in line)
        # The first call of each round is taskset's. A v1 host has a group to join in each hierarchy.
        self.assertRegex(steps, f"^(aSaj+ax){{{rounds}}}$")
        ran_on = {int(cpu) for cpu in re.findall(r"\[(\d+)\].*next_comm=(?:traced|true)", trace)}
        self.assertEqual(ran_on, {1, 13})

    def test_fifty_racing_callers_get_each_core_once(self):
        said = self.guest.sh(f"""set +e; rm -f /tmp/go /tmp/over; : > /tmp/got
            for caller in $(seq 50); do
                (until [ -e /tmp/go ]; do usleep 500000; done
                 {EXCLUSIVE} -- sh -c 'echo got $EXCLUSIVE_CPUS; until [ -e /tmp/over ]; do sleep 1; done') >>/tmp/got 2>&1 &
            done
            touch /tmp/go; until [ $(grep -vc 'keeps its lock' /tmp/got) -ge 50 ]; do sleep 1; done
            touch /tmp/over; wait; cat /tmp/got""", seconds=600)
        self.assertCountEqual(re.findall("got (.*)", said), ["4,5", "6,7", "8,9", "10,11", "12,13"])
        self.assertEqual(said.count("has 0 free cores"), 45)

    def test_a_core_is_held_until_the_kill_even_without_descriptors(self):
        said = self.guest.sh(f"""{EXCLUSIVE} --count 3 --slice fast.slice -- sh -c 'exec 0<&- 1>&- 2>&-; touch /tmp/up; exec sleep 999' &
            until [ -e /tmp/up ]; do usleep 100000; done; rm /tmp/up
            slicectl pools | grep -c " $! "
            {EXCLUSIVE} --node 1 -- true || echo refused
            kill -KILL $!; wait
            {EXCLUSIVE} --node 1 --threads singleThreaded -- sh -c 'echo $EXCLUSIVE_CPUS'""")
        self.assertRegex(said, r"^1\n.*0 free cores on node 1.*\nrefused\n(Killed\n)?8\n$")

    def test_a_daemon_that_forks_keeps_its_core(self):
        said = self.guest.sh(f"""daemon=$({EXCLUSIVE} -- sh -c 'sleep 999 >&- 2>&- & echo $!')
            {EXCLUSIVE} -- sh -c 'echo $EXCLUSIVE_CPUS'
            kill -KILL $daemon; while grep -qs 'State:.[RS]' /proc/$daemon/status; do usleep 100000; done
            {EXCLUSIVE} -- sh -c 'echo $EXCLUSIVE_CPUS'""")
        self.assertEqual(said.split(), ["6,7", "4,5"])

    def test_a_daemon_that_shows_no_environment_keeps_its_core(self):
        said = self.guest.sh(f"""daemon=$({EXCLUSIVE} -- env -i /bin/sh -c 'env -i /bin/sleep 999 >&- 2>&- & echo $!')
            until grep -qx sleep /proc/$daemon/comm; do usleep 100000; done
            {EXCLUSIVE} -- sh -c 'echo $EXCLUSIVE_CPUS'
            kill -KILL $daemon; while grep -qs 'State:.[RS]' /proc/$daemon/status; do usleep 100000; done""")
        self.assertEqual(said.split(), ["6,7"])

    def test_the_kernel_keeps_a_workload_on_the_cores_that_it_has_from_the_slice(self):
        for options, cpus in [("--count 1", {4}), ("--count 2 --node 1 --threads multiThreaded", {8, 9, 10, 11}),
                              ("--pools /tmp/pools.yaml --pool exclusive --final 5", {4, 5})]:
            self.assertEqual({int(cpu) for cpu in self.guest.sh(f"slicectl exec --slice fast.slice {options} -- oracle ask 16 0").split()}, cpus)

    def test_a_neighbour_keeps_its_pin_and_is_named_if_that_is_on_a_claimed_core(self):
        said = self.guest.sh(f"""{"echo -cpuset > /sys/fs/cgroup/fast.slice/cgroup.subtree_control" if self.v2 else ""}
            slicectl exec --slice fast.slice --final 5 -- sleep 999 & pinned=$!
            until grep -qx sleep /proc/$pinned/comm; do usleep 100000; done
            slicectl exec --slice fast.slice --count 1 -- sleep 999 & holder=$!
            until grep -qx sleep /proc/$holder/comm; do usleep 100000; done
            echo $pinned; grep Cpus_allowed_list /proc/$pinned/status; slicectl pools
            slicectl exec --slice fast.slice --final 5 -- true || kill $pinned $holder; wait""")
        pinned, _, cpus = said.split()[:3]
        self.assertEqual(cpus, "5")
        self.assertIn(f"sleep (thread {pinned})", said)
        self.assertIn("--final: CPU 5 is on an exclusive core that sleep holds from fast.slice", said)

    def test_the_quota_holds(self):
        share = float(self.guest.sh("slicectl exec --slice fast.slice --quota 0.35 -- oracle burn 5 1"))
        figure(f"{' '.join(self.system)}: --quota 0.35 measured {share}")
        self.assertAlmostEqual(share, 0.35, delta=0.1)

    def test_groups_do_not_pile_up(self):
        left = self.guest.sh(f"for run in 1 2 3 4 5; do slicectl exec --slice fast.slice -- true; done; ls {self.cpusets}/fast.slice")
        self.assertEqual(left.count("slicectl-"), 1)


for kernel, cgroups in SYSTEMS[::3] if SHORT else SYSTEMS:
    name = f"On_{kernel}_{cgroups}".replace(".", "_")
    globals()[name] = type(name, (Exec, unittest.TestCase), {"system": (kernel, cgroups)})
