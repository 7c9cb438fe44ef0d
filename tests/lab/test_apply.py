"""slicectl apply on a host with systemd and libvirt. The tests run in order, on one guest."""

import json
import unittest

from lab.guest import machine
from lab.hypervisor import Hypervisor
from support.oned import Report, ids
from support.project import figure, write

LAYOUT = """[system.slice]
cores = 1
memory = 600M
[user.slice]
memory = 128M
[storage.slice]
{storage}
memory = 128M
hugepages = 4 x 2M
services = disk@.service
[machine.slice]
hugepages = 16 x 2M
"""
NEAR_NIC = "cores = 1\nnear = bridge0"
# A network card on node 1.
CARD = ["-device", "pxb,id=bridge1,bus_nr=8,numa_node=1", "-device", "virtio-net-pci,bus=bridge1,addr=1"]
BRIDGE = ("[Unit]\nBefore=network-online.target sliceprobe-layout-late.service\n[Service]\nType=oneshot\n"
          "ExecStart=sh -c 'card=$(basename /sys/class/net/e*); ip link add bridge0 type bridge; ip link set $card master bridge0 up'\n")
# Everything that apply may touch.
STATE = """cd /sys/fs/cgroup; ls -d *.slice; grep -H . init.scope/memory.max */memory.max
grep Cpus_allowed_list /proc/1/status /proc/$(pidof libvirtd)/status | cut -f 2
cat /sys/devices/virtual/workqueue/cpumask /proc/irq/default_smp_affinity /sys/devices/system/node/node*/hugepages/*2048kB/nr_hugepages
grep . /proc/irq/*/smp_affinity_list; find /etc/systemd /etc/sliceprobe /usr/local/lib | sort"""


def host(mebibytes):
    return [*machine(2, 3, mebibytes), *CARD]


class Apply(unittest.TestCase):
    """Node 0 has CPUs 0-5 and node 1 has 6-11. Neighbours are threads of one core."""
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        units = cls.guest.files / "etc/systemd/system"
        write(units / "disk@.service", "[Service]\nExecStart=sleep infinity\n")
        write(units / "bridge.service", BRIDGE)
        write(units / "multi-user.target.d/lab.conf", "[Unit]\nWants=disk@1.service bridge.service\n")
        cls.guest.start(host(1024))
        cls.guest.sh("systemctl daemon-reload; systemctl start disk@1 bridge; systemctl stop irqbalance; mkdir /etc/sliceprobe\n"
                     "systemctl set-property machine.slice AllowedCPUs=2-11 MemoryMax=1G", seconds=600)
        cls.lay_out(NEAR_NIC)
        cls.start = cls.guest.sh(STATE)

    @classmethod
    def lay_out(cls, storage):
        cls.guest.sh(f"cat > /etc/sliceprobe/layout.conf <<'END'\n{LAYOUT.format(storage=storage)}END")

    def apply(self, options=""):
        return self.guest.sh(f"slicectl apply {options}", seconds=600)

    def cpus_of(self, pid):
        return ids(self.guest.sh(f"grep Cpus_allowed_list /proc/{pid}/status").split()[1])

    def assert_in_force(self, storage):
        """By where processes, interrupts and workqueues really may run."""
        system, vms = ids("0-1"), ids("2-11") - ids(storage)
        self.assertEqual((self.cpus_of(1), self.cpus_of("self")), (system, system))
        for name, cpus in (("storage", ids(storage)), ("machine", vms)):
            self.assertEqual(ids(self.guest.sh(f"systemd-run -qP --slice {name} grep Cpus_allowed_list /proc/self/status", seconds=600).split()[1]), cpus)
        self.assertEqual(self.cpus_of("$(pgrep -n kworker/u)"), system)
        for line in self.guest.sh("cd /proc/irq; for n in [0-9]*; do echo $(cat $n/smp_affinity_list /sys/kernel/irq/$n/actions); done").splitlines():
            cpus, name = [*line.split(), ""][:2]
            if name.endswith(("input.0", "output.0")):
                self.assertLessEqual(ids(cpus), ids(storage), line)
            elif name not in ("", "timer") and "-req" not in name:
                self.assertFalse(ids(cpus) & vms, line)
        plan = json.loads(self.guest.sh("oracle nobody slicectl plan --format json"))
        report = Report(self.guest.sh("probe"))
        self.assertEqual((plan["changes"], report.offered(), int(report["TOTALMEMORY"])), ([], vms, plan["slices"][-1]["memory_max_bytes"] >> 10))
        self.assertEqual(int(Report(self.guest.sh("probe --offer"))["TOTALMEMORY"]), plan["report"]["total_memory_kib"])
        self.assertEqual(sum(int(pool["PAGES"]) for pool in report.pools.values()), 16)
        self.assertEqual(self.guest.warnings(), [])
        return report

    def test_1_with_a_vm_running_and_once_more(self):
        self.assertEqual(self.guest.start_domain("one-1", "6", 1)[0], 0)
        said = self.apply()
        self.assertIn("disk@1.service moves to storage.slice when you restart it", said)
        self.assertIn("isolcpus=managed_irq,2-7,10-11", said)
        self.assertEqual([each["name"] for each in self.guest.warnings()], ["service-not-moved"])
        self.guest.sh("systemctl restart disk@1")
        self.assert_in_force("8-9")
        self.assertEqual(self.guest.vcpu_status("one-1")[0], "6")
        applied = self.guest.sh(STATE)
        self.assertIn("Nothing to change", self.apply())
        self.assertEqual(self.guest.sh(STATE), applied)

    def test_2_a_changed_layout_keeps_the_cores_that_it_can(self):
        self.lay_out("cores = 2\nnear = bridge0")
        self.apply()
        self.assert_in_force("8-11")

    def test_3_it_takes_nothing_that_is_in_use(self):
        before = self.guest.sh(STATE)
        self.lay_out("cores = 3\nnear = bridge0")
        status, said = self.guest.attempt("slicectl apply")
        self.assertEqual(status, 2)
        self.assertIn("one-1 is pinned to CPU 6", said)
        status, said = self.guest.attempt("printf '[system.slice]\\nmemory = 2M\\n' > /tmp/tight; slicectl apply --layout /tmp/tight")
        self.assertEqual(status, 2)
        self.assertIn("system.slice holds", said)
        self.assertEqual(self.guest.sh(STATE), before)

    def test_4_it_restores_the_host_when_the_kernel_does_not_follow(self):
        self.lay_out(NEAR_NIC)
        rival = "/etc/systemd/system/storage.slice.d/zzz.conf"
        self.guest.sh(f"printf '[Slice]\\nAllowedCPUs=8-11\\n' > {rival}")
        before = self.guest.sh(STATE)
        status, said = self.guest.attempt("slicectl apply", seconds=600)
        self.assertEqual((status, self.guest.sh(STATE)), (2, before), said)
        self.assertEqual(self.guest.sh(f"rm {rival}; cat /sys/fs/cgroup/machine.slice/cpuset.cpus"), "2-7\n")

    def test_5_it_mends_drift(self):
        self.apply()
        self.guest.sh("systemctl set-property machine.slice AllowedCPUs=2-11")
        self.assertEqual({each["remedy"] for each in self.guest.warnings() if each["remedy"]}, {"slicectl apply"})
        self.apply()
        self.assert_in_force("8-9")

    def test_6_killed_at_each_step_the_next_run_finishes(self):
        kills = 0
        for calls in ("rename", "clone", "unlink"):
            for step in range(1, 50):
                cores = 2 if kills % 2 == 0 else 1
                self.lay_out(f"cores = {cores}\nnear = bridge0")
                killer = f"strace -o /dev/null -e trace={calls} -e inject={calls}:signal=KILL:when={step}"
                killed = self.guest.attempt(f"{killer} slicectl apply", seconds=600)[0] != 0
                self.apply()
                self.assertEqual(self.guest.sh("cat /sys/fs/cgroup/storage.slice/cpuset.cpus.effective; grep -c unfinished /etc/sliceprobe/applied/journal.json || :"),
                                 f"{'8-11' if cores == 2 else '8-9'}\n0\n")
                kills += 1
                if not killed:
                    break
        figure(f"apply was killed at {kills - 3} steps")
        self.assertGreater(kills, 10)
        self.lay_out(NEAR_NIC)
        self.apply()
        self.assert_in_force("8-9")

    def test_7_undo_gives_the_host_of_the_start_even_after_a_kill(self):
        self.guest.sh("virsh destroy one-1; systemctl stop disk@1")
        self.assertNotEqual(self.guest.attempt("strace -o /dev/null -e trace=unlink -e inject=unlink:signal=KILL:when=4 slicectl apply --undo")[0], 0)
        self.apply("--undo")
        self.assertEqual(self.guest.sh(STATE), self.start)
        self.assertIn("Nothing to undo", self.apply("--undo"))

    def test_8_it_lasts_through_a_reboot_with_irqbalance_and_one_with_more_memory(self):
        # No VM is pinned to them any longer, so a fresh plan takes the lowest CPUs of the card's node.
        self.apply()
        self.guest.reboot()
        self.guest.sh("systemctl is-active irqbalance sliceprobe-layout; sleep 25")
        before = int(self.assert_in_force("6-7")["TOTALMEMORY"])
        self.assertEqual(self.cpus_of("$(systemctl show -P MainPID disk@1)"), ids("6-7"))
        self.guest.reboot(host(1536))
        self.assertGreater(int(self.assert_in_force("6-7")["TOTALMEMORY"]) - before, 900 << 10)

    def test_9_a_layout_that_no_longer_fits_leaves_the_units_and_the_boot_goes_on(self):
        self.guest.sh("sed -i 's/^cores = 1/cores = 9/' /etc/sliceprobe/applied/layout.conf")
        self.guest.reboot()
        self.assertEqual(self.guest.sh("systemctl is-failed sliceprobe-layout; systemctl is-active libvirtd; cat /sys/fs/cgroup/storage.slice/cpuset.cpus"),
                         "failed\nactive\n6-7\n")
