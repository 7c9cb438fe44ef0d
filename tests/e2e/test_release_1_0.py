"""What scripts and files of release 1.0 (631938d) rely on.

fixtures/release-1.0/interface.txt has commands, each with the exit status and the names that 1.0 answered with.
"""

import os
import re
import subprocess
from pathlib import Path

from support.oned import Report, ids
from support.project import BUILD, FIXTURES, PROBE, PROJECT, SLICECTL, XEON, Case, run, write

RELEASE = FIXTURES / "release-1.0"
# Options, JSON fields, XML elements, attributes and variables, metrics, and their labels.
NAMES = re.compile(r'^  (--[a-z-]+)|("\w+"):|(<\w+>)|\b([A-Z_]+) ?=|^(sliceprobe_\w+)|[{,](\w+=)"|(?<="name": )("[a-z-]+")', re.M)


def answer(command, build=BUILD):
    result = run("sh", "-c", command, cwd=PROJECT, env={"PATH": f"{build.resolve()}/bin:{os.environ['PATH']}"})
    return result.returncode, {"".join(match) for match in NAMES.findall(result.stdout)}


class Release(Case):
    def test_each_command_keeps_its_exit_status_and_its_names(self):
        entries = re.findall(r"^\$ (.*)\nexit (\d+)\n(.*)", (RELEASE / "interface.txt").read_text(), re.M)
        self.assertGreater(len(entries), 20)
        for command, status, names in entries:
            with self.subTest(command):
                now = answer(command)
                self.assertEqual((now[0], set(names.split()) - now[1]), (int(status), set()))

    def test_settings_with_its_keys(self):
        self.assertEqual(ids(Report(self.output(PROBE, "--config", RELEASE / "sliceprobe.conf"))["ISOLCPUS"]), ids("2-3,11-13,22-23,30-33"))
        shipped = PROJECT / "packaging/opennebula/sliceprobe-1.0.conf"
        self.assertIn("state = /var/tmp/sliceprobe.state", self.output(SLICECTL, "settings", "--offline", "--config", shipped))

    def test_its_state_file_still_holds_a_node(self):
        state = write(self.work / "state", "node 1 reserved\n")
        self.assertEqual(Report(self.output(PROBE, "--root", XEON, "--state", state)).totals(), {0: 166373912, 1: 0})

    def test_its_claim_still_holds_a_core(self):
        holder = self.start("sleep", "600", stdout=subprocess.DEVNULL)
        started = Path(f"/proc/{holder.pid}/stat").read_text().split()[21]
        write(self.work / f"slicectl-{holder.pid}-{started}", "11,31\n11,31\nexclusive_dpdk\ntestpmd\n")
        self.assertRegex(self.output(SLICECTL, "pools", "--claims", self.work), rf"\nexclusive_dpdk +{holder.pid} +11,31 +testpmd\n")
