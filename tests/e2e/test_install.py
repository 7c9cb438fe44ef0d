"""packaging/install, from a built checkout."""

import os
import shutil
import unittest

from support.frontend import STOCK, UNPRIVILEGED, FrontEndCase, document, xeon
from support.oned import Report, ids
from support.project import PROBE, PROJECT, SLICECTL, XEON, run, snapshot, tool, write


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
        self.assertRegex(self.settings.read_text(), r"(?m)^headroom = auto$")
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
        report = Report(self.output(PROBE, "--config", self.settings, "--state", "", "--root", XEON, "--host", "xeon-4114-stock"))
        self.assertEqual(ids(report["ISOLCPUS"]), ids("2,22,11-13,30-33"))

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
        changed = [name for name, entry in self.tree().items() if before.get(name) != entry and name != "im/sliceprobe/folders"]
        self.assertEqual([name for name in changed if str(self.remotes / name) not in said], [])

    def test_bad_settings_stop_it_before_any_change(self):
        write(self.settings, "[host a]\nisolat = 3\n")
        before = self.tree()
        self.hand_over()
        self.refused([self.installer(), "--remotes", self.remotes], "sliceprobe.conf:2: isolat", env=self.live)
        self.assertEqual(self.tree(), before)

    def test_an_upgrade_takes_out_only_the_state_line_that_was_shipped(self):
        self.install()
        shipped = (PROJECT / "packaging/opennebula/sliceprobe-1.0.conf").read_text()
        for state, kept in (("/var/tmp/sliceprobe.state", False), ("/var/lib/one/mine", True)):
            write(self.settings, shipped.replace("/var/tmp/sliceprobe.state", state) + "isolate = 2\n")
            old_shim = write(self.remotes / "im/kvm-probes.d/host/system/zz-sliceprobe.sh", "#!/bin/sh\n", 0o755)
            self.install()
            text = self.settings.read_text()
            self.assertEqual((state in text, "isolate = 2" in text, "headroom" in text, old_shim.exists()), (kept, True, False, False))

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

    def test_it_names_every_fault(self):
        result = run(SLICECTL, "settings", "--config", write(self.work / "a.conf", "[host a]\nisolat = 2\n[host b|c]\n"))
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertRegex(result.stderr, r"a.conf:2: isolat.*\n.*a.conf:3")
