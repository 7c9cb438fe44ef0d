"""slicectl apply as a program, on a recorded host laid out as plain files. The lab has the real systemd."""

import json
import os
import unittest

from support.folder_host import FolderHost
from support.project import PROBE, SLICECTL, Case, recorded

LAYOUT = "[system.slice]\nmemory = 600M\n[user.slice]\nmemory = 200M\n[machine.slice]\nmemory = {}\n"


@unittest.skipUnless(os.geteuid() == 0, "chroot needs root")
class Apply(Case):
    def setUp(self):
        super().setUp()
        self.host = FolderHost(recorded("systemd-two-vms"), self.work)
        self.host.write("/etc/sliceprobe/layout.conf", LAYOUT.format("1G"))

    def slicectl(self, *words, status=0):
        result = self.host.attempt("slicectl", *words)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout if status == 0 or "json" in words else result.stderr

    def data(self, *words, status=0):
        return json.loads(self.slicectl(*words, "--format", "json", status=status))

    def test_a_plan_a_dry_run_and_a_run_have_one_list(self):
        start = self.host.state()
        planned, dry = self.data("plan")["changes"], self.data("apply", "--dry-run")
        self.assertIn("machine.slice: memory from 2 GiB to 1 GiB", planned)
        self.assertEqual((dry["changes"], dry["dry_run"], self.host.state()), (planned, True, start))
        self.assertEqual(self.slicectl("apply", "--dry-run").splitlines()[:-1], [f"Would change: {each}" for each in planned])
        done = self.data("apply")
        self.assertEqual((done["state"], done["changed"], done["changes"]), ("applied", True, planned))
        self.assertEqual(self.host.read("/sys/fs/cgroup/machine.slice/memory.max"), f"{1 << 30}\n")
        self.assertEqual((self.data("apply")["changed"], self.data("plan")["changes"]), (False, []))
        listed = self.data("apply", "--undo", "--dry-run")["changes"]
        self.assertEqual((self.data("apply", "--undo")["changes"], self.host.state()), (listed, start))
        self.assertIn("Nothing to undo", self.slicectl("apply", "--undo"))

    def test_guests_keep_what_they_have_not_touched_unless_overcommit_is_set(self):
        command = self.host.read("/proc/346/cmdline")
        self.host.write("/proc/346/cmdline", command.replace("67108864B", f"{1536 << 20}B"))
        self.host.write("/etc/sliceprobe/layout.conf", LAYOUT.format("800M"))
        start = self.host.state()
        self.assertIn("would be left 800 MiB", self.data("plan")["refusals"][0])
        for words in (["apply"], ["apply", "--dry-run"], ["plan", "--output", "/etc/image"]):
            self.assertIn("would be left 800 MiB", self.slicectl(*words, status=2))
        self.assertEqual(self.host.state(), start)
        self.host.write("/etc/sliceprobe/sliceprobe.conf", "overcommit = yes\n")
        self.assertIn("The layout is in force", self.slicectl("apply"))

    def test_while_systemd_does_not_reload_nothing_is_called_a_success(self):
        start = self.host.state()
        fails = self.host.write("/fails/daemon-reload", "")
        self.assertRegex(self.slicectl("apply", status=2), "^slicectl: systemctl daemon-reload: .*timed out; the host is left unfinished")
        self.assertEqual(self.host.read("/sys/fs/cgroup/machine.slice/memory.max"), f"{2 << 30}\n")
        self.assertEqual(self.data("apply", "--undo", status=2)["state"], "unfinished")
        fails.unlink()
        self.assertEqual((self.data("apply", "--undo")["state"], self.host.state()), ("undone", start))

    def test_a_recording_of_a_divided_host_needs_no_change(self):
        layout = "# Ask the night shift first.\n" + LAYOUT.format("1G") + "[disk.slice]\nmemory = 64M\nservices = osd@.service  # Ask\n"
        self.host.write("/etc/sliceprobe/layout.conf", layout)
        self.slicectl("apply")

        def planned(*words):
            recording = self.host.write("/recording.json", self.output(PROBE, "record", "--root", self.work))
            self.assertNotIn("Ask", recording.read_text())
            return json.loads(self.output(SLICECTL, "plan", "--format", "json", "--root", recording, *words))["changes"]

        self.assertEqual((planned(), planned("--layout", self.work / "etc/sliceprobe/layout.conf")), ([], []))
        for text in (layout.replace("1G", "900M"), layout.replace("osd@", "mon@"), LAYOUT.format("1G")):
            self.host.write("/etc/sliceprobe/layout.conf", text)
            # Only the journal knows that apply started disk.slice.
            self.assertEqual(planned(), [each for each in self.data("plan")["changes"] if each != "stop disk.slice"])
        self.host.write("/etc/sliceprobe/layout.conf", layout)
        self.host.write("/sys/fs/cgroup/disk.slice/memory.max", "max\n")
        self.assertEqual(planned(), ["disk.slice: memory from no limit to 64 MiB", "reload systemd"])

    def test_a_folder_that_the_probe_cannot_enter_is_named(self):
        (self.work / "etc/sliceprobe").chmod(0o750)
        self.assertIn("chmod o+x /etc/sliceprobe", self.data("apply")["warnings"][-1])
