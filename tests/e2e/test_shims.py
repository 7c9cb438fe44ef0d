"""The installed shims beside the stock probes, merged by oned's rules."""

import platform
import re
import shutil
import time

from support.frontend import UNPRIVILEGED, FrontEndCase, reported, with_usage
from support.oned import Report, ids
from support.project import XEON, write


class Shims(FrontEndCase):
    def setUp(self):
        super().setUp()
        self.install()
        self.binary = self.remotes / f"im/sliceprobe/probe-{platform.machine()}"
        self.root = self.unpacked(XEON)
        self.system = self.remotes / "im/kvm-probes.d/host/system"
        write(self.settings, f"root = {self.root}\n[host half-*]\nisolate = 10-19\n")

    def assert_closed(self, cause, host="kvm1"):
        report = Report(self.section(host=host))
        self.assertEqual([report["TOTALCPU"], report["TOTALMEMORY"], report.totals()], ["0", "0", {0: 0, 1: 0}])
        self.assertRegex(report["CGROUP_STATUS"], f"^error: .*{cause}")
        self.assertNotIn("ISOLCPUS", report.attributes)
        self.assertEqual(report.hazards(), [])

    def test_ours_win(self):
        report = Report(self.section())
        self.assertEqual([report[name] for name in ("TOTALCPU", "TOTALMEMORY", "CGROUPS_VERSION")], ["3300", str(273 << 20), "1"])  # 288 GiB less 1% and 12 GiB for QEMU
        self.assertEqual(report.offered(), ids("0-10,14-29,34-39"))
        monitor = self.section("monitor")
        self.assertEqual([Report(monitor)[name] for name in ("USEDMEMORY", "FREEMEMORY")], ["260807132", str((273 << 20) - 260807132)])
        self.assertNotIn("NODE_ID", monitor)

    def test_the_third_argument_selects_the_section(self):
        report = Report(self.section(host="half-1"))
        self.assertEqual((report.totals()[1], report.hazards()), (0, []))

    def test_ours_win_in_the_other_order_too(self):
        write(self.system / "name.sh", "#!/bin/sh\necho 'HOSTNAME = \"kvm1\"'\n", 0o755)
        report = Report(self.section(env={"ORDER": "-r"}))
        self.assertEqual((report["TOTALCPU"], report["HOSTNAME"], report.hazards()), ("3300", "kvm1", []))
        self.assertLess(abs(int(report["SLICEPROBE_TIME"]) - time.time()), 600)

    def test_a_stock_probes_failure_reaches_the_runner(self):
        write(self.system / "linux_host.rb", "#!/bin/sh\nexit 3\n")
        self.section(status=1)

    def test_a_host_heals_when_an_upgrade_brings_the_stock_modes_back(self):
        for order in ("", "-r"):
            for probe in self.system.glob("*.rb"):
                probe.chmod(0o755)
            first = Report(self.section(host="half-1", env={"ORDER": order}))
            self.assertIn("stock-probe-active", first["CGROUP_STATUS"])
            self.assertEqual(first.totals()[1], 0)
            self.assertEqual(Report(self.section(env={"ORDER": order}))["TOTALCPU"], "3300")

    def test_no_setting_spoils_the_report(self):
        write(self.settings, f"root = {self.root}\ncores = filter\nformat = json\npart = last\nsection = monitor\n")
        self.assertEqual(len(Report(self.section()).cores), 20)

    def test_containers_have_the_root_for_their_slice(self):
        self.hand_over()
        said = self.output(self.remotes / "im/lxc-probes.d/host/system/00-sliceprobe.sh", "lxc", "7", "kvm1", env=self.live, **UNPRIVILEGED)
        self.assertEqual(Report(said)["CGROUP_SLICE"], "/")

    def test_a_bad_line_closes_the_hosts_of_its_section(self):
        write(self.settings, self.settings.read_bytes() + b'cores = a"]]>\xff\\\n[host gpu-{1..8}]\n')
        self.assert_closed("sliceprobe.conf:4: cores", "half-1")
        self.assertEqual(Report(self.section("monitor", "half-1"))["FREEMEMORY"], "0")
        self.assert_closed("braces", "gpu-7")
        self.assertEqual(Report(self.section())["TOTALCPU"], "3300")

    def test_it_works_with_an_empty_path(self):
        self.hand_over()
        said = self.output(self.system / "00-sliceprobe.sh", "kvm", "7", "kvm1", env={**self.live, "PATH": ""}, **UNPRIVILEGED)
        self.assertEqual(Report(said)["TOTALCPU"], "3300")

    def test_the_watcher_is_silent_and_reports_only_a_change(self):
        sent = self.work / "sent"
        write(self.work / "path/ruby", f'#!/bin/sh\necho "$5" >> {sent}\n', 0o755)

        def watch():
            self.output(self.binary, "shim", "status", self.remotes, "kvm", "15", "", "kvm", "7", "kvm1", env=self.live, **UNPRIVILEGED)

        self.section()
        watch()
        self.assertFalse(sent.exists())
        write(self.root / "sys/fs/cgroup/cpuset/machine.slice/cpuset.effective_cpus", "0-9\n")
        watch()
        watch()
        self.assertEqual(sent.read_text(), "kvm1\n")
        write(self.binary, "#!/bin/sh\necho noise; exit 1\n", 0o755)
        self.assertEqual(self.section("status"), "")

    def confirm(self, report, change=lambda document: document, **options):
        """The host's next report, once sync has seen this one in oned."""
        self.local_ssh()
        self.hosts(change(reported(report, **options)))
        self.as_owner("sync")
        return Report(self.section())

    def confirmed_report(self):
        return self.confirm(Report(self.section()))

    def watcher_sends(self):
        sent = self.work / "sent"
        write(self.work / "path/ruby", f"#!/bin/sh\ntouch {sent}\n", 0o755)
        sent.unlink(missing_ok=True)
        self.output(self.binary, "shim", "status", self.remotes, "kvm", "15", "", "kvm", "7", "kvm1", env=self.live, **UNPRIVILEGED)
        return sent.exists()

    def test_the_watcher_is_not_stirred_by_a_finding_that_only_a_report_has(self):
        write(self.root / "etc/sliceprobe/sliceprobe.conf", "isolate = 5\n")
        write(self.root / "sys/fs/cgroup/memory/machine.slice/memory.limit_in_bytes", f"{318 << 30}\n")
        report = self.confirmed_report()
        self.assertIn("setting-without-effect", report["CGROUP_STATUS"])
        self.assertIn("limits-overcommitted", report["CGROUP_HARM"])
        self.assertFalse(self.watcher_sends())

    def test_the_watcher_reports_the_end_of_a_harm_that_changes_no_figure(self):
        write(self.root / "proc/vmstat", "oom_kill 1\n")
        self.assertIn("oom-kills", self.confirmed_report()["CGROUP_HARM"])
        self.assertFalse(self.watcher_sends())
        write(self.settings, self.settings.read_text() + "[host kvm1]\nignore = oom-kills\n")
        self.assertTrue(self.watcher_sends())

    def shrink(self):
        write(self.root / "sys/fs/cgroup/cpuset/machine.slice/cpuset.effective_cpus", "0-4,6-10,14-24,26-29,34-39\n")
        return Report(self.section())

    def test_a_shrink_closes_every_node_until_oned_has_reserved_what_the_slice_lost(self):
        write(self.settings, f"root = {self.root}\nheadroom = 0\n")
        before, shrunk = self.confirmed_report(), self.shrink()
        self.assertEqual((shrunk.totals(), shrunk["TOTALMEMORY"]), ({0: 0, 1: 0}, before["TOTALMEMORY"]))
        self.assertEqual((ids(shrunk["SLICEPROBE_ISOLCPUS"]), "node-held" in shrunk["CGROUP_STATUS"]), (ids("5,11-13,25,30-33"), True))
        self.assertEqual(shrunk["CGROUP_NODE_ROOM"], before["CGROUP_NODE_ROOM"])
        self.assertEqual(self.confirm(shrunk, state="occupied").totals(), {0: 0, 1: 0})
        self.assertTrue(all(self.confirm(shrunk).totals().values()))

    def test_both_names_of_the_hold_can_be_ignored(self):
        self.confirmed_report()
        for name in ("pins-held", "node-held"):
            write(self.settings, f"root = {self.root}\nignore = {name}\n")
            self.assertNotIn("held", self.shrink()["CGROUP_STATUS"])

    def test_what_oned_has_booked_reaches_the_report_and_outlasts_a_damaged_confirmation(self):
        def booked(document):
            return with_usage(re.sub(r"(?s)(<SIZE>\D*2048\D.*?<USAGE>).*?(</USAGE>)", r"\g<1>300\2", document, count=1), 1, -4096)
        report = self.confirm(self.confirmed_report(), booked)
        self.assertEqual((report.pools[0, 2048]["PAGES"], report.totals()[1], report.hazards()), ("300", -4096, []))
        self.assertIn("pages-short: VMs hold 300 pages of 2 MiB on node 0, which has 283", report["CGROUP_STATUS"])
        write(self.remotes / "im/sliceprobe/confirmed/7.json", "")
        report = Report(self.section())
        self.assertEqual((report.pools[0, 2048]["PAGES"], report.totals()), ("300", {0: 0, 1: -4096}))

    def test_a_token_that_cannot_be_deleted_closes_the_host_and_leaves_isolcpus_alone(self):
        self.confirmed_report()
        state = self.work / "state/sliceprobe"
        state.chmod(0o500)
        self.addCleanup(state.chmod, 0o700)
        self.assertTrue(all(Report(self.section()).totals().values()))
        self.shrink()
        self.assert_closed("token.json")

    def test_a_host_without_a_home_says_why_it_stays_closed(self):
        self.confirmed_report()
        report = Report(self.section(env={"XDG_STATE_HOME": "/proc/none"}))
        self.assertEqual((report.totals(), "state-unwritable" in report["CGROUP_STATUS"]), ({0: 0, 1: 0}, True))

    def test_a_tree_without_its_settings_offers_nothing(self):
        self.settings.unlink()
        report = Report(self.section())
        self.assertEqual((report["TOTALMEMORY"], "ISOLCPUS" in report.attributes), ("0", False))

    def test_a_shape_is_repeated_until_oned_is_known_to_have_it_and_then_all_is_quiet(self):
        self.confirmed_report()
        shrunk = self.shrink()
        time.sleep(3)
        self.assertEqual([self.watcher_sends(), self.watcher_sends()], [True, False])
        opened = self.confirm(shrunk)
        time.sleep(3)
        self.assertFalse(self.watcher_sends())
        # sync delivers a confirmation again when oned lacks the report that answers it.
        self.as_owner("sync")
        self.assertEqual([self.watcher_sends(), self.watcher_sends()], [True, False])
        write(self.work / "calls", "")
        for vms in range(13):
            listed = "".join(f"<ID>{number}</ID>" for number in range(vms))
            self.confirm(opened, lambda document: re.sub(r"<VMS/>|(?s:<VMS>.*</VMS>)", f"<VMS>{listed}</VMS>", re.sub(
                r"<MEM_USAGE>.*?</MEM_USAGE>", f"<MEM_USAGE>{vms << 22}</MEM_USAGE>", document)))
        self.assertNotIn("ssh kvm1", self.calls())

    def test_a_host_that_a_stall_has_closed_opens_at_the_watchers_next_turn(self):
        self.confirmed_report()
        self.assertFalse(self.watcher_sends())
        self.binary.rename(self.work / "probe")
        write(self.binary, "#!/bin/sh\nexit 124\n", 0o755)
        self.assert_closed("timed out")
        (self.work / "probe").replace(self.binary)
        self.assertTrue(self.watcher_sends())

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
        self.assertEqual(Report(self.section())["TOTALCPU"], "3300")
        write(self.binary, "#!/bin/sh\nexec sleep 600\n", 0o755)
        self.assert_closed("timed out")

    def test_a_passing_failure_is_tried_once_more(self):
        shutil.copy(self.binary, self.work / "probe")
        write(self.binary, f'#!/bin/sh\nmkdir {self.work}/failed 2>/dev/null && exit 2\nexec {self.work}/probe "$@"\n', 0o755)
        self.assertEqual(Report(self.section())["TOTALCPU"], "3300")

    def test_a_shim_that_is_removed_while_it_runs_reports_nothing(self):
        write(self.binary, f"#!/bin/sh\nrm -f {self.system}/00-sliceprobe.sh; exit 2\n", 0o755)
        self.assertEqual(self.section(), "")
