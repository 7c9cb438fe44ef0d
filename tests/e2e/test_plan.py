"""slicectl plan, and what apply does where it cannot act."""

import json
import shutil
import unittest
from pathlib import Path

from support.oned import Report, ids
from support.project import HOSTS, PROBE, PROJECT, SLICECTL, XEON, Case, recorded, snapshot, write

EXAMPLE = PROJECT / "packaging/examples/layout.conf"


class Plan(Case):
    def plan(self, *words):
        return json.loads(self.output(SLICECTL, "plan", "--format", "json", *words))

    def test_every_host_gets_a_proposal_that_is_itself_a_layout(self):
        for host in HOSTS:
            with self.subTest(host.stem):
                plan = self.plan("--root", host)
                saved = write(self.work / "layout.conf", plan["proposed_layout"])
                self.assertEqual(self.plan("--root", host, "--layout", saved)["slices"], plan["slices"])
                cpus = {each["name"]: each["cpus"] for each in plan["slices"]}
                online = ids(json.loads(host.read_text())["files"]["/sys/devices/system/cpu/online"])
                self.assertEqual(sorted(cpu for name in set(cpus) - {"user.slice", "init.scope"} for cpu in cpus[name]), sorted(online))
                self.assertEqual(plan["refusals"], [])

    def test_a_slice_that_the_layout_omits_keeps_what_it_has(self):
        host, text = recorded("systemd-libvirt"), "kernel-memory = 300M\n[system.slice]\nmemory = 700M\n[user.slice]\nmemory = 200M\n"
        vms = self.plan("--root", host, "--layout", write(self.work / "l", text))["slices"][-1]
        self.assertEqual((vms["cpus"], vms["memory_max_bytes"]), ([2, 3, 4, 5], (4013616 << 10) - (300 + 700 + 200 + 512 << 20)))
        self.assertIn("[highperf.slice]\ncpus = 6-7\nmemory = 512M\n", self.plan("--root", host)["proposed_layout"])

    def test_output_leaves_no_file_of_an_earlier_plan(self):
        small = write(self.work / "l", "interrupts = leave\n")
        for folder in ("used", "fresh"):
            write(self.work / folder / "etc/systemd/system/storage.slice.d/own.conf", "")
        self.plan("--root", XEON, "--layout", EXAMPLE, "--output", self.work / "used")
        for folder in ("used", "fresh"):
            self.plan("--root", XEON, "--layout", small, "--output", self.work / folder)
        self.assertEqual(snapshot(self.work / "used"), snapshot(self.work / "fresh"))

    def test_the_probe_reads_the_units_back(self):
        root = self.unpacked(recorded("v2-four-slices"))
        for folder in (root / "sys/fs/cgroup").glob("*.slice"):
            shutil.rmtree(folder)
        layout = write(self.work / "l", "kernel-memory = 100M\n[system.slice]\nmemory = 10%\n[disk.slice]\ncores = 2\nnear = node1\nservices = osd@.service\n")
        plan = self.plan("--root", root, "--layout", layout, "--output", root)
        report = Report(self.output(PROBE, "--root", root))
        self.assertEqual((report.offered(), int(report["TOTALMEMORY"]) << 10), (set(plan["slices"][-1]["cpus"]), plan["slices"][-1]["memory_max_bytes"]))
        self.assertIn("Slice=disk.slice", (root / "etc/systemd/system/osd@.service.d/zz-sliceprobe.conf").read_text())
        self.assertEqual(self.plan("--root", root)["slices"], plan["slices"])

    def test_it_needs_no_cgroups(self):
        root = self.unpacked(XEON)
        shutil.rmtree(root / "sys/fs")
        self.assertEqual(self.plan("--root", root, "--layout", EXAMPLE)["report"]["total_cpu_percent"], 100 * (40 - 2 * (2 + 4)))

    def test_a_layout_that_does_not_fit_writes_nothing(self):
        self.refused([SLICECTL, "plan", "--root", recorded("v2-four-slices"), "--layout", EXAMPLE, "--output", self.work / "out"], "layout.conf", "asks for 4 cores")
        self.assertFalse((self.work / "out").exists())

    @unittest.skipIf(Path("/run/systemd/system").exists(), "apply would act on this machine")
    def test_apply_refuses_without_systemd(self):
        self.refused([SLICECTL, "apply", "--layout", EXAMPLE], "systemd on cgroup v2")
