"""A slice that is filled with VMs which touch all their memory, under libvirt. The tests run in order, on one guest."""

import json
import re
import unittest

from lab.guest import machine
from lab.hypervisor import Hypervisor
from support.oned import Report, ids
from support.project import BUILD, figure, write

LIMIT_MIB, GUEST_MIB = 2048, 256


class FullHost(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        cls.guest.start(machine(2, 1, 1792))
        cls.guest.sh(f"systemctl set-property machine.slice AllowedCPUs=1-3 MemoryMax={LIMIT_MIB}M")

    def tearDown(self):
        self.guest.sh("for name in $(virsh list --name); do virsh destroy $name; done", seconds=900)

    def kills(self):
        return int(re.search(r"oom_kill (\d+)", self.guest.sh("cat /sys/fs/cgroup/machine.slice/memory.events"))[1])

    def fill(self, options=""):
        """Places VMs for as long as the report has room, as oned would. Returns how many."""
        placed = 0
        while (placed + 1) * GUEST_MIB << 10 <= int(Report(self.guest.sh(f"oracle nobody probe {options}"))["TOTALMEMORY"]):
            placed += 1
            self.guest.start_filled(f"one-{placed}", GUEST_MIB)
        return placed

    def test_1_probe_vms_agrees_with_virsh(self):
        self.guest.sh("echo 32 > /sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages")
        pins = "<cputune><vcpupin vcpu='0' cpuset='2'/></cputune><numatune><memory mode='strict' nodeset='1'/></numatune>"
        for name, extra in (("one-1", pins), ("one-2", pins + "<memoryBacking><hugepages/></memoryBacking>")):
            status, said = self.guest.start_filled(name, 64, extra)
            self.assertEqual(status, 0, said)
        shown = json.loads(self.guest.sh("oracle nobody probe vms --format json"))
        self.assertEqual({vm["name"] for vm in shown["vms"]}, self.guest.domains())
        for vm, hugepages in zip(shown["vms"], (0, 64 << 20)):
            told = self.guest.sh(f"virsh dominfo {vm['name']}; virsh vcpuinfo --pretty {vm['name']}")
            self.assertEqual(vm["guest_memory_bytes"] >> 10, int(re.search(r"Max memory: +(\d+)", told)[1]))
            self.assertEqual(set(vm["vcpus"][0]["cpus"]), ids(re.search(r"CPU Affinity: +(\S+)", told)[1]))
            self.assertEqual((vm["hugepage_bytes"], 1 in vm["nodes"], vm["vcpus"][0]["waited_seconds"] > 0), (hugepages, True, True))
            figure(f"QEMU took {vm['overhead_bytes'] >> 20} MiB beyond a guest of 64 MiB")
        self.assertIn("shared-pin", [each["name"] for each in shown["findings"]])
        used = int(Report(self.guest.sh("probe --section monitor"))["USEDMEMORY"])
        self.assertGreater(used, 128 << 10)

        write(BUILD / "lab/systemd-two-vms.json", self.guest.sh("probe record --names"))

        # A recording answers as the host does.
        self.guest.sh("probe record > /tmp/host.json; ! grep -E 'one(-|.{1,2}x2d)[12]' /tmp/host.json")
        live, recorded = (Report(self.guest.sh(f"probe --headroom auto --vm-overhead 100M {root}")) for root in ("", "--root /tmp/host.json"))
        self.assertEqual((live.attributes, live.pools), (recorded.attributes, recorded.pools))
        self.guest.sh("virsh destroy one-2; echo 0 > /sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages")

    def test_2_within_the_offer_none_is_killed(self):
        placed = self.fill("--offer")
        self.assertEqual((len(self.guest.domains()), self.kills()), (placed, 0))
        used = int(self.guest.sh("cat /sys/fs/cgroup/machine.slice/memory.current")) >> 20
        figure(f"within the offer, {placed} VMs of {GUEST_MIB} MiB were charged {used} of {LIMIT_MIB} MiB")

    def test_3_with_the_whole_limit_on_offer_one_is_killed(self):
        placed = self.fill()
        self.assertEqual(placed, LIMIT_MIB // GUEST_MIB)
        self.assertGreater(self.kills(), 0)
        self.assertIn("oom-kills", [each["name"] for each in self.guest.warnings()])
