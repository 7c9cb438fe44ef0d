"""The installed shims beside the stock probes, merged by oned's rules."""

import platform
import shutil

from support.frontend import FrontEndCase
from support.oned import Report, ids
from support.project import XEON, write


class Shims(FrontEndCase):
    def setUp(self):
        super().setUp()
        self.install()
        self.binary = self.remotes / f"im/sliceprobe/probe-{platform.machine()}"
        write(self.settings, f"root = {self.unpacked(XEON)}\n[host half-*]\nisolate = 10-19\n")

    def assert_closed(self, cause):
        report = Report(self.section())
        self.assertEqual([report["TOTALCPU"], report["TOTALMEMORY"], report.totals()], ["0", "0", {0: 0, 1: 0}])
        self.assertRegex(report["CGROUP_STATUS"], f"^error: .*{cause}")
        self.assertNotIn("ISOLCPUS", report.attributes)
        self.assertEqual(report.hazards(), [])

    def test_ours_win(self):
        report = Report(self.section())
        self.assertEqual([report[name] for name in ("TOTALCPU", "TOTALMEMORY", "CGROUPS_VERSION")], ["3300", "302034944", "1"])
        self.assertEqual(report.offered(), ids("0-10,14-29,34-39"))
        monitor = self.section("monitor")
        self.assertEqual(int(Report(monitor)["USEDMEMORY"]) + int(Report(monitor)["FREEMEMORY"]), 302034944)
        self.assertNotIn("NODE_ID", monitor)

    def test_the_third_argument_selects_the_section(self):
        report = Report(self.section(host="half-1"))
        self.assertEqual((report.totals()[1], report.hazards()), (0, []))

    def test_bad_settings_close_the_host(self):
        write(self.settings, self.settings.read_bytes() + b'cores = a"]]>\xff\\\n')
        self.assert_closed("sliceprobe.conf:4: cores")
        self.assertEqual(Report(self.section("monitor"))["FREEMEMORY"], "0")

    def test_a_missing_binary_closes_the_host(self):
        self.binary.unlink()
        self.assert_closed("no binary for")

    def test_a_crash_or_a_broken_report_closes_the_host(self):
        for script, cause in [("echo 'TOTALCPU = \"9\"'; kill -SEGV $$", "exit 139"), ("true", "malformed"),
                              ("echo 'CGROUP_STATUS = \"a\"b\"'; echo 'MEMORY_NODE = 1,2'", "malformed")]:
            write(self.binary, f"#!/bin/sh\n{script}\n", 0o755)
            self.assert_closed(cause)

    def test_a_hang_closes_the_host(self):
        for shim in self.remotes.glob("im/kvm-probes.d/host/system/*-sliceprobe.sh"):
            write(shim, shim.read_text().replace("patience=15", "patience=1"), 0o755)
        write(self.binary, "#!/bin/sh\nexec sleep 600\n", 0o755)
        self.assert_closed("timed out")

    def test_the_pair_is_safe_when_one_fails(self):
        shutil.copy(self.binary, self.work / "probe")
        for part in ("first", "last"):
            write(self.binary, f'#!/bin/sh\ncase "$*" in *"--part {part}"*) exit 1 ;; esac\nexec {self.work}/probe "$@"\n', 0o755)
            report = Report(self.section(host="half-1"))
            report.attributes.setdefault("ISOLCPUS", "10-19,30-39")  # As oned has it from before.
            self.assertEqual(report.hazards(), [], part)
