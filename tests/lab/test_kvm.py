"""The hook and the watch on real use, under KVM on an emulated AMD-V. The tests run in order, on one guest."""

import subprocess
import unittest
from pathlib import Path

from lab.hypervisor import Hypervisor
from lab.test_packages import make_debs
from support.project import BUILD, figure, wait_until

IMAGES = "/var/lib/libvirt/images"
LIMIT_MIB = 1000
DOMAIN = """<domain type='kvm'><name>{name}</name><memory unit='MiB'>{mebibytes}</memory>{more}
<os><type arch='x86_64' machine='pc'>hvm</type><kernel>/var/lib/libvirt/images/toucher</kernel></os><features><acpi/></features>
<seclabel type='none'/><devices><controller type='usb' model='none'/><memballoon model='virtio'/>{devices}</devices></domain>"""


class Kvm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        make_debs(BUILD, cls.guest.files / "root/debs")
        (cls.guest.files / IMAGES[1:]).mkdir(parents=True)
        subprocess.run(["as", "--32", "-o", cls.guest.work / "toucher.o", Path(__file__).with_name("toucher.s")], check=True)
        subprocess.run(["ld", "-m", "elf_i386", "-N", "--no-warn-rwx-segments", "-Ttext", "0x100000", "-o", cls.guest.files / IMAGES[1:] / "toucher",
                        cls.guest.work / "toucher.o"], check=True)
        cls.guest.start(["-cpu", "qemu64,vendor=AuthenticAMD,+svm,+npt", "-smp", "3", "-m", "2560"])
        cls.sh(f"""rm /usr/local/bin/probe; modprobe kvm_amd; systemctl restart libvirtd
            systemctl set-property machine.slice AllowedCPUs=1 MemoryMax={LIMIT_MIB}M""")

    @classmethod
    def sh(cls, script):
        return cls.guest.sh(script, seconds=900)

    def setUp(self):
        self.addCleanup(self.sh, "for name in $(virsh list --name); do virsh destroy $name; done; rm -rf /run/sliceprobe-starts")

    def define(self, name, mebibytes, more="", devices=""):
        self.sh(f"virsh define /dev/stdin <<'END'\n{DOMAIN.format(name=name, mebibytes=mebibytes, more=more, devices=devices)}\nEND")

    def run_vm(self, name, mebibytes, more=""):
        """It returns once the guest has touched its memory."""
        before = self.held_mib()
        self.define(name, mebibytes, more)
        self.sh(f"virsh start {name}")
        wait_until(lambda: self.held_mib() > before + mebibytes - 8, 600)

    def held_mib(self):
        return int(self.sh("awk '$1 == \"anon\" { print $2 }' /sys/fs/cgroup/machine.slice/memory.stat || echo 0").split()[-1]) >> 20

    def warnings(self):
        return {each["name"] for each in self.guest.warnings()} & {"near-limit", "oom-kills", "hook-not-in-force"}

    def test_1_the_package_puts_the_hook_in_force_and_starts_nothing(self):
        self.run_vm("one-1", 32)
        self.define("one-2", 32, "<vcpu current='1'>2</vcpu><cputune><vcpupin vcpu='0' cpuset='1'/><vcpupin vcpu='1' cpuset='2'/></cputune>")
        state = "cat /run/libvirtd.pid; virsh list --all; virsh net-list --all; virsh pool-list --all; cat /run/libvirt/qemu/one-1.pid"
        before = self.sh(f"virsh autostart one-2 > /dev/null; {state}")
        self.sh("dpkg -i /root/debs/sliceprobe-tools_*.deb")
        wait_until(lambda: not self.warnings(), 120)
        self.assertEqual(self.sh(state), before)
        self.define("one-3", 2 * LIMIT_MIB)
        self.assertIn("does not fit", self.guest.attempt("virsh start one-3", seconds=900)[1])
        self.assertIn("refused: one-3 does not fit", self.sh("journalctl -t sliceprobe"))
        self.sh("virsh start one-2")  # Its second vCPU is pinned outside the slice, and not plugged in.

    def test_2_a_revert_on_an_overfull_host_leaves_the_vm_running(self):
        self.sh(f"qemu-img create -f qcow2 {IMAGES}/disk 1M")
        disk = f"<disk type='file'><driver type='qcow2'/><source file='{IMAGES}/disk'/><target dev='vda'/></disk>"
        self.define("one-4", 64, devices=disk)
        self.define("one-5", 850)
        self.sh("virsh start one-4; virsh snapshot-create-as one-4 before; virsh start --paused one-5")
        self.assertIn("one-5 overbooks the host", self.sh("journalctl -t sliceprobe"))
        self.sh("echo 'overcommit = no' > /etc/sliceprobe/sliceprobe.conf")
        self.addCleanup(self.sh, "rm /etc/sliceprobe/sliceprobe.conf")
        old_qemu = self.sh("cat /run/libvirt/qemu/one-4.pid")
        self.sh("virsh snapshot-revert one-4 before")
        self.assertEqual(self.guest.domains(), {"one-4", "one-5"})
        self.assertNotEqual(self.sh("cat /run/libvirt/qemu/one-4.pid"), old_qemu)

    def test_3_a_guest_without_a_balloon_driver_is_seen_before_a_kill(self):
        self.run_vm("one-6", 200)
        self.assertEqual(self.warnings(), set())
        self.run_vm("one-7", 690, "<currentMemory unit='MiB'>128</currentMemory>")
        figure(f"with a balloon that does nothing, the guests hold {self.held_mib()} of {LIMIT_MIB} MiB")
        self.assertEqual(self.warnings(), {"near-limit"})

    def test_4_memory_that_is_plugged_in_is_seen_before_a_kill(self):
        self.define("one-9", 200)
        self.sh("virsh start --paused one-9")  # It has yet to touch its memory, for which the DIMM leaves no room.
        self.run_vm("one-8", 256, """<maxMemory slots='4' unit='GiB'>4</maxMemory><cpu><numa><cell cpus='0' memory='256' unit='MiB'/></numa></cpu>
            <memoryBacking><allocation mode='immediate'/></memoryBacking>""")
        self.assertEqual(self.warnings(), set())
        self.sh("""echo "<memory model='dimm'><target><size unit='MiB'>640</size><node>0</node></target></memory>" |
            virsh attach-device one-8 /dev/stdin --live""")
        self.assertEqual(self.warnings(), {"near-limit"})
