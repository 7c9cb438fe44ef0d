"""The hook as its package installs it, under AppArmor, and a node that is full. The tests run in order, on one guest."""

import re
import unittest

from lab.guest import machine
from lab.hypervisor import Hypervisor
from lab.test_packages import make_debs
from support.oned import Report
from support.project import BUILD, figure, wait_until

LINK = "/etc/libvirt/hooks/qemu.d/sliceprobe"
ON_NODE_0, ON_NODE_1 = (f"<numatune><memory mode='strict' nodeset='{node}'/></numatune>" for node in (0, 1))
STORAGE_MIB = 400


class Guard(unittest.TestCase):
    """Two nodes of 1.5 GiB. The VMs have each core's lowest thread, to be pinnable. A storage slice fills its limit on node 1."""

    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        make_debs(BUILD, cls.guest.files / "root/debs")
        cls.guest.start(machine(2, 1, 1536))
        cls.sh(f"""rm /usr/local/bin/probe; mv /root/debs/sliceprobe-tools_*.deb /root/tools.deb
            systemctl set-property storage.slice AllowedCPUs=3 MemoryMax={STORAGE_MIB}M
            systemctl set-property machine.slice AllowedCPUs=0,2
            systemd-run --wait --slice storage.slice dd if=/dev/zero of=/dev/shm/objects bs=1M count={STORAGE_MIB - 8}""")

    @classmethod
    def sh(cls, script):
        return cls.guest.sh(script, seconds=900)

    def start(self, name, mebibytes, extra=""):
        status, said = self.guest.start_filled(name, mebibytes, extra)
        self.assertEqual(status, 0, said)

    def finding(self, name):
        return "".join(each["evidence"] for each in self.guest.warnings() if each["name"] == name)

    def assert_a_restart_harms_nothing(self):
        """libvirtd answers about a VM only once it has reconnected to it."""
        pid = self.sh("cat /run/libvirt/qemu/one-1.pid")
        self.sh("systemctl restart libvirtd; virsh qemu-monitor-command one-1 --hmp info status")
        self.assertEqual(self.sh("cat /run/libvirt/qemu/one-1.pid"), pid)
        self.assertNotRegex(self.sh("dmesg"), "DENIED.*(sliceprobe|hook)")

    def test_1_the_package_turns_it_on_without_a_restart(self):
        self.start("one-1", 22, ON_NODE_0)
        daemon = self.sh("cat /run/libvirtd.pid")
        self.assertEqual(self.sh(f"cat /proc/{daemon.strip()}/attr/current"), "libvirtd (enforce)\n")
        self.sh("dpkg -i /root/tools.deb")
        wait_until(lambda: not self.finding("hook-not-in-force"), 120)
        self.assertEqual((self.finding("hook-not-in-force"), self.sh("cat /run/libvirtd.pid")), ("", daemon))
        self.assertRegex(self.guest.start_filled("one-2", 4096)[1], "one-2 does not fit in machine.slice")
        self.assert_a_restart_harms_nothing()

    def test_2_a_node_takes_what_it_offers_and_the_hook_refuses_more(self):
        offered = Report(self.sh("oracle nobody probe --offer")).totals()[1] >> 10
        self.assertGreater(offered, 256, self.sh("probe explain"))
        self.start("one-2", offered, ON_NODE_1)
        self.assertRegex(self.guest.start_filled("one-3", 512, ON_NODE_1)[1], "of memory on node 1")
        self.assertEqual(self.guest.domains(), {"one-1", "one-2"})
        self.assertEqual(self.finding("oom-kills") + self.finding("node-overbooked"), "")
        free = int(re.search(r"MemFree: +(\d+)", self.sh("cat /sys/devices/system/node/node1/meminfo"))[1]) >> 10
        figure(f"a guest of all the {offered} MiB that node 1 offers leaves {free} MiB free there")

    def test_3_it_goes_on_past_a_typo_and_a_kill_without_it_is_explained(self):
        self.sh("mkdir -p /etc/sliceprobe; echo 'overcomit = no' > /etc/sliceprobe/sliceprobe.conf")
        self.assertRegex(self.guest.start_filled("one-3", 768, ON_NODE_1)[1], "does not fit")
        self.assertIn("have a mistake", str(self.guest.findings("--config /dev/null")))  # By hand, that file is an error.
        # The kernel can kill twice before the first victim's memory is free, and the next test needs this VM.
        self.sh("echo -1000 > /proc/$(cat /run/libvirt/qemu/one-1.pid)/oom_score_adj")
        self.sh("rm /etc/sliceprobe/sliceprobe.conf; mv /usr/bin/probe /root")
        self.guest.start_filled("one-3", 768, ON_NODE_1)
        self.sh("mv /root/probe /usr/bin")
        self.assertRegex(self.sh("journalctl -t sliceprobe"), "one-3 starts unchecked")
        self.assertRegex(self.finding("oom-kills"), "killed one-[23] when node 1 was full")

    def test_4_no_state_of_the_package_harms_a_vm(self):
        self.sh("rm /usr/bin/probe")
        self.assert_a_restart_harms_nothing()
        self.sh("rm /usr/sbin/sliceprobe-libvirt-hook")
        self.assert_a_restart_harms_nothing()
        self.sh(f"ln -sfn /usr/share/sliceprobe/libvirt-hook {LINK}; dpkg -i /root/tools.deb")
        self.assert_a_restart_harms_nothing()
        self.assertRegex(self.guest.start_filled("one-4", 4096)[1], "does not fit")
        self.sh(f"dpkg -r sliceprobe-tools; test ! -h {LINK}")
        self.assert_a_restart_harms_nothing()
