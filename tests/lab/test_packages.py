"""Both packages and a layout, on one machine with systemd. The tests run in order, on one guest."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.guest import fetched
from lab.hypervisor import Hypervisor
from support.project import BUILD, CACHE, FIXTURES, PROJECT, write

OLDER_RELEASES = ["9cdfdc6", "085fc10"]
ONEHOST = """#!/bin/sh
echo "$(id -un) $*" >> /var/lib/one/calls
[ "$1" != list ] || cat /var/lib/one/pool.xml
[ "$1" != sync ] || [ ! -e /var/lib/one/host-is-down ]
"""
LAYOUT = "[system.slice]\ncores = 1\nmemory = 500M\n[user.slice]\nmemory = 64M\n[storage.slice]\ncores = 1\nmemory = {}\nhugepages = 4 x 2M\n"
# Everything that a layout or an installation may leave. The metrics' folder stays, since it is node_exporter's.
STATE = """cd /sys/fs/cgroup; ls -d *.slice; cat machine.slice/cpuset.cpus machine.slice/memory.max system.slice/memory.max
grep Cpus_allowed_list /proc/1/status /proc/self/status
cat /sys/devices/virtual/workqueue/cpumask /proc/irq/default_smp_affinity /proc/sys/vm/nr_hugepages
find /etc/systemd /usr/local/lib /var/lib/one/remotes -printf '%p %m\\n' | sort
ls --ignore=prometheus /var/lib; ls /var/lib/prometheus/node-exporter 2> /dev/null || :"""
UNITS = "cd /etc; ls -i sliceprobe/applied/record.json systemd/system/*.slice.d/zz-sliceprobe.conf"
ALL_UNITS = UNITS + " systemd/system/*.service.d/zz-sliceprobe.conf systemd/system/sliceprobe-layout*"


def add_front_end(files):
    """A tree, and stand-ins for OpenNebula's commands."""
    write(files / "usr/bin/onehost", ONEHOST, 0o755)
    for name, kind in (("onevm", "VM"), ("onecluster", "CLUSTER")):
        write(files / "usr/bin" / name, f"#!/bin/sh\necho '<{kind}_POOL/>'\n", 0o755)
    write(files / "var/lib/one/pool.xml", f"<HOST_POOL>{(FIXTURES / 'opennebula/xeon-4114.pending.xml').read_text()}</HOST_POOL>")
    write(files / "var/lib/one/remotes/im/kvm-probes.d/host/system/linux_host.rb", "", 0o755)


def make_debs(build, folder):
    subprocess.run(["cpack", "-G", "DEB", "-D", "CPACK_STRIP_FILES=ON", "-B", folder], cwd=build, check=True, stdout=subprocess.DEVNULL)
    shutil.rmtree(folder / "_CPack_Packages")


def debs_of(release):
    """Built once from the history, without optimisation."""
    folder = CACHE / "lab" / f"debs-{release}"
    if folder.exists():
        return folder
    source = subprocess.run(["git", "-c", "safe.directory=*", "archive", release], cwd=PROJECT, stdout=subprocess.PIPE, check=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        subprocess.run(["tar", "-x"], input=source.stdout, cwd=work, check=True)
        for words in (["-S", ".", "-B", "build", "-DCMAKE_BUILD_TYPE=Quick", "-DSLICEPROBE_ARM64_COMPILER=/absent"],
                      ["--build", "build", "--target", "shipped", "--parallel", str(os.cpu_count())]):
            subprocess.run(["cmake", *words], cwd=work, check=True, stdout=subprocess.DEVNULL)
        make_debs(Path(work) / "build", Path(work) / "debs")
        (Path(work) / "debs").rename(folder)
    return folder


class Packages(unittest.TestCase):
    """Three cores, since each one more slows the guest: one for the system, one for storage and one for VMs."""
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        # They are slow to start, and nothing here needs them.
        cls.guest.masked = [*Hypervisor.masked, "apparmor.service", "libvirt-guests.service"]
        with ThreadPoolExecutor() as pool:
            disk = pool.submit(fetched, "hypervisor")
            files = cls.guest.files
            for release in OLDER_RELEASES:
                shutil.copytree(debs_of(release), files / "root" / release)
            disk.result()
        make_debs(BUILD, files / "root/new")
        add_front_end(files)
        cls.guest.start(["-smp", "3", "-m", "1536"])
        cls.sh("""rm /usr/local/bin/probe /usr/local/bin/slicectl
            useradd -d /var/lib/one oneadmin; touch /var/lib/one/calls; chown -R oneadmin /var/lib/one
            systemctl set-property machine.slice AllowedCPUs=1-2 MemoryMax=1G""")
        cls.start = cls.sh(STATE)

    @classmethod
    def sh(cls, script):
        return cls.guest.sh(script, seconds=900)

    def lay_out(self, storage):
        self.sh(f"cat > /etc/sliceprobe/layout.conf <<'END'\n{LAYOUT.format(storage)}END")

    def timer_runs(self):
        self.sh("systemctl is-active sliceprobe-sync.timer; systemctl is-enabled sliceprobe-sync.timer")
        return re.search(r"path=(\S+)", self.sh("systemctl show -P ExecStart sliceprobe-sync.service"))[1]

    def assert_divided(self, storage_mib):
        said = self.sh("""cd /sys/fs/cgroup; grep Cpus_allowed_list /proc/1/status | cut -f 2
            cat storage.slice/cpuset.cpus.effective machine.slice/cpuset.cpus.effective storage.slice/memory.max
            cat /proc/sys/vm/nr_hugepages /sys/devices/virtual/workqueue/cpumask""").split()
        self.assertEqual(said, ["0", "1", "2", str(storage_mib << 20), "4", "1"])

    def test_1_an_upgrade_keeps_the_layout_and_the_choice_of_hosts(self):
        for release in OLDER_RELEASES:
            with self.subTest(release):
                self.upgrade_from(release)

    def upgrade_from(self, release):
        self.sh(f"dpkg -i /root/{release}/*.deb; /usr/lib/sliceprobe/packaging/install --only 'xeon*'; mkdir -p /etc/sliceprobe")
        self.lay_out("64M")
        units = self.sh(f"slicectl apply > /dev/null; {UNITS}")
        self.assertIn("Installed for xeon*", self.sh("dpkg -i /root/new/*.deb"))
        self.assertEqual(self.sh(f"slicectl apply --boot > /dev/null; {UNITS}"), units)
        self.assert_divided(64)
        self.sh("slicectl apply --undo; rm /etc/sliceprobe/layout.conf; dpkg -r sliceprobe sliceprobe-tools")
        # The settings of an older release are not this one's, so they count as edited, and stay.
        self.sh("rm -rf /var/lib/one/remotes/etc")
        self.assertEqual(self.sh(STATE), self.start)

    def test_2_the_package_takes_the_timer_over_from_a_copy_of_its_files(self):
        self.sh("dpkg-deb -x /root/new/sliceprobe_*.deb /opt; /opt/usr/lib/sliceprobe/packaging/install")
        self.assertEqual(self.timer_runs(), "/usr/local/lib/sliceprobe/slicectl")
        self.sh("dpkg -i /root/new/*.deb; test ! -e /usr/local/lib/sliceprobe")
        self.assertEqual(self.timer_runs(), "/usr/lib/sliceprobe/bin/slicectl")
        self.sh(": > /var/lib/one/calls; until grep -q '^oneadmin list' /var/lib/one/calls; do sleep 1; done")

    def test_3_the_metrics_are_written_without_root(self):
        self.assertEqual(self.sh("""systemctl start sliceprobe-metrics sliceprobe-fleet-metrics; cd /var/lib/prometheus/node-exporter
            grep -q ^sliceprobe_oom_kills_total sliceprobe.prom; grep -q ^sliceprobe_fleet_hosts sliceprobe-fleet.prom
            stat -c '%n %a' *; cut -d ' ' -f 1 /var/lib/one/calls | sort -u""").splitlines(),
                         ["sliceprobe-fleet.prom 644", "sliceprobe.prom 644", "oneadmin"])

    def test_4_apply_does_what_the_plan_listed(self):
        self.lay_out("96M")
        plan, done = (json.loads(self.sh(f"{command} --format json")) for command in ("oracle nobody slicectl plan", "slicectl apply"))
        self.assertEqual((done["state"], done["changes"]), ("applied", plan["changes"]))
        self.assert_divided(96)
        self.assertEqual([each for each in self.guest.warnings() if each["name"] not in " ".join(plan["warnings"])], [])
        self.assertFalse(json.loads(self.sh("slicectl apply --format json"))["changed"])

    def test_5_an_uninstall_that_cannot_reach_a_host_leaves_the_timer_running(self):
        status, said = self.guest.attempt("touch /var/lib/one/host-is-down; dpkg -r sliceprobe", seconds=900)
        self.assertTrue(status != 0 and "still have the probe" in said, said)
        self.assertEqual(self.timer_runs(), "/usr/lib/sliceprobe/bin/slicectl")

    def test_6_the_layout_outlasts_both_packages_and_a_reboot_rewrites_nothing(self):
        self.sh("dpkg -r sliceprobe-tools; rm /var/lib/one/host-is-down; : > /var/lib/one/calls; dpkg -r sliceprobe")
        self.assertIn("oneadmin sync --force\n", self.sh("cat /var/lib/one/calls"))
        units = self.sh(ALL_UNITS)
        self.guest.reboot()
        self.assertEqual(self.sh("systemctl show -P Result sliceprobe-layout sliceprobe-layout-late").split(), ["success"] * 2)
        self.assert_divided(96)
        self.assertEqual(self.sh(ALL_UNITS), units)

    def test_7_an_undo_gives_the_host_of_the_start(self):
        self.sh("dpkg -i /root/new/sliceprobe-tools_*.deb; test ! -e /usr/local/lib/sliceprobe")
        self.assertEqual(json.loads(self.sh("slicectl plan --format json"))["changes"], [])
        self.sh("slicectl apply --undo; rm /etc/sliceprobe/layout.conf; dpkg -r sliceprobe-tools; test ! -e /etc/sliceprobe")
        self.assertEqual(self.sh(STATE), self.start)
