"""slicectl vcpus on real QEMU with a booted guest."""

from lab.guest import SHORT, SmallGuest, new_qemu
from support.project import figure
from support.oned import ids
from support.project import SLICECTL, Case

ONLINE = """until [ $(ls -d /sys/devices/system/cpu/cpu[0-9]* | wc -l) = {0} ]; do sleep 1; done
for cpu in /sys/devices/system/cpu/cpu[1-9]; do [ ! -d $cpu ] || echo 1 > $cpu/online; done"""


def small_vm(socket):
    return ["-smp", "1,maxcpus=8", "-m", "512", "-qmp", f"unix:{socket},server=on,wait=off"]


class Vcpus(Case):
    def resize(self, *quotas):
        return self.output(SLICECTL, "vcpus", "--qmp", self.work / "qmp", "--timeout", "60", *(f"--quota={q}" for q in quotas))

    def online(self, guest, count):
        return ids(guest.sh(ONLINE.format(count) + "; cat /sys/devices/system/cpu/online"))

    def test_it_grows_and_the_workload_gets_its_quota(self):
        with SmallGuest("6.1", "v2", small_vm(self.work / "qmp")) as guest:
            self.assertIn("from 1 to 7", self.resize(5.5))
            self.assertEqual(self.online(guest, 7), set(range(7)))
            self.assertIn("already has 7", self.resize(5.5))
            self.refused([SLICECTL, "vcpus", "--qmp", self.work / "qmp", "--quota", "7.5"], "9 vCPUs", "maximum is 8")
            self.refused([SLICECTL, "vcpus", "--qmp", self.work / "qmp"], "removing a vCPU", "size reached: 7 vCPUs")
            if SHORT:
                return
            guest.sh("mkdir /sys/fs/cgroup/work.slice")
            free, held = (float(guest.sh(f"slicectl exec --slice work.slice {quota} -- oracle burn 30 7"))
                          for quota in ("", "--quota 5.5"))
            figure(f"7 busy processes on 7 vCPUs got {free} CPUs, and {held} with --quota 5.5")
            self.assertGreater(free, 6.2)
            self.assertAlmostEqual(held, 5.5, delta=0.4)

    def test_a_newer_qemu_removes_what_was_added(self):
        if SHORT:
            self.skipTest("needs QEMU from Debian's backports")
        # With a single TCG thread QEMU aborts at the first removal.
        with SmallGuest("6.1", "v2", small_vm(self.work / "qmp"), qemu=new_qemu(), threads="multi") as guest:
            for quotas, size in (([2.5, 0.5], 5), ([1.5], 3), ([], 1), ([1], 2)):
                self.assertIn(f"to {size} vCPUs", self.resize(*quotas))
                self.assertEqual(self.online(guest, size), set(range(size)))
