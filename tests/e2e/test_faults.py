"""The static probe under failing system calls, outsized input and a memory cap."""

import json
import re
import resource
from collections import Counter

from support.oned import Report
from support.project import BUILD, PROBE, SLICE, SLICECTL, XEON, Case, recorded, run, tool, write


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (128 << 20, 128 << 20))


def within(*words, **options):
    return run(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20)), **options)


class Faults(Case):
    def under_each_fault(self, probe):
        """Yields the sound report, the run with one call failing, and which call that was."""
        log = self.work / "log"
        sound = self.output(tool("strace"), "-o", log, *probe)
        calls = re.findall(r"^(\w+)\(", log.read_text(), re.M)
        for call in ("openat", "read", "newfstatat", "getdents64"):
            for number in range(1, calls.count(call) + 1):
                error = ["EIO", "EACCES", "ENOMEM", "EMFILE", "ENOTDIR", "ENODEV", "EINTR"][number % 7]
                result = run("strace", "-o", log, "-e", f"trace={call}", "-e", f"inject={call}:error={error}:when={number}", *probe)
                yield sound, result, f"{probe} {call} {number} {error}"

    def test_no_failed_call_changes_the_report(self):
        for name in ("v2-nested", "v1-four-slices", "v2-hugetlb-limit", "systemd-before-first-vm"):
            refusals = 0
            for sound, result, fault in self.under_each_fault([PROBE, "--root", self.unpacked(recorded(name))]):
                if "applied/record.json" not in result.stdout:  # That is a warning.
                    self.assertIn((result.returncode, result.stdout), [(2, ""), (0, sound)], fault)
                refusals += result.returncode == 2
            self.assertGreater(refusals, 50)

    def test_no_failed_call_raises_the_offer(self):
        lowered = 0
        for sound, result, fault in self.under_each_fault([PROBE, "--offer", "--root", self.unpacked(recorded("systemd-libvirt"))]):
            if (result.returncode, result.stdout) != (2, ""):
                before, after = ([int(each["TOTALMEMORY"]), *each.totals().values()] for each in map(Report, (sound, result.stdout)))
                self.assertTrue(all(new <= old for old, new in zip(before, after)), f"{fault}: {before} {after}")
                lowered += after != before
        self.assertGreater(lowered, 0)

    def test_it_only_reads(self):
        self.output(tool("strace"), "-o", self.work / "log", "-e", "trace=%file,%network", PROBE, "--slice", "/")
        log = (self.work / "log").read_text()
        self.assertLessEqual(set(re.findall(r"^(\w+)\(", log, re.M)), {"execve", "openat", "newfstatat", "readlink", "readlinkat"})
        self.assertNotRegex(log, "O_WRONLY|O_RDWR|O_CREAT")

    def opened_twice(self, *words):
        """The paths that a command opens more than once, on a host with hugepages in use and ten VMs."""
        root, log = self.work / "host", self.work / "log"
        self.output(BUILD / "bin/generate", root, "2", "8", "10")
        self.assertLess(run(tool("strace"), "-o", log, "-e", "trace=openat", PROBE, *words, "--root", root).returncode, 2)
        opens = Counter(re.findall(r'^openat\(\d+, "(.*)"', log.read_text(), re.M))
        self.assertIn("proc/10000/cmdline", opens)
        return {path: count for path, count in opens.items() if count > 1}

    def test_record_opens_each_path_once_and_then_looks_whether_the_slice_has_changed(self):
        limits = ["memory.max", "memory.high", "cpu.max", *(f"hugetlb.{size}{kind}.max" for size in ("2MB", "1GB") for kind in ("", ".rsvd"))]
        again = ["online", *(f"{group}/{name}" for group in ("sys/fs/cgroup", SLICE[1:]) for name in limits),
                 *(f"{SLICE[1:]}/cpuset.{name}.effective" for name in ("cpus", "mems"))]
        twice = self.opened_twice("record")
        # Each of systemd's folders of units is listed once for its files, and once for its drop-in folders.
        again += [path for path in twice if re.fullmatch(r"[a-z/]+/systemd/(system|generator|transient)[a-z.]*", path)]
        self.assertEqual(twice, dict.fromkeys(again, 2))

    def test_no_command_opens_a_file_of_a_vm_twice(self):
        for words in (["report"], ["--section", "monitor"], ["--offer"], ["check"], ["explain"], ["vms"]):
            self.assertEqual([path for path in self.opened_twice(*words) if re.search(r"\.scope/|^proc/\d", path)], [], words)

    def test_it_is_a_static_pie(self):
        self.assertIn("static-pie linked", self.output(tool("file"), PROBE))

    def test_bad_kernel_files_name_the_path_and_the_value(self):
        for path, text in [(f"{SLICE}/cpuset.cpus.effective", "0-4000000000"), (f"{SLICE}/cpuset.cpus.effective", "7-2"),
                           (f"{SLICE}/memory.max", "18446744073709551616"), (f"{SLICE}/memory.max", ""),
                           (f"{SLICE}/cpu.max", "5000 0"), ("/sys/devices/system/cpu/online", "")]:
            root = self.unpacked(recorded("v2-four-slices"))
            write(root / path[1:], text)
            self.refused([PROBE, "--root", root], f"{root}{path}", f"'{text}'", preexec_fn=capped)

    def test_a_200_mb_meminfo_is_refused(self):
        root = self.unpacked(recorded("v2-four-slices"))
        with open(root / "proc/meminfo", "a") as meminfo:
            meminfo.truncate(200_000_000)
        self.refused([PROBE, "--root", root], "/proc/meminfo", "too large", preexec_fn=capped)

    def test_a_mount_table_of_50000_lines_works(self):
        root = self.unpacked(recorded("v2-four-slices"))
        table = root / "proc/self/mountinfo"
        write(table, "".join(f"{n} 1 0:{n} / /run/containers/{n:064}/rootfs rw - overlay overlay rw,lowerdir={'l' * 300}\n"
                             for n in range(50000)) + table.read_text())
        self.assertEqual(Report(self.output(PROBE, "--root", root, preexec_fn=capped))["TOTALMEMORY"], str(512 * 1024))

    def test_a_large_real_host_is_checked_and_planned_under_256_mib(self):
        root = self.work / "host"
        self.output(BUILD / "bin/generate", root, "8", "48")
        cpus = (root / SLICE[1:] / "cpuset.cpus.effective").read_text()
        with open(root / "proc/interrupts", "w") as table:
            table.writelines(f"{irq:5}: {'         0 ' * 767}{irq:10}  IR-PCI-MSI {irq}-edge      eth{irq}\n" for irq in range(1, 8001))
        write(root / "proc/irq/8000/effective_affinity_list", "5\n")
        # Links stand in for 32,000 folders, which would take long to make.
        vcpu = write(self.work / "vcpu/cpuset.cpus", cpus).parent
        vm = write(self.work / "vm/memory.current", "0\n").parent
        (vm / "libvirt").mkdir()
        for index in range(32):
            (vm / f"libvirt/vcpu{index}").symlink_to(vcpu)
        for number in range(1000):
            (root / SLICE[1:] / f"machine-qemu\\x2d{number}\\x2done\\x2d{number}.scope").symlink_to(vm)
        self.assertEqual(within(PROBE, "vms", "--root", root).stdout.count(f"on CPU {cpus.strip()},"), 32000)
        self.assertIn("eth8000 (IRQ 8000) on CPU 5", within(PROBE, "check", "--root", root).stdout)
        self.assertIn("would then be offered", within(SLICECTL, "plan", "--root", root).stdout)

    def test_input_inside_the_limits_works_under_256_mib(self):
        recording = json.loads(XEON.read_text())
        for name, bulk in {"files": {**recording["files"], **{f"/{n:x}": "" for n in range(2_400_000)}},
                           "folders": [f"/{n:x}" for n in range(3_000_000)], "unknown": [[]] * 10_000_000}.items():
            path = write(self.work / "large.json", json.dumps({**recording, name: bulk}, separators=(",", ":")))
            self.assertEqual(Report(within(PROBE, "--root", path).stdout)["TOTALCPU"], "3300", name)
        settings = write(self.work / "conf", "[host k*]\nisolate=0-65535\n" * 40_000)
        self.assertEqual(Report(within(PROBE, "--root", XEON, "--config", settings, "--host", "kvm1").stdout).offered(), set())
        layout = write(self.work / "layout", "".join(f"[s{n}.slice]\ncpus=0-65535\n" for n in range(200)))
        self.assertIn("is not online", within(SLICECTL, "plan", "--root", XEON, "--layout", layout).stderr)
        pools = write(self.work / "pools", "pools: {a: {cpus: '1'}}\nother:\n" + "- a\n" * 99_000)
        self.assertEqual(within(SLICECTL, "pools", "--root", XEON, "--pools", pools).returncode, 0)
        self.assertEqual(within(PROBE, "admit", "--root", XEON, input="<domain><memory>1</memory>" + "<a/>" * 1_000_000 + "</domain>").returncode, 0)
