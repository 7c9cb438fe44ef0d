"""A host with systemd and libvirt, partitioned as docs/setup.md says. The tests run in order, on one guest."""

import re
import shutil
import subprocess
import unittest

from lab.guest import machine
from lab.hypervisor import Hypervisor
from support.oned import Report, ids
from support.project import BUILD, FIXTURES, PROJECT, SLICECTL, documented_blocks, documented_commands, write

DROP_IN = "/etc/systemd/system/machine.slice.d/90-lab.conf"
ONEHOST = '#!/bin/sh\necho "$(id -un) $*" >> /var/lib/one/calls\n[ "$1" != list ] || cat /var/lib/one/pool.xml\n'


class OnSystemd(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        packages = cls.guest.work / "packages"
        subprocess.run(["cpack", "-G", "DEB", "-B", packages], cwd=BUILD, check=True, stdout=subprocess.DEVNULL)
        write(cls.guest.files / "usr/bin/onehost", ONEHOST, 0o755)
        write(cls.guest.files / "var/lib/one/pool.xml",
              f"<HOST_POOL>{(FIXTURES / 'opennebula/xeon-4114.pending.xml').read_text()}</HOST_POOL>")
        for package in packages.glob("*.deb"):
            shutil.copy(package, cls.guest.files / "var/lib/one")
        cls.guest.start(machine(2, 2, 2048))

    def follow(self, heading):
        return self.guest.sh(documented_commands("docs/setup.md", heading)[0], seconds=600)

    def capacity(self):
        report = Report(self.guest.sh("oracle nobody probe"))
        status = report.attributes.pop("CGROUP_STATUS")
        return status, (report.attributes, report.cores, report.totals())

    def compare_files_with_kernel(self):
        status, from_files = self.capacity()
        self.assertIn("slice-absent", status)
        self.guest.sh("test ! -d /sys/fs/cgroup/machine.slice; systemctl start machine.slice")
        status, live = self.capacity()
        self.assertNotIn("slice-absent", status)
        self.assertEqual(from_files, live)
        self.guest.sh("systemctl stop machine.slice")
        return live[0]

    def test_1_after_a_reboot_the_drop_ins_give_the_report_of_the_running_slice(self):
        # Where libvirtd starts at boot, it starts systemd-machined and that the slice.
        self.guest.sh("test -d /sys/fs/cgroup/machine.slice; systemctl mask systemd-machined")
        self.follow("Partition the hypervisor")
        self.guest.reboot()
        write(BUILD / "lab/systemd-before-first-vm.json", self.guest.sh("probe record"))
        report = self.compare_files_with_kernel()
        self.assertEqual([report[name] for name in ("TOTALCPU", "TOTALMEMORY", "ISOLCPUS")], ["400", str(2 << 20), "0,1,6,7"])

    def test_2_unit_files_mean_what_systemd_takes_them_for(self):
        for text in ["AllowedCPUs=6 7", "AllowedCPUs=\nAllowedCPUs=4-5,7", "AllowedMemoryNodes=\nAllowedMemoryNodes=1",
                     "MemoryMax=37.5%", "MemoryMax=1.3G", "MemoryMax=1G 100M", "MemoryMax=infinity", "MemoryMax=",
                     "CPUQuota=255.5%", "AllowedCPUs=\nAllowedCPUs=40-50", "memorymax=1G", "MemoryMax = \\\n 1G\r"]:
            with self.subTest(text):
                self.guest.sh(f"mkdir -p $(dirname {DROP_IN}); printf '%s\\n' '[Slice]' '{text}' > {DROP_IN}; systemctl daemon-reload")
                self.compare_files_with_kernel()
        self.guest.sh(f"rm {DROP_IN}; systemctl daemon-reload")

    def test_3_the_slices_stay_and_the_host_is_sound(self):
        self.follow("Keep the slices running")
        self.guest.reboot()
        self.follow("Check the hypervisor")
        self.assertEqual(self.guest.warnings(), [])
        self.guest.sh("test -d /sys/fs/cgroup/highperf.slice; systemctl unmask systemd-machined; systemctl start systemd-machined")

    def test_4_names_map_to_systemds_folders(self):
        for name in ["cpu.slice", r"a\x2db-c.slice", "_x.slice", "cpu-x.slice", "hugetlb.slice", "tasks.slice"]:
            with self.subTest(name):
                report = self.guest.sh(f"systemctl start '{name}'; systemctl set-property --runtime '{name}' MemoryMax=64M\n"
                                       f"probe --slice '{name}'; systemctl stop '{name}'")
                self.assertEqual(Report(report)["TOTALMEMORY"], "65536")
        self.guest.sh(r"systemctl stop 'a\x2db.slice' cpu.slice")

    def test_5_a_domain_runs_on_offered_cpus_and_not_on_forbidden_ones(self):
        self.assertEqual(Report(self.guest.sh("probe")).offered(1), {4, 5})
        status, said = self.guest.start_domain("one-7", "5", 1)
        self.assertEqual(status, 0, said)
        allowed, last, cgroup = self.guest.vcpu_status("one-7")
        self.assertEqual((allowed, last), ("5", "5"))
        self.assertRegex(cgroup, r"^/machine.slice/machine-qemu\\x2d\d+\\x2done\\x2d7.scope/libvirt/vcpu0$")
        self.assertEqual(self.guest.memory_nodes("one-7"), {1})
        recording = self.guest.sh("probe record")
        self.assertNotRegex(recording, "one.x2d7|hypervisor")
        write(BUILD / "lab/systemd-libvirt.json", recording)

        status, said = self.guest.start_domain("one-8", "7", 1)
        self.assertNotEqual(status, 0)
        self.assertRegex(said, r"cannot set CPU affinity on process \d+: Invalid argument")

        status, said = self.guest.start_domain("one-9", "5-6", 1)
        self.assertEqual(status, 0, said)
        self.assertEqual(self.guest.vcpu_status("one-9")[0], "5")

        self.guest.sh("virsh destroy one-7; virsh destroy one-9; systemctl set-property machine.slice AllowedMemoryNodes=0")
        status, said = self.guest.start_domain("one-10", "3", 1)
        self.assertNotEqual(status, 0)
        self.assertIn("cannot bind memory to host NUMA nodes: Invalid argument", said)
        self.follow("Partition the hypervisor")

    def test_6_remedies_clear_their_findings(self):
        machine_slice = "systemctl set-property machine.slice"
        pool = "/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages"
        for name, mistake in {
            "slice-absent": "systemctl stop machine.slice",
            "split-core": f"{machine_slice} AllowedCPUs=2-4",
            "shared-cpus": "systemctl set-property system.slice AllowedCPUs=0-3",
            "lost-cpus": f"{machine_slice} AllowedCPUs=2-3",
            "invalid-partition": "echo root > /sys/fs/cgroup/system.slice/cpuset.cpus.partition",
            "cpus-without-memory": f"{machine_slice} AllowedMemoryNodes=0",
            "memory-without-cpus": f"{machine_slice} AllowedCPUs=4-5; systemctl set-property system.slice AllowedCPUs=0-3",
            "limit-above-memory": f"{machine_slice} MemoryMax=8G",
            "limits-overcommitted": f"{machine_slice} MemoryMax=3G",
            "slice-stopped": "systemctl stop highperf.slice",
            "hugepages-stranded": f"echo 64 > {pool}; {machine_slice} MemoryMax=64M",
            "high-below-max": f"{machine_slice} MemoryHigh=1G",
            "quota-below-cpus": f"{machine_slice} CPUQuota=150%",
        }.items():
            with self.subTest(name):
                self.guest.sh(mistake)
                # The offer allows for these two, so they have a remedy only where the kernel's figures are reported.
                options = ["--headroom 0"] if name in ("hugepages-stranded", "high-below-max") else []
                found = self.guest.warnings(*options)
                self.assertIn(name, [finding["name"] for finding in found])
                self.guest.sh("\n".join(finding["remedy"] or ":" for finding in found))
                self.assertEqual(self.guest.warnings(*options), [], found)
            self.guest.sh(f"echo 0 > {pool}")
            self.follow("Partition the hypervisor")

    def test_6_the_kernel_shows_each_fault_as_the_findings_expect(self):
        vms, spin = "/sys/fs/cgroup/machine.slice", "systemd-run -q -u spin -p Slice=-.slice taskset -c 3 sleep 600; sleep 2"
        nested = "/sys/fs/cgroup/highperf.slice"
        for name, mistake, mend in [
            ("pinned-thread", spin, "systemctl stop spin"),
            ("unbalanced-cpus", f"echo isolated > {vms}/cpuset.cpus.partition", f"echo member > {vms}/cpuset.cpus.partition"),
            ("setting-not-in-force", f"echo 1G > {vms}/memory.max", "systemctl daemon-reload"),
            ("slices-overlap", "systemctl set-property user.slice AllowedCPUs=0-1,6-7", ":"),
            ("vms-outside-slice", "mkdir -p /sys/fs/cgroup/machine/qemu-1-one-7.libvirt-qemu", "rmdir /sys/fs/cgroup/machine/*qemu /sys/fs/cgroup/machine"),
            (None, f"echo root > {nested}/cpuset.cpus.partition; echo +cpuset > {nested}/cgroup.subtree_control; mkdir {nested}/pmd\n"
                   f"echo 6-7 > {nested}/pmd/cpuset.cpus; echo isolated > {nested}/pmd/cpuset.cpus.partition; test -z $(cat {nested}/cpuset.cpus.effective)",
             f"rmdir {nested}/pmd; sleep 1; echo member > {nested}/cpuset.cpus.partition"),
        ]:
            with self.subTest(name):
                self.guest.sh(mistake)
                found = self.guest.warnings()
                self.guest.sh(mend)
                self.assertEqual({each["name"] for each in found}, {name} - {None}, found)
            self.follow("Partition the hypervisor")

    def test_7_a_daemon_in_a_unit_keeps_its_core_and_systemd_keeps_the_daemon(self):
        unit, pools = (documented_blocks("docs/exec.md", "Daemons", kind)[0] for kind in ("ini", "yaml"))
        self.guest.sh(f"mkdir -p /etc/sliceprobe; cat > /etc/sliceprobe/pools.yaml <<'END'\n{pools}END\n"
                      f"cat > /etc/systemd/system/web.service <<'END'\n{unit.replace('/usr/bin/slicectl', '/usr/local/bin/slicectl')}END\nsystemctl daemon-reload")
        for action in ("start", "restart"):
            self.guest.sh(f"systemctl {action} web", seconds=600)
            self.assertEqual(set(self.guest.sh("for pid in $(pgrep nginx); do cat /proc/$pid/cgroup; grep -h Cpus_allowed_list /proc/$pid/status; done").splitlines()),
                             {"0::/highperf.slice/web.service", "Cpus_allowed_list:\t6"})
            self.assertRegex(self.guest.sh("oracle nobody slicectl pools"), r"exclusive_web +\d+ +6 ")
        self.guest.sh("systemctl stop web; ! pgrep nginx")
        self.assertIn("No exclusive cores", self.guest.sh("slicectl pools"))
        self.assertIn("put Slice=highperf.slice in that unit", self.guest.attempt("slicectl exec --slice highperf.slice -- true")[1])

    def test_7_exec_runs_in_a_scope_that_ends_with_it(self):
        look = "cat /proc/self/cgroup; grep Cpus_allowed_list /proc/self/status; cat /sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup)/cpu.max; exit 7"
        status, said = self.guest.attempt(f"systemd-run -q --scope slicectl exec --slice highperf.slice --initial 0 --final 7 --quota 0.5 -- sh -c '{look}'")
        self.assertEqual(status, 7, said)
        self.assertRegex(said, r"(^|\n)0::/highperf.slice/slicectl-\d+-\d+.scope\nCpus_allowed_list:\t7\n50000 100000\n$")
        whole = self.guest.sh("systemd-run -q --scope slicectl exec --slice highperf.slice --initial 0 -- grep Cpus_allowed_list /proc/self/status")
        self.assertEqual(ids(whole.split()[-1]), {6, 7})
        self.guest.sh("while ls -d /sys/fs/cgroup/highperf.slice/*.scope; do sleep 1; done", seconds=60)

    def test_8_the_package_starts_a_timer_that_syncs_as_oneadmin(self):
        self.guest.sh("""useradd -d /var/lib/one oneadmin; cd /var/lib/one; touch calls
            mkdir -p remotes/im/kvm-probes.d/host/system; chown -R oneadmin .
            apt-get install -y ./sliceprobe_*.deb ./sliceprobe-tools_*.deb
            until grep -q '^oneadmin update 2 ' calls; do sleep 2; done
            mkdir -p /var/lib/prometheus/node-exporter; systemctl start sliceprobe-metrics.service
            grep -q '^sliceprobe_oom_kills_total' /var/lib/prometheus/node-exporter/sliceprobe.prom""", seconds=600)
        calls = self.guest.sh("cd /var/lib/one; systemctl stop sliceprobe-sync.timer sliceprobe-sync.service; : > calls; dpkg -r sliceprobe >/dev/null 2>&1; cat calls")
        self.assertEqual(re.findall(r"^\w+ (update|sync)", calls, re.M), ["update", "sync", "update"])
        self.assertEqual(self.guest.sh("find /var/lib/one/remotes /etc/systemd -name '*sliceprobe*'"), "")


class UdevRule(unittest.TestCase):
    def test_it_brings_added_vcpus_online(self):
        rule = "80-sliceprobe-cpu-online.rules"
        with Hypervisor() as guest:
            write(guest.files / "etc/udev/rules.d" / rule, (PROJECT / "packaging/guest" / rule).read_text())
            guest.start(["-smp", "1,maxcpus=4", "-m", "1024", "-qmp", f"unix:{guest.work}/qmp,server=on,wait=off"])
            guest.sh("udevadm control --reload")
            subprocess.run([SLICECTL, "vcpus", "--qmp", guest.work / "qmp", "--quota", "1.5"], check=True)
            online = guest.sh("for try in $(seq 60); do grep -qx 0-2 /sys/devices/system/cpu/online && break; sleep 1; done\n"
                              "cat /sys/devices/system/cpu/online")
            self.assertEqual(online, "0-2\n")
