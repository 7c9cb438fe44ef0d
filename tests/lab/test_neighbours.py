"""A layout beside Open vSwitch with DPDK, irqbalance, tuned and podman, on Debian 13. The tests run in order, on one guest."""

import json
import re
import unittest

from lab.hypervisor import Hypervisor
from support.oned import ids
from support.project import figure, write

CEPH = "ceph-0f5d3c6e-1b2a-11ef-9c1d-525400a1b2c3"
BOX = "--rm --network=none --cgroupns=host --rootfs /srv/box /busybox sleep 100000"
# As cephadm starts its daemons, and as a plain service of podman does.
UNITS = {f"{CEPH}@.service": f"[Service]\nDelegate=yes\nExecStart=podman run --cgroups=split --replace --name osd {BOX}1\n"
                             "ExecStop=podman kill osd\nRestart=on-failure\n",
         "box.service": f"[Service]\nExecStart=podman run --replace --name box {BOX}2\nExecStop=podman kill box\n",
         "tied.service": "[Service]\nCPUAffinity=2\nExecStart=sleep infinity\n"}
BASE = "[system.slice]\ncpus = 0,5\nmemory = 900M\n[user.slice]\nmemory = 600M\n"
OVS = "[ovs_vswitchd.slice]\ncpus = 1\nservices = ovs-vswitchd.service\n"
STORAGE = "[storage.slice]\ncores = 1\nmemory = 300M\nhugepages = 8 x 2M\nservices = {}, tied\n"
LAYOUT = BASE + OVS + "hugepages = 64 x 2M\n" + STORAGE.format("ceph-*, libpod-*.scope")
STEERING = "cat /sys/devices/virtual/workqueue/cpumask /proc/irq/default_smp_affinity; grep Cpus_allowed_list /proc/$(pgrep -x ksmd)/status"
BANS = "tr '\\0' '\\n' < /proc/$(systemctl show -P MainPID irqbalance)/environ | grep ^IRQBALANCE_ | sort"


class Host(Hypervisor):
    image = "neighbours"
    masked = ["libvirt-guests.service"]


class Neighbours(unittest.TestCase):
    """CPUs 0 and 5 are for the system, 1 for Open vSwitch, 2 for storage, and 3 and 4 for VMs."""
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.guest = Host()
        cls.addClassCleanup(cls.guest.close)
        for name, text in UNITS.items():
            write(cls.guest.files / "etc/systemd/system" / name, text)
        write(cls.guest.files / "etc/default/irqbalance", 'IRQBALANCE_BANNED_CPULIST=5\nIRQBALANCE_ARGS="--banirq=1 --interval=5"\n')
        # DPDK needs SSE 4.2.
        cls.guest.start(["-cpu", "Nehalem", "-smp", "6", "-m", "3072", "-device", "virtio-net-pci,romfile="])
        # irqbalance can start before its settings are unpacked.
        cls.sh("""systemctl restart irqbalance
            mkdir -p /etc/sliceprobe /srv/box; cp /usr/bin/busybox /srv/box; sysctl vm.nr_hugepages=64
            update-alternatives --set ovs-vswitchd /usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk
            ovs-vsctl --no-wait set Open_vSwitch . other_config:dpdk-init=true other_config:dpdk-lcore-mask=0x2 other_config:pmd-cpu-mask=0x8
            ovs-vsctl --no-wait set Open_vSwitch . other_config:pmd-cpu-mask=0x2 other_config:pmd-sleep-max=10000 other_config:dpdk-socket-mem=64 other_config:dpdk-extra=--no-pci
            systemctl restart ovs-vswitchd
            ovs-vsctl add-br fast -- set bridge fast datapath_type=netdev -- add-port fast vm -- set interface vm type=dpdkvhostuserclient options:vhost-server-path=/tmp/vm""")

    @classmethod
    def sh(cls, script):
        return cls.guest.sh(script, seconds=1200)

    def plan(self, layout):
        self.sh(f"cat > /etc/sliceprobe/layout.conf <<'END'\n{layout}END" if layout else "rm -f /etc/sliceprobe/layout.conf")
        return json.loads(self.sh("slicectl plan --format json"))

    def place_of(self, task):
        """Its slice and its CPUs."""
        slice_, _, cpus = self.sh(f"cd /proc/{task}; cut -d / -f 2 cgroup; grep Cpus_allowed_list status").split()
        return slice_, ids(cpus)

    def polling_thread(self):
        return self.place_of("$(pgrep -w ^pmd-c01)")

    def assert_in_force(self):
        self.assertEqual(self.sh(STEERING).split(), ["21", "01", "Cpus_allowed_list:", "0,5"])
        # cpu-partitioning turns transparent hugepages off, which ends khugepaged.
        self.assertEqual(self.sh("pgrep -x 'ksmd|khugepaged' | xargs -n 1 taskset -cp | cut -d : -f 2 | sort -u").split(), ["0,5"])
        self.assertEqual(self.sh("cat /proc/sys/vm/nr_hugepages"), "72\n")
        self.assertEqual(self.sh("cat /proc/irq/*/*-config/../smp_affinity_list /proc/irq/*/*-input*/../smp_affinity_list | sort -u"), "0\n")
        self.assertEqual([each for each in self.guest.findings() if each["name"] in ("layout-drift", "interrupts-on-vm-cpus", "pinned-thread")], [])

    def test_1_open_vswitch_does_not_start_in_a_slice_without_its_cpus(self):
        self.assertEqual(self.polling_thread(), ("system.slice", {1}))
        said = self.guest.attempt("""systemctl set-property --runtime system.slice AllowedCPUs=0; systemctl restart ovs-vswitchd
            systemctl is-active ovs-vswitchd; grep -i affinity /var/log/openvswitch/ovs-vswitchd.log | tail -n 1""", seconds=1200)[1]
        self.sh("""systemctl set-property --runtime system.slice AllowedCPUs=0-5; systemctl set-property --runtime system.slice AllowedCPUs=
            systemctl reset-failed; systemctl restart ovs-vswitchd; ovs-vsctl set bridge fast other_config:a=b""")
        self.assertRegex(said, "(?i)cannot set affinity")

    def test_2_apply_refuses_to_strand_it_and_the_proposal_does_not(self):
        refusals = self.plan(BASE)["refusals"]
        self.assertRegex(refusals[0], r"ovs-vswitchd.service needs CPU 1 for pmd-cpu-mask.*add \[ovs_vswitchd.slice\] with 'cpus = 1' and 'services = ovs-vswitchd.service'")
        self.assertRegex(refusals[1], "tied.service needs CPU 2 for CPUAffinity")
        self.assertEqual(self.guest.attempt("slicectl apply")[0], 2)
        proposed = self.plan("")
        self.assertEqual(proposed["refusals"], [])
        self.assertIn(OVS, proposed["proposed_layout"])

    def test_3_an_entry_that_matches_no_unit_is_named(self):
        self.sh(f"systemctl start {CEPH}@osd.0 box; until [ $(pgrep -cf '^/busybox sleep') = 2 ]; do sleep 2; done")
        warnings = " ".join(self.plan(BASE + OVS + STORAGE.format("ceph-osd@.service"))["warnings"])
        self.assertRegex(warnings, rf"No unit on this host matches ceph-osd@.service, .*{CEPH}@.service, which 'ceph-\*'")
        self.assertIn("podman runs containers in machine.slice", warnings)

    def test_4_each_service_moves_and_irqbalance_keeps_its_own_bans(self):
        type(self).before = self.sh(f"{STEERING}; {BANS}")
        self.assertIn("CPULIST=5\n", self.before)
        self.plan(LAYOUT)
        self.assertIn("Restart ovs-vswitchd.service straight after apply", self.sh("slicectl apply"))
        self.assert_in_force()
        self.sh(f"systemctl restart ovs-vswitchd {CEPH}@osd.0 box tied; sleep 20; until [ $(pgrep -cf '^/busybox sleep') = 2 ]; do sleep 2; done")
        self.assertEqual(self.polling_thread(), ("ovs_vswitchd.slice", {1}))
        for process in ("$(pgrep -f '^/busybox sleep 1000001')", "$(pgrep -f '^/busybox sleep 1000002')", "$(systemctl show -P MainPID tied)"):
            self.assertEqual(self.place_of(process), ("storage.slice", {2}))
        self.assertRegex(self.sh(BANS), "ARGS=--banirq=1 --interval=5\n.*CPULIST=1-5\n")
        self.assert_in_force()

    def test_5_a_list_of_cpus_is_no_pin_and_the_emulators_is(self):
        smaller = LAYOUT + "[more.slice]\ncpus = 3\nmemory = 8M\n"
        for name, pin, refused in (("one-1", "vcpupin vcpu='0' cpuset='3-4'", False), ("one-2", "emulatorpin cpuset='3'", True)):
            status, said = self.guest.start_filled(name, 22, f"<cputune><{pin}/></cputune>")
            self.assertEqual(status, 0, said)
            self.assertEqual("emulator of one-2 is pinned to CPU 3" in " ".join(self.plan(smaller)["refusals"]), refused)
        self.sh("virsh destroy one-2; slicectl apply")
        self.assertEqual(self.guest.vcpu_status("one-1")[0], "4")
        self.assertRegex(self.guest.start_filled("one-3", 22, "<cputune><emulatorpin cpuset='0'/></cputune>")[1], "affinity|cpuset")
        self.plan(LAYOUT)
        self.sh("virsh destroy one-1; slicectl apply")

    def test_6_what_opennebula_runs_over_ssh_fits_a_small_user_slice(self):
        said = self.sh("""cd /srv; head -c 48M /dev/urandom > disk; export RESTIC_PASSWORD=lab RESTIC_REPOSITORY=/srv/repository HOME=/root
            for job in 'qemu-img convert -O qcow2 disk disk.qcow2' 'restic -q init' 'restic -q backup disk'; do
                systemd-run -q --scope --slice user.slice time -f "%M KiB for $job" $job; done""")
        peaks = re.findall(r"(\d+) KiB for (\S+ (?:-q )?\w+)", said)
        self.assertEqual(len(peaks), 3, said)
        figure("in user.slice: " + ", ".join(f"{job} {int(kib) >> 10} MiB" for kib, job in peaks))

    def test_7_an_undo_gives_all_back_even_where_systemd_has_skipped_irqbalance(self):
        self.plan(LAYOUT.replace("0,5", "0"))
        self.sh("slicectl apply; systemctl restart irqbalance; ! systemctl is-active irqbalance")
        self.sh("slicectl apply --undo")
        self.assertEqual(self.sh(f"{STEERING}; {BANS}"), self.before)

    def test_8_the_layout_is_in_force_after_a_reboot_with_each_profile_of_tuned(self):
        self.plan(LAYOUT)
        self.sh("slicectl apply; echo isolated_cores=4 > /etc/tuned/cpu-partitioning-variables.conf; echo vm.nr_hugepages=0 > /etc/sysctl.d/pages.conf")
        for profile in ("virtual-host", "cpu-partitioning"):
            with self.subTest(profile):
                self.sh(f"echo {profile} > /etc/tuned/active_profile; echo manual > /etc/tuned/profile_mode; : > /var/log/tuned/tuned.log")
                self.guest.reboot()
                self.sh(f"""until grep -q "profile '{profile}' applied" /var/log/tuned/tuned.log; do sleep 2; done
                    while systemctl list-jobs | grep -q sliceprobe; do sleep 2; done""")
                self.assert_in_force()
                self.assertEqual(self.polling_thread(), ("ovs_vswitchd.slice", {1}))
