"""packaging/install, from a built checkout."""

import os
import re
import shutil
import unittest
from pathlib import Path

from support.frontend import STOCK, UNPRIVILEGED, FrontEndCase, document, xeon
from support.oned import Report, ids
from support.project import PROBE, SLICECTL, XEON, run, snapshot, tool, write


class Install(FrontEndCase):
    def tree(self):
        return snapshot(self.remotes)

    def test_it_adds_to_the_folders_there_are_and_removes_all_of_it(self):
        before = self.tree()
        self.install()
        once = self.tree()
        self.assertEqual({name: once[name][1] for name in before}, {name: text for name, (_, text) in before.items()})
        self.assertEqual(sorted(name.split("/")[1] for name in once if name.endswith("-sliceprobe.sh")),
                         ["kvm-probes.d"] * 3 + ["lxc-probes.d"] * 3)
        self.assertRegex(self.settings.read_text(), r"(?m)^# headroom = auto$")
        self.install()
        self.assertTrue(self.tree() == once)
        self.install("--uninstall")
        self.assertEqual(self.tree(), before)

    def test_it_keeps_the_administrators_settings(self):
        write(self.settings, "slice = vm.slice\n")
        self.install()
        self.install("--uninstall")
        self.assertEqual(self.settings.read_text(), "slice = vm.slice\n")

    def test_a_hand_kept_list_is_carried_once(self):
        self.hosts(document("xeon-4114.stock").replace("<TEMPLATE>", "<TEMPLATE><ISOLCPUS>2,22</ISOLCPUS>"),
                   document("epyc-7251.fresh"))
        self.install()
        self.install()
        self.assertEqual(self.settings.read_text().count("\n[host "), 1)
        report = Report(self.output(PROBE, "--config", self.settings, "--root", XEON, "--host", "xeon-4114-stock"))
        self.assertEqual(ids(report["ISOLCPUS"]), ids("2,22,11-13,30-33"))

    def test_given_settings_replace_the_file_unless_a_hand_kept_list_would_be_lost(self):
        self.hosts(xeon("stock", 1, name="kvm1", ISOLCPUS="2,22"))
        before, given = self.tree(), write(self.work / "given.conf", "headroom = 4G\n")
        lacking = self.install("--settings", given, status=2)
        self.assertEqual(self.tree(), before)
        write(given, given.read_text() + lacking)
        self.install("--settings", given)
        self.assertEqual(self.settings.read_text(), given.read_text())
        self.assertNotIn("would", self.install("--settings", given, "--dry-run"))

    def test_a_refresh_installs_nowhere_anew(self):
        before = self.tree()
        for options in (["--refresh"], [], ["--uninstall"], ["--refresh"]):
            self.install(*options)
        self.assertEqual(self.tree(), before)

    def test_a_replaced_tree_gets_its_settings_and_its_canary_back(self):
        shutil.copytree(self.remotes, self.work / "stock")
        self.hosts(xeon("applied", 1, name="kvm1"))
        self.install("--only", "kvm1")
        write(self.settings, "isolate = 3\n")
        self.as_owner("sync")
        for options in (["--refresh"], []):
            shutil.rmtree(self.remotes)
            shutil.copytree(self.work / "stock", self.remotes)
            self.install(*options)
            self.assertEqual((self.settings.read_text(), (self.remotes / "im/sliceprobe/hosts").read_text()), ("isolate = 3\n", "kvm1\n"))

    def test_the_timer_restores_settings_that_onecfg_took_but_not_those_that_were_put_back_by_hand(self):
        self.install()
        for after_a_backup, old, result in ((False, None, "new"), (False, "old", "old"), (True, "old", "new")):
            write(self.settings, "# new\n")
            self.as_owner("sync")
            if after_a_backup:
                (self.work / "backups/config/today").mkdir(parents=True)
            self.settings.unlink()
            if old:
                os.utime(write(self.settings, "# old\n"), (1e9, 1e9))
            self.as_owner("sync")
            self.assertEqual(self.settings.read_text(), f"# {result}\n")

    def test_nothing_is_installed_while_oned_does_not_answer(self):
        before = self.tree()
        (self.work / "pool.xml").unlink()
        self.install(status=2)
        self.assertEqual(self.tree(), before)

    def test_reservations_are_released_before_the_hosts_lose_the_probe(self):
        self.hosts(document("xeon-4114.applied"), document("epyc-7251.stock"))
        self.install()
        self.install("--uninstall")
        erasure = 'update 2 ISOLCPUS = "" CGROUP_ALLOWED = [] CGROUP_IGNORED = [] CGROUP_MEMS = [] CGROUP_SLICE = []'
        self.assertEqual(self.calls(), ['update 2 ISOLCPUS = "" CGROUP_SLICE = ""', "sync with 0 shims", erasure])

    def test_nothing_is_removed_if_a_release_fails(self):
        self.hosts(document("xeon-4114.applied"))
        self.install()
        installed = self.tree()
        write(self.work / "fails-2", "")
        self.install("--uninstall", status=2)
        self.assertTrue(self.tree() == installed)

    def test_a_dry_run_lists_every_change_and_makes_none(self):
        before = self.tree()
        said = self.install("--dry-run")
        self.assertEqual(self.tree(), before)
        self.install()
        changed = [name for name, entry in self.tree().items() if before.get(name) != entry and name != "im/sliceprobe/journal.json"]
        self.assertEqual([name for name in changed if str(self.remotes / name) not in said], [])
        self.assertIn(f"would write {self.remotes}.sliceprobe-settings", said)

    def test_bad_settings_stop_it_before_any_change(self):
        write(self.settings, "[host a]\nisolat = 3\n")
        before = self.tree()
        self.hand_over()
        self.refused([self.installer(), "--remotes", self.remotes], "sliceprobe.conf:2: isolat", env=self.live)
        self.assertEqual(self.tree(), before)

    def test_without_onehost_it_is_refused(self):
        self.install("--offline")
        installed = self.tree()
        (self.work / "path/onehost").unlink()
        for options in ([], ["--uninstall"], ["--dry-run"]):
            self.refused([self.installer(), "--remotes", self.remotes, *options], "onehost is not on the PATH", "--offline",
                         env={"PATH": os.defpath}, **UNPRIVILEGED)
        self.assertTrue(self.tree() == installed)

    def during_sync(self, command):
        onehost = self.work / "path/onehost"
        write(onehost, onehost.read_text().replace("sync) ", f"sync) {command}; "), 0o755)

    def test_a_failed_sync_of_the_hosts_is_no_success_and_the_next_run_finishes(self):
        before = self.tree()
        self.hosts(xeon("applied", 1, name="kvm1"), xeon("stock", 2, name="kvm2"))
        self.install()
        self.during_sync('[ ! -e down ] || { echo "Failed to update kvm1" >&2; exit 255; }')
        for options in (["--only", "kvm2"], ["--uninstall"]):
            down = write(self.work / "down", "")
            self.assertNotRegex(self.install(*options, status=2), "Removed|Installed")
            down.unlink()
            write(self.work / "calls", "")
            self.install(*options)
            self.assertIn("sync", [call.split()[0] for call in self.calls()])
        self.assertEqual(self.tree(), before)

    def test_a_host_that_was_released_and_not_synced_loses_the_probe_at_the_next_run(self):
        self.hosts(xeon("applied", 1, name="kvm1", CGROUP_SLICE=""), xeon("stock", 2, name="kvm2"))
        self.install()
        old_note = write(self.remotes / "im/sliceprobe/leaving", "1\n")  # Release 1.2 kept such hosts there.
        self.install("--only", "kvm2")
        self.assertEqual([call.split()[0] for call in self.calls()], ["sync", "update"])
        self.assertEqual(("CGROUP_SLICE = []" in self.calls()[1], old_note.exists()), (True, False))
        self.hosts(xeon("stock", 1, name="kvm1"), xeon("stock", 2, name="kvm2"))
        self.install()
        self.assertEqual(len(self.calls()), 2)

    def test_the_timer_can_run_while_the_hosts_are_synced(self):
        self.install()
        self.during_sync("checkout/build/bin/slicectl sync --remotes remotes --timeout 2 || exit")
        self.assertIn("Removed.", self.install("--uninstall"))

    def test_no_file_appears_in_the_tree_and_then_vanishes(self):
        program = self.installer().parents[1] / "build/bin/slicectl"
        self.hand_over()
        self.output(tool("strace"), "-o", self.work / "trace", "-e", "trace=?rename,?renameat,?renameat2", program, "install", "--offline",
                    "--remotes", self.remotes, env={"ASAN_OPTIONS": "detect_leaks=0"}, **UNPRIVILEGED)
        drafts = re.findall(r'^rename\w*\([^"]*"([^"]*)"', (self.work / "trace").read_text(), re.M)
        self.assertEqual({Path(draft).resolve().parent for draft in drafts}, {self.work.resolve()})

    def test_settings_that_are_a_link_stay_one(self):
        self.hosts(document("xeon-4114.stock").replace("<TEMPLATE>", "<TEMPLATE><ISOLCPUS>2,22</ISOLCPUS>"))
        managed = write(self.work / "managed/fleet.conf", "slice = machine.slice\n", 0o640)
        self.settings.parent.mkdir(parents=True)
        self.settings.symlink_to(managed)
        self.install()
        self.assertEqual((self.settings.is_symlink(), managed.stat().st_mode & 0o777, "isolate = 2,22" in managed.read_text()), (True, 0o640, True))

    def test_a_tree_without_a_journal_is_taken_out_by_the_lists_of_release_1_1(self):
        before = self.tree()
        self.install()
        ours = self.remotes / "im/sliceprobe"
        (ours / "journal.json").unlink()
        write(ours / "folders", "".join(f"{name}\n" for name, (_, text) in self.tree().items()
                                        if text is False and name not in before and name != "im/sliceprobe"))
        write(ours / "confirmed/3", "text\n")
        self.install("--uninstall")
        self.assertEqual(self.tree(), before)

    def test_hosts_outside_the_canary_report_as_the_stock_probes_do(self):
        self.hosts(xeon("stock", 1, name="kvm1"), xeon("stock", 2, name="kvm2"))
        write(self.settings, f"root = {shutil.copy(XEON, self.work)}\n")
        self.install("--only", "typo*", status=2)
        self.install("--only", "KVM1")
        self.assertEqual(Report(self.section())["TOTALCPU"], "3300")
        self.assertEqual(self.section(host="kvm2"), STOCK["system/linux_host.rb"] + STOCK["system/numa_host.rb"])
        self.hosts(xeon("applied", 1, name="kvm1"), xeon("stock", 2, name="kvm2"))
        self.install("--only", "kvm2")
        self.assertEqual(self.calls()[0], 'update 1 ISOLCPUS = "" CGROUP_SLICE = ""')
        self.assertEqual([Report(self.section(host=name))["TOTALCPU"] for name in ("kvm1", "kvm2")], ["4000", "3300"])

    @unittest.skipUnless(os.geteuid() == 0, "it needs root")
    def test_root_follows_no_link_of_the_trees_owner(self):
        installer = self.installer()
        self.hand_over()
        guarded = write(self.work / "guarded/file", "root's\n", 0o755)
        (self.remotes / "im/sliceprobe").symlink_to(guarded.parent)
        before = snapshot(guarded.parent)
        self.output(installer, "--offline", "--remotes", self.remotes, status=2)
        self.assertEqual(snapshot(guarded.parent), before)

    @unittest.skipUnless(os.geteuid() == 0, "it needs root")
    def test_root_says_when_the_owners_process_is_killed(self):
        installer = self.installer()
        write(self.work / "path/onehost", "#!/bin/sh\nkill -KILL $PPID\n", 0o755)
        self.hand_over()
        self.refused([installer, "--remotes", self.remotes], "installer was killed by signal 9", env=self.live)

    @unittest.skipIf(os.environ.get("SLICEPROBE_SANITIZE") == "ON" and not os.environ.get("SLICEPROBE_RELEASE"),
                     "under the sanitizers, scripts/test-release runs this")
    def test_killed_at_any_step_the_tree_is_safe_and_the_next_run_finishes(self):
        shutil.rmtree(self.remotes / "im/lxc-probes.d")
        write(self.settings, f"root = {shutil.copy(XEON, self.work)}\n")
        stock, program = self.tree(), self.installer().parents[1] / "build/bin/slicectl"
        self.hand_over()
        # The leak checker of a sanitized build cannot run under strace.
        env = {"ASAN_OPTIONS": "detect_leaks=0"}

        def killed(calls, step, *options):
            return run(tool("strace"), "-o", "/dev/null", "-e", f"inject={calls}:signal=KILL:when={step}", program, "install", "--offline",
                       "--remotes", self.remotes, *options, env=env, **UNPRIVILEGED).returncode != 0

        def assert_safe():
            report = Report(self.section())
            self.assertEqual((report.hazards(), report["CGROUPS_VERSION"]), ([], "1"))
            self.assertIn(report["TOTALCPU"], ("3300", "4000"))

        kills = 0
        for calls in ("?rename,?renameat", "?chmod,?fchmodat", "?unlink,?unlinkat"):
            for step in range(1, 100):
                during_install = killed(calls, step)
                assert_safe()
                self.install("--offline")
                self.assertEqual(Report(self.section())["TOTALCPU"], "3300")
                during_uninstall = killed(calls, step, "--uninstall")
                assert_safe()
                self.install("--offline", "--uninstall")
                self.assertEqual(self.tree(), stock, (calls, step))
                if not during_install and not during_uninstall:
                    break
                kills += 1
        self.assertGreater(kills, 15)


class Settings(FrontEndCase):
    def test_it_shows_what_each_host_gets(self):
        self.hosts(xeon("stock", 1, name="kvm1"), xeon("stock", 2, name="gpu-1"))
        write(self.settings, "slice = vm.slice\n[host gpu-*]\nisolate = 2\n[host old]\n")
        self.assertEqual(self.as_owner("settings"), "kvm1:\n  slice = vm.slice  # line 1\ngpu-1:\n  isolate = 2  # line 3\n"
                         "  slice = vm.slice  # line 1\nNo host matches [host old] on line 4.\n")

    def test_a_line_that_was_appended_below_the_last_section_is_named(self):
        sections = "[host kvm1]\nisolate = 0-1\n\n[host kvm2]\nisolate = 0-1\n"
        for text, said in ((sections + "\nheadroom = 4G\n", "a.conf:7: headroom: applies only to the section [host kvm2]"),
                           (sections + "headroom = 4G\n", ""), ("headroom = 4G\n\n" + sections, "")):
            result = run(SLICECTL, "settings", "--offline", "--config", write(self.work / "a.conf", text))
            self.assertEqual((result.returncode, bool(result.stderr)), (0, bool(said)))
            self.assertIn(said, result.stderr)

    def test_it_names_every_fault(self):
        result = run(SLICECTL, "settings", "--config", write(self.work / "a.conf", "[host a]\nisolat = 2\n[host b|c]\n"))
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertRegex(result.stderr, r"a.conf:2: isolat.*\n.*a.conf:3")
