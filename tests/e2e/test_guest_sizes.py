"""The hosts and domains of fixtures/cases/vms, each of which is one kind of guest that is easy to misjudge."""

import json
import os
import re
import shlex
import shutil
import unittest
from pathlib import Path

from support.oned import Report
from support.project import FIXTURES, PROBE, SLICE, Case, figure, run, write

CASES = FIXTURES / "cases/vms"
GIB = 1 << 30


class GuestSizes(Case):
    def probe(self, name, *words, **options):
        return self.output(PROBE, *words, "--root", CASES / f"{name}.json", **options)

    def offered(self, root, **options):
        return int(Report(self.output(options.pop("probe", PROBE), "--offer", "--root", root, **options))["TOTALMEMORY"]) << 10

    def findings(self, name):
        found = json.loads(run(PROBE, "check", "--format", "json", "--root", CASES / f"{name}.json").stdout)["findings"]
        return {each["name"]: each for each in found}

    def test_admit(self):
        reasons = {"passthrough-with-balloon": "it needs 60.7 GiB", "no-balloon": "it needs 12.2 GiB",
                   "larger-than-the-host": "that the host has for VMs", "node-is-full": "of memory on node 0",
                   "large-guest-overhead": "of the limit", "reserved-hugepages": "and 0 are free",
                   "dimm-on-hugepages": "1536 hugepages of 2 MiB, and 1024 are free", "virtio-mem": "", "only-cells": ""}
        self.assertEqual(set(reasons), {path.stem for path in CASES.glob("*.xml")})
        for name, reason in reasons.items():
            with self.subTest(name):
                self.assertIn(reason, self.probe(name, "admit", input=(CASES / f"{name}.xml").read_text(), status=1 if reason else 0))

    def test_a_dimm_that_was_plugged_in_is_the_guests_with_or_without_libvirts_record(self):
        root = self.unpacked(CASES / "hot-plugged-dimm.json")
        recording = write(self.work / "recording.json", self.output(PROBE, "record", "--root", root))
        self.assertNotIn("one-1", recording.read_text())
        for host in (recording, root, root):
            (vm,) = json.loads(self.output(PROBE, "vms", "--format", "json", "--root", host))["vms"]
            self.assertEqual((vm["guest_memory_bytes"], vm["overhead_bytes"]), (16 * GIB, 100 << 20))
            self.assertEqual(self.offered(host), 58.5 * GIB)  # The usual total under a limit of 64.
            if host == root:
                (root / "run/libvirt/qemu/one-1.xml").unlink(missing_ok=True)

    def test_vms_that_are_powered_off_fit_when_they_resume(self):
        self.assertLessEqual(self.offered(CASES / "vms-powered-off.json") // GIB * (1024 + 90), 32 * 1024)

    def test_a_ballooned_guest_counts_with_its_present_size_in_a_recording_too(self):
        self.assertNotIn("no-room-for-qemu", self.findings("ballooned-vm"))
        shown = self.output(PROBE, "vms", "--root", "-", input=self.probe("ballooned-vm", "record"))
        self.assertRegex(shown, r"vm0001 +768 MiB")

    def test_check_and_vms(self):
        self.assertIn("bound to node 0 (one-1, one-2)", self.findings("node-overbooked")["node-overbooked"]["evidence"])
        self.assertIn("a limit below the slice", self.findings("killed-at-own-limit")["oom-kills"]["evidence"])
        self.assertIn("4.9 GiB in swap", self.probe("swapped-guest", "vms"))

    def test_a_vms_own_limit_is_named_before_and_after_the_kill(self):
        root = self.unpacked(CASES / "swapped-guest.json")
        (group,) = (root / SLICE[1:]).glob("*.scope/libvirt")
        write(group / "memory.max", f"{8 * GIB}\n")
        for events in (group / "memory.events", root / SLICE[1:] / "memory.events"):
            write(events, "max 3\noom_kill 1\n")
        said = " ".join(self.output(PROBE, "check", "--root", root, status=1).split())
        self.assertIn("one-1 needs 8.2 GiB with QEMU's own, but its own limit is 8 GiB", said)
        self.assertIn("killed a process of one-1, whose own limit is 8 GiB", said)

    def as_nobody(self):
        return {"probe": shutil.copy(PROBE, self.work), **({"user": 65534} if os.getuid() == 0 else {})}

    def close(self, folder):
        folder.chmod(0)
        self.addCleanup(folder.chmod, 0o755)

    def test_what_cannot_be_read_lowers_the_offer_and_never_passes_for_room(self):
        root, nobody = self.unpacked(CASES / "vms-resumed.json"), self.as_nobody()
        whole = self.offered(root, **nobody)
        self.close(next((root / SLICE[1:]).glob("*.scope")))
        self.assertTrue(0 < self.offered(root, **nobody) <= whole)

        write(root / SLICE[1:] / "memory.max", "max\n")
        unlimited = self.offered(root, **nobody)
        self.close(root / "sys/fs/cgroup/system.slice")
        self.assertTrue(64 * GIB < self.offered(root, **nobody) < unlimited)

        for scope in sorted((root / SLICE[1:]).glob("*.scope")):
            scope.chmod(0o755)
            write(scope / "memory.current", "4096\n")
        for process in (root / "proc").glob("[0-9]*"):
            self.close(process)
        probe = nobody.pop("probe")
        self.refused([probe, "admit", "--root", root], "is unknown", input=(CASES / "only-cells.xml").read_text(), **nobody)


@unittest.skipUnless(os.environ.get("SLICEPROBE_LIBVIRT"), "SLICEPROBE_LIBVIRT does not name libvirt's source")
class LibvirtsOwnDomains(Case):
    """Each lies beside the command line that libvirt makes of it, so the two must give one size."""

    def size(self, root):
        vms = json.loads(self.output(PROBE, "vms", "--format", "json", "--root", root))["vms"]
        return vms[0]["guest_memory_bytes"]

    def test_the_sizes_agree(self):
        root, compared, differing = self.unpacked(CASES / "hot-plugged-dimm.json"), 0, []
        (scope,) = (root / SLICE[1:]).glob("*.scope")
        write(scope / "memory.current", "0\n")
        status = root / "run/libvirt/qemu/one-1.xml"
        for arguments in sorted(Path(os.environ["SLICEPROBE_LIBVIRT"]).glob("tests/qemuxmlconfdata/*.args")):
            xml = arguments.with_suffix(".xml")
            if not xml.exists():
                continue
            words = shlex.split(arguments.read_text().replace("\\\n", " "))
            write(root / "proc/100/cmdline", "\0".join([*words, "-name", "guest=one-1"]) + "\0")
            status.unlink(missing_ok=True)
            started = self.size(root)
            # A balloon does not show on the command line.
            write(status, f"<domstatus>{re.sub(r'<currentMemory.*', '', xml.read_text())}</domstatus>")
            (root / "proc/100/cmdline").unlink()
            declared = self.size(root)
            compared += 1
            # libvirt rounds each cell and module to 1 MiB, and on POWER to 256 MiB.
            slack = (256 << 20 if "ppc64" in arguments.name else 1 << 20) * max(1, xml.read_text().count("<cell ") + xml.read_text().count("<memory "))
            if declared is None or started is None or abs(started - declared) >= slack:
                differing.append((arguments.name, declared, started))
        figure(f"{compared} domains compared")
        self.assertEqual((differing, compared > 1000), ([], True))
