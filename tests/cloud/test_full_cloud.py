"""The scheduler fills a real host with VMs that touch all their memory, and no setting is changed."""

import json
import re
import time
import unittest
import xml.etree.ElementTree as xml

from cloud.front_end import HALTING_FIRMWARE, FrontEnd, Node
from opennebula.cloud import Host
from support.project import figure, wait_until

STORAGE_MIB = 600
LAYOUT = f"""[system.slice]\ncores = 1\nmemory = 400M\n[user.slice]\nmemory = 500M
[storage.slice]\ncores = 1\nnear = node1\nmemory = {STORAGE_MIB}M\n[machine.slice]\nhugepages = 320 x 2M\n"""
COMMON = 'CPU = 0.1\nVCPU = 1\nOS = [ MACHINE = "pc" ]\nFEATURES = [ GUEST_AGENT = "no", VIRTIO_SCSI_QUEUES = 1 ]\n'
RAW = f"""RAW = [ TYPE = "kvm", VALIDATE = "no", DATA = "{{}}
    <qemu:commandline><qemu:arg value='-bios'/><qemu:arg value='{HALTING_FIRMWARE}'/></qemu:commandline>" ]\n"""
TOUCHING = RAW.format("<memoryBacking><allocation mode='immediate'/></memoryBacking>")
KINDS = {"pinned": TOUCHING + "TOPOLOGY = [ PIN_POLICY = SHARED, SOCKETS = 1, CORES = 1, THREADS = 1 ]",
         "unpinned": TOUCHING,
         "on node 1": TOUCHING + "TOPOLOGY = [ NODE_AFFINITY = 1 ]",
         "untouched": RAW.format(""),
         "on pages": RAW.format("") + "TOPOLOGY = [ HUGEPAGE_SIZE = 2 ]"}
HOOK = "/etc/libvirt/hooks/qemu.d/sliceprobe"
PENDING, RUNNING, POWERED_OFF, BOOT_FAILURE = ("1", "0"), ("3", "3"), ("8", "0"), ("3", "36")


class FullCloud(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cloud, cls.guest = FrontEnd(), Node()
        cls.addClassCleanup(cls.guest.close)
        cls.addClassCleanup(cls.cloud.close)
        cls.cloud.start()
        cls.cloud.install_package()
        cls.guest.join(cls.cloud)
        cls.sh(f"""mkdir -p /etc/sliceprobe; printf '{LAYOUT}' > /etc/sliceprobe/layout.conf; slicectl apply
            systemd-run --wait --slice storage.slice dd if=/dev/zero of=/dev/shm/objects bs=1M count={STORAGE_MIB - 8}""")
        cls.host = Host(cls.cloud, "hypervisor", None)
        cls.host.id = cls.cloud.call("host.allocate", "hypervisor", "qemu", "qemu", 0)
        wait_until(lambda: cls.host.reserved() == {0, 1, 4, 5} and all(cls.host.totals().values()), 1500,
                   lambda: (cls.cloud.log(), cls.host.nodes()))
        # The scheduler places nothing until oned has monitored a system datastore, which it first does after 300 s.
        wait_until(lambda: int(xml.fromstring(cls.cloud.call("datastore.info", 0)).findtext("TOTAL_MB")), 900, cls.cloud.log)

    @classmethod
    def sh(cls, script):
        return cls.guest.sh(script, seconds=1800)

    def setUp(self):
        self.vms, self.kills_before = [], self.kills()
        self.addCleanup(self.end_all)

    def end_all(self):
        for vm in self.vms:
            self.cloud.attempt("vm.recover", vm, 3)
        wait_until(lambda: not self.guest.domains(), 900)

    def kills(self):
        return int(re.search(r"oom_kill (\d+)", self.sh("cat /proc/vmstat"))[1])

    def state(self, vm):
        document = xml.fromstring(self.cloud.call("vm.info", vm))
        return document.findtext("STATE"), document.findtext("LCM_STATE")

    def those(self, state):
        return [vm for vm in self.vms if self.state(vm) == state]

    def settle(self):
        """Until no VM has changed for longer than a report and a round of the scheduler take."""
        before, since, end = None, 0, time.monotonic() + 1800
        while time.monotonic() < end:
            now = [self.state(vm) for vm in self.vms], self.host.totals(), self.host.text("HOST_SHARE/TOTAL_MEM")
            if now != before or not set(now[0]) <= {PENDING, RUNNING, POWERED_OFF, BOOT_FAILURE}:
                before, since = now, time.monotonic()
            elif time.monotonic() - since > 45:
                return
            time.sleep(2)
        self.fail(f"{before}\n{self.cloud.log()}")

    def ask_for(self, *kinds, mebibytes=320):
        """All at once, and more than fit."""
        self.settle()
        new = [self.cloud.call("vm.allocate", f"MEMORY = {mebibytes}\n" + COMMON + KINDS[kind], True) for kind in kinds]
        self.vms += new
        for vm in new:
            self.cloud.call("vm.action", "release", vm)
        self.settle()

    def prepare(self, hook, policy):
        """Installing the package again is what turns the hook on."""
        self.sh("dpkg -i /root/tools.deb" if hook else f"rm -f {HOOK}")
        self.host.update(f'PIN_POLICY = "{policy}"\nVMS_THREAD = 8')

    def assert_none_is_harmed(self, what, at_least):
        running, refused = self.those(RUNNING), self.those(BOOT_FAILURE)
        totals = {node: total >> 10 for node, total in self.host.totals().items()}
        figure(f"{what}: {len(running)} run, {len(refused)} refused, {len(self.those(PENDING))} pending, "
               f"{self.kills() - self.kills_before} killed; the nodes offer {totals} MiB")
        self.assertEqual(self.kills(), self.kills_before, self.sh("dmesg | grep oom-kill: || :"))
        self.assertEqual(self.guest.domains(), {f"one-{vm}" for vm in running})
        # A VM whose resume is refused is powered off again, and says so only in its log.
        logs = {vm: self.cloud.home / f"var/vms/{vm}/vm.log" for vm in self.vms}
        self.assertEqual([line for log in logs.values() if log.exists() for line in log.read_text().splitlines() if "does not fit" in line], [])
        self.assertEqual(refused + self.those(POWERED_OFF), [])
        self.assertGreaterEqual(len(running), at_least)
        self.assertTrue(self.those(PENDING), "the host is not full")

    def pinned(self, hook):
        self.prepare(hook, "PINNED")
        self.ask_for(*["pinned"] * 8)
        self.assert_none_is_harmed("pinned", 2)
        resting = self.those(RUNNING)[::2]
        for vm in resting:
            self.cloud.call("vm.action", "poweroff-hard", vm)
        self.ask_for("pinned")
        for vm in resting:
            self.cloud.call("vm.action", "resume", vm)
        self.settle()
        self.assert_none_is_harmed("after a power-off and a resume", 2)
        self.assertLessEqual(set(resting), set(self.those(RUNNING)))

    def unpinned_and_on_pages(self, hook):
        self.prepare(hook, "NONE")
        self.ask_for(*["unpinned"] * 8)
        self.assert_none_is_harmed("unpinned", 3)
        self.end_all()
        self.vms = []
        self.ask_for(*["on pages"] * 3)
        self.assert_none_is_harmed("on hugepages", 2)

    def test_0_on_the_node_of_the_storage_without_the_hook(self):
        """Two of these fit the slice's limit, but not that node."""
        self.prepare(False, "NONE")
        self.ask_for(*["on node 1"] * 3, mebibytes=540)
        self.assert_none_is_harmed("on node 1", 1)

    def test_1_pinned_without_the_hook(self):
        self.pinned(hook=False)

    def test_2_unpinned_and_on_pages_without_the_hook(self):
        self.unpinned_and_on_pages(hook=False)

    def test_3_mixed_one_kind_after_another_without_the_hook(self):
        self.prepare(False, "NONE")
        for kinds in (["unpinned", "on pages"], ["on node 1"] * 3, ["unpinned"] * 3):
            self.ask_for(*kinds)
        self.assert_none_is_harmed("mixed", 3)

    def test_4_pinned_with_the_hook(self):
        self.pinned(hook=True)

    def test_5_mixed_and_all_at_once_with_the_hook(self):
        self.prepare(True, "NONE")
        self.ask_for(*["on node 1", "unpinned", "on pages"] * 4)
        self.assert_none_is_harmed("mixed, all at once", 2)

    def findings(self):
        said = self.cloud.run(self.cloud.program, "status", "--format", "json", status=None)
        return {each["name"]: each for each in json.loads(said)["findings"] if each["severity"] != "note"}

    def touch(self, vm, mebibytes):
        """The first of the guest's 320 MiB, through its QEMU's memory, since its firmware only halts."""
        self.sh(f"""cd /proc/$(cat /run/libvirt/qemu/one-{vm}.pid)
            start=$(awk '/^[0-9a-f]+-/ {{ split($1, range, "-") }} /^Size: +327680 kB/ {{ print range[1] }}' smaps)
            dd if=/dev/zero of=mem bs=1M count={mebibytes} seek=$((0x$start)) oflag=seek_bytes conv=notrunc status=none""")

    def test_6_overcommitted_and_warned_before_a_kill(self):
        self.prepare(True, "NONE")
        self.ask_for(*["untouched"] * 9)
        self.addCleanup(self.cloud.call, "cluster.update", 0, 'RESERVED_MEM = ""', 1)
        self.cloud.call("cluster.update", 0, 'RESERVED_MEM = "-50%"', 1)
        self.settle()
        self.assert_none_is_harmed("at -50%", int(self.host.text("HOST_SHARE/MAX_MEM")) // (320 << 10))
        for vm in self.those(RUNNING):
            self.touch(vm, 160)
        self.settle()
        self.assertEqual(self.findings(), {})

        def left():
            return re.search(r"hold .*? of \S+ \w+", self.guest.attempt("probe check", seconds=600)[1])
        for vm, mebibytes in [(vm, size) for size in (240, 320) for vm in self.those(RUNNING)]:
            self.touch(vm, mebibytes)
            if left():
                break
        wait_until(lambda: "near-limit" in self.findings(), 300)
        figure(f"status warned when the VMs {left()[0]}")
        self.assertEqual((self.kills(), self.host.text("HOST_SHARE/MAX_MEM")), (self.kills_before, "0"))

    def test_7_a_refused_vm_is_named_and_its_cure_schedules_it_anew(self):
        self.prepare(True, "NONE")
        self.vms = [self.cloud.call("vm.allocate", "MEMORY = 8192\n" + COMMON + KINDS["untouched"], True)]
        self.cloud.call("vm.deploy", self.vms[0], self.host.id, False, 0, "")
        wait_until(lambda: self.those(BOOT_FAILURE) and "vm-refused" in self.findings(), 900)
        self.cloud.run("sh", "-c", self.findings()["vm-refused"]["remedy"])
        wait_until(lambda: self.those(PENDING) and not self.findings(), 600, self.findings)
