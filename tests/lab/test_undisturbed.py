"""Dividing a host breaks nothing that runs on it or must start later. From the package, on Debian 12 and 13.
The tests of a system run in order, on one guest. The short selection has only the first, on Debian 13."""

import json
import re
import shutil
import subprocess
import tempfile
import unittest

from lab.guest import SHORT, fetched
from lab.hypervisor import Hypervisor
from lab.test_packages import make_debs
from support.project import BUILD, CACHE, figure, write

BASE = "[system.slice]\ncpus = 0-1\nmemory = 400M\n[user.slice]\nmemory = 100M\n"
STORAGE = BASE + "[storage.slice]\nmemory = 100M\nservices = ceph-osd@.service\n"
HOOK = "/etc/libvirt/hooks/qemu.d/sliceprobe"
IMAGES = "/var/lib/libvirt/images"
UNITS = {"tied.service": "[Service]\nCPUAffinity=1\nExecStart=sleep infinity\n",
         "wide.service": "[Service]\nExecStart=taskset -c 1-3 sleep infinity\n",
         "ceph-osd@.service": "[Service]\nExecStart=sleep infinity\n",
         # An anonymous mmap() of 8 hugepages, with MAP_POPULATE.
         "paged.service": "[Service]\nExecStart=perl -e 'syscall(9, 0, 16 << 20, 3, 0x48022, -1, 0); sleep'\n"}
STATE = """cd /sys/fs/cgroup; ls -d *.slice; cat system.slice/memory.max user.slice/memory.max
grep -h Cpus_allowed_list /proc/1/status /proc/self/status; find /etc/systemd /etc/sliceprobe | sort"""
DOMAIN = """<domain type='{kind}'><name>{name}</name><memory unit='MiB'>{mib}</memory>{top}
<os><type arch='x86_64' machine='pc'>hvm</type>{boot}</os><features><acpi/></features><seclabel type='none'/>
<devices><controller type='usb' model='none'/><memballoon model='none'/>{devices}</devices></domain>"""
PINNED = """<vcpu current='1'>2</vcpu>
<cputune><vcpupin vcpu='0' cpuset='2'/><vcpupin vcpu='1' cpuset='3'/><emulatorpin cpuset='2,4'/></cputune>"""
READ_MIB = 420  # More than the limit of system.slice.
READER = "#!/busybox sh\n/busybox mount -t virtiofs share /share && /busybox cat /share/big > /null; echo \"read: $?\"; /busybox sleep 9999\n"


def virtiofsd_of_debian_13():
    """It is a package of its own there."""
    program = CACHE / "lab/virtiofsd-13"
    if not program.exists():
        mirror = subprocess.run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm", "Origin: Debian"],
                                check=True, capture_output=True, text=True).stdout.split()[0]
        with tempfile.TemporaryDirectory(dir=program.parent) as work:
            subprocess.run(["mmdebstrap", "--quiet", "--variant=extract", "--include=virtiofsd", "trixie", f"{work}/root", mirror], check=True)
            shutil.move(f"{work}/root/usr/libexec/virtiofsd", program)
    return program


def add_reader(guest):
    """The kernel and the initramfs of a VM that reads one file over virtiofs."""
    tree = guest.work / "reader"
    write(tree / "init", READER, 0o755)
    (tree / "share").mkdir()
    shutil.copy(fetched("busybox") / "busybox", tree)
    write(guest.files / IMAGES[1:] / "vmlinuz", (fetched("linux-6.12") / "vmlinuz").read_bytes())
    subprocess.run(f"mknod null c 1 3; find . | cpio --quiet -o -H newc > {guest.files}{IMAGES}/initrd", shell=True, cwd=tree, check=True)


class Undisturbed:
    """Six CPUs, each a core: 0 and 1 for the system, and the others for storage and VMs."""
    maxDiff = None
    image = virtiofsd = ""
    # Any unit that starts would hide a reload that has done nothing, and apply restarts irqbalance.
    masked = ["irqbalance.service", "tuned.service", "nginx.service", "libvirt-guests.service",
              "openvswitch-switch.service", "ovsdb-server.service", "ovs-vswitchd.service", "dpdk.service", "timers.target"]

    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        cls.guest.image, cls.guest.masked = cls.image, cls.masked
        make_debs(BUILD, cls.guest.files / "root/debs")
        if SHORT:
            cls.guest.masked = [*cls.masked, "libvirtd.service", "apparmor.service"]
            cls.guest.start(["-smp", "2", "-m", "2048"])
        else:
            for name, text in UNITS.items():
                write(cls.guest.files / "root/units" / name, text)
            if cls.image == "neighbours":
                write(cls.guest.files / cls.virtiofsd[1:], virtiofsd_of_debian_13().read_bytes(), 0o755)
            add_reader(cls.guest)
            # With an emulated AMD-V, the guest has KVM.
            cls.guest.start(["-cpu", "qemu64,vendor=AuthenticAMD,+svm,+npt", "-smp", "6", "-m", "3072"])
        cls.sh("rm /usr/local/bin/probe /usr/local/bin/slicectl; dpkg -i /root/debs/sliceprobe-tools_*.deb")
        if not SHORT:
            cls.sh("systemctl restart libvirtd; rm -f /run/sliceprobe-hook-waits")
        cls.start = cls.sh(STATE)

    def setUp(self):
        if SHORT and not self._testMethodName.startswith("test_1_"):
            self.skipTest("not in the short selection")

    @classmethod
    def sh(cls, script):
        return cls.guest.sh(script, seconds=1200)

    def plan(self, layout):
        self.sh(f"cat > /etc/sliceprobe/layout.conf <<'END'\n{layout}\nEND")
        return json.loads(self.sh("slicectl plan --format json"))

    def apply(self, layout):
        """Returns what the plan has warned of."""
        plan = self.plan(layout)
        done = json.loads(self.sh("slicectl apply --format json"))
        self.assertEqual((done["state"], done["changes"]), ("applied", plan["changes"]))
        self.assert_nothing_to_change()
        return " ".join(plan["warnings"])

    def assert_nothing_to_change(self):
        for command in ("slicectl apply --dry-run", "probe record > /tmp/host.json; slicectl plan --root /tmp/host.json"):
            self.assertEqual(json.loads(self.sh(f"{command} --format json"))["changes"], [], command)

    def undo(self):
        self.sh("slicectl apply --undo; rm /etc/sliceprobe/layout.conf")

    def cpus_of(self, *tasks):
        return self.sh("\n".join(f"grep Cpus_allowed_list /proc/{task}/status | cut -f 2" for task in tasks)).split()

    def cpus_of_services(self, *units):
        return self.cpus_of(*(f"$(systemctl show -P MainPID {unit})" for unit in units))

    def finding(self, name):
        return next((each for each in self.guest.findings() if each["name"] == name), None)

    def virsh(self, verb, name, kind="qemu", mib=22, top="", boot="", devices=""):
        domain = DOMAIN.format(kind=kind, name=name, mib=mib, top=top, boot=boot, devices=devices)
        self.sh(f"cat > /tmp/domain.xml <<'END'\n{domain}\nEND\nvirsh {verb} /tmp/domain.xml")

    def test_1_the_first_apply_on_an_idle_host_and_its_undo(self):
        proposal = json.loads(self.sh("slicectl plan --format json"))
        system = proposal["slices"][0]
        self.assertFalse([change for change in proposal["changes"] if re.match("start (?!machine)", change)])
        # Where libvirt has not started it, the start of that slice would hide the fault too.
        self.sh("systemctl start machine.slice")
        start = self.sh(STATE)
        self.apply(proposal["proposed_layout"])
        self.assertEqual(self.cpus_of(1, "self"), ["0", "0"])
        self.assertEqual(int(self.sh("cat /sys/fs/cgroup/system.slice/memory.max")), system["memory_max_bytes"])
        self.assertEqual(self.guest.warnings(), [])
        self.undo()
        self.assertEqual(self.sh(STATE), start)

    def test_2_the_command_that_check_gives_for_a_reload_works(self):
        for unit, folder in (("machine.slice", "machine.slice"), ("machine-gold.slice", "machine.slice/machine-gold.slice")):
            with self.subTest(unit):
                drop_in = f"/run/systemd/system/{unit}.d"
                self.sh(f"systemctl start {unit}; mkdir {drop_in}; printf '[Slice]\\nMemoryMax=900M\\n' > {drop_in}/lab.conf")
                found = [each for each in self.guest.findings("--slice", unit) if each["name"] == "setting-not-in-force"]
                command = found[0]["choices"][0].split("run: ")[1]
                self.assertEqual(self.sh(f"{command}; cat /sys/fs/cgroup/{folder}/memory.max"), f"{900 << 20}\n")
                self.assertEqual(self.sh(f"rm -r {drop_in}; {command}; cat /sys/fs/cgroup/{folder}/memory.max"), "max\n")
        self.sh("systemctl stop machine-gold.slice")

    def test_3_pins_outlast_an_apply_a_rollback_and_an_undo(self):
        self.sh("cp /root/units/* /usr/lib/systemd/system; systemctl daemon-reload; systemctl start tied wide")
        self.assertIn("wide.service keeps only CPU 1 of 1-3", self.apply(BASE))
        self.assertEqual(self.cpus_of_services("tied", "wide") + self.cpus_of(1), ["1", "1", "0-1"])
        rival = "/etc/systemd/system/user.slice.d/zzz.conf"
        self.plan(BASE.replace("0-1", "0-2"))
        status, said = self.guest.attempt(f"printf '[Slice]\\nMemoryMax=50M\\n' > {rival}; slicectl apply; status=$?; rm {rival}; exit $status", seconds=1200)
        self.assertTrue(status == 2 and "the host is as it was" in said, said)
        self.assertEqual(self.cpus_of_services("tied", "wide") + self.cpus_of(1), ["1", "1", "0-1"])
        self.undo()
        self.assertEqual(self.cpus_of_services("tied", "wide") + self.cpus_of(1), ["1", "1-3", "0-5"])
        self.sh("systemctl stop wide")

    def test_4_a_plan_chooses_around_the_pins_of_a_stopped_domain_and_takes_none_whole(self):
        self.virsh("define", "web", top=PINNED)
        self.sh("virsh autostart web")
        for cpu, pin in ((2, "vCPU 0"), (3, "unplugged vCPU 1")):
            self.assertIn(f"web has its {pin} pinned to CPU {cpu}", " ".join(self.plan(f"{STORAGE}cpus = {cpu}")["refusals"]))
            self.assertEqual(self.guest.attempt("slicectl apply")[0], 2)
        self.assertIn("web has its emulator pinned to CPU 2,4, and keeps only CPU 2", self.apply(STORAGE + "cpus = 4"))
        self.assertIn("where a vCPU is pinned", self.finding("domain-pin-outside")["evidence"])
        self.sh("virsh start web; virsh destroy web")
        self.undo()
        self.assertNotIn("web", self.apply(STORAGE + "cores = 1"))
        self.assertEqual(self.sh("cat /sys/fs/cgroup/storage.slice/cpuset.cpus"), "5\n")
        self.sh("virsh start web; virsh undefine web")
        self.assertIn("could not be plugged in", " ".join(self.plan(STORAGE + "cpus = 3")["refusals"]))
        self.sh("virsh setvcpus web 2 --live; virsh destroy web")
        self.virsh("define", "web", top=PINNED)
        self.sh("virsh autostart web")
        self.undo()

    def test_5_a_listed_service_is_named_until_it_is_restarted(self):
        self.sh("systemctl start ceph-osd@0")
        evidence = "ceph-osd@0.service stays in system.slice, on CPU 0-1 and under a limit of 400 MiB"
        self.assertIn(evidence, self.apply(STORAGE + "cores = 1"))
        self.assertIn(evidence, " ".join(each["evidence"] for each in self.guest.warnings()))
        self.sh("systemctl restart ceph-osd@0")
        self.assertEqual((self.cpus_of_services("ceph-osd@0"), self.guest.warnings()), (["5"], []))

    def test_6_hugepages_that_a_section_does_not_list_are_named(self):
        self.sh("sysctl vm.nr_hugepages=8; systemctl start paged; until grep -q 'HugePages_Free: *0' /proc/meminfo; do sleep 1; done")
        self.assertIn("system.slice holds 16 MiB of hugepages", self.apply(STORAGE + "cores = 1"))
        line = re.search(r"'(hugepages = .*?)' under \[system.slice\]", self.finding("hugepages-unlisted")["choices"][0])[1]
        self.apply(STORAGE.replace("[user.slice]", f"{line}\n[user.slice]") + "cores = 1")
        self.assertEqual(self.guest.warnings(), [])

    def test_7_the_helpers_of_a_vm_join_it_by_the_hook_or_by_apply(self):
        def places():
            return self.sh("for pid in $(pgrep 'virtiofsd|kvm-pit'); do cut -d / -f 2 /proc/$pid/cgroup; done | sort -u").splitlines()

        self.sh(f"modprobe kvm_amd; mkdir /srv/share; mv {HOOK} /root/hook; systemctl restart libvirtd")
        self.virsh("create --paused", "one-1", "kvm", **self.sharing())
        found = {each["severity"]: each["evidence"] for each in self.guest.findings() if each["name"] == "vm-helper-outside"}
        self.assertRegex(found["note"], r"kvm-pit/\d+ of one-1 may run outside the VMs' slice, on CPU 0-1,5")
        self.assertEqual("system.slice" in places(), "is in /system.slice/libvirtd.service" in found.get("warning", ""))
        figure(f"{self.image}: libvirt has left the worker of virtiofsd in system.slice: {'system.slice' in places()}")
        self.sh(self.finding("vm-helper-outside")["remedy"])
        self.assertEqual((places(), self.cpus_of("$(pgrep kvm-pit)")), (["machine.slice"], ["2-4"]))

        self.sh(f"virsh destroy one-1; mv /root/hook {HOOK}; systemctl restart libvirtd")
        self.virsh("create --paused", "one-2", "kvm", **self.sharing())
        self.assertEqual((places(), self.cpus_of("$(pgrep kvm-pit)")), (["machine.slice"], ["2-4"]))
        self.assertIsNone(self.finding("vm-helper-outside"))
        self.assert_nothing_to_change()
        self.sh("virsh destroy one-2; while ls -d /sys/fs/cgroup/machine.slice/*.scope; do sleep 1; done")

    def sharing(self):
        return {"top": "<memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking>",
                "devices": f"""<filesystem><driver type='virtiofs'/><binary path='{self.virtiofsd}'><cache mode='always'/></binary>
                    <source dir='/srv/share'/><target dir='share'/></filesystem><serial type='file'><source path='{IMAGES}/log'/></serial>"""}

    def test_8_a_guest_that_reads_over_virtiofs_is_charged_for_its_own_memory(self):
        self.sh(f"truncate -s {READ_MIB}M /srv/share/big")
        self.virsh("create", "one-3", mib=READ_MIB + 220, **self.sharing(), boot=f"""<kernel>{IMAGES}/vmlinuz</kernel><initrd>{IMAGES}/initrd</initrd>
            <cmdline>console=ttyS0 quiet mitigations=off init_on_alloc=0 no_timer_check</cmdline>""")
        said = self.sh(f"""until grep -E 'read: |Kernel panic' {IMAGES}/log || dmesg | grep 'Killed process'; do sleep 10; done
            awk '$1 == "shmem" {{ print int($2 / 1048576) }}' /sys/fs/cgroup/system.slice/memory.stat /sys/fs/cgroup/machine.slice/memory.stat
            virsh -q destroy one-3""").split()
        self.assertEqual(said[:2], ["read:", "0"], said)
        figure(f"{self.image}: after {READ_MIB} MiB over virtiofs, system.slice has {said[2]} MiB of shared memory and machine.slice {said[3]}")
        self.assertGreater(int(said[3]), READ_MIB)

    def test_9_after_a_reboot_all_has_started_and_an_undo_gives_the_start(self):
        self.sh("mkdir -p /etc/systemd/system/lab-shell.service.wants; cd /etc/systemd/system/lab-shell.service.wants\n"
                "ln -s /usr/lib/systemd/system/tied.service; ln -s /usr/lib/systemd/system/ceph-osd@.service ceph-osd@0.service")
        self.guest.reboot()
        self.assertEqual(self.sh("systemctl show -P Result sliceprobe-layout sliceprobe-layout-late").split(), ["success"] * 2)
        self.assert_nothing_to_change()
        self.sh("for try in $(seq 100); do virsh domstate web | grep -q running && break; sleep 2; done")
        self.assertEqual((self.guest.vcpu_status("web")[0], self.cpus_of_services("tied", "ceph-osd@0")), ("2", ["1", "5"]))
        self.assertEqual(self.guest.warnings(), [])
        self.sh("systemctl stop ceph-osd@0; rm -r /etc/systemd/system/lab-shell.service.wants")
        self.undo()
        self.assertEqual((self.guest.vcpu_status("web")[0], self.cpus_of_services("tied")), ("2", ["1"]))
        self.assertEqual(self.sh(STATE), self.start)


@unittest.skipIf(SHORT, "not in the short selection")
class Debian12(Undisturbed, unittest.TestCase):
    image, virtiofsd = "hypervisor", "/usr/lib/qemu/virtiofsd"


class Debian13(Undisturbed, unittest.TestCase):
    image, virtiofsd = "neighbours", "/usr/libexec/virtiofsd"
