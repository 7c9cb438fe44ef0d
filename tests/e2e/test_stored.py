"""What users stored with release 1.0 (631938d). The unit tests have the hosts that release 1.1 divided."""

import subprocess
from pathlib import Path

from support.oned import Report, ids
from support.project import FIXTURES, PROBE, SLICECTL, XEON, Case, write

RELEASE = FIXTURES / "release-1.0"


class Stored(Case):
    def test_settings_with_its_keys(self):
        self.assertEqual(ids(Report(self.output(PROBE, "--config", RELEASE / "sliceprobe.conf"))["ISOLCPUS"]), ids("2-3,11-13,22-23,30-33"))
        shipped = RELEASE / "shipped.conf"
        self.assertIn("state = /var/tmp/sliceprobe.state", self.output(SLICECTL, "settings", "--offline", "--config", shipped))

    def test_its_state_file_still_holds_a_node(self):
        state = write(self.work / "state", "node 1 reserved\n")
        self.assertEqual(Report(self.output(PROBE, "--root", XEON, "--state", state)).totals(), {0: 166373912, 1: 0})

    def test_its_claim_still_holds_a_core(self):
        holder = self.start("sleep", "600", stdout=subprocess.DEVNULL)
        started = Path(f"/proc/{holder.pid}/stat").read_text().split()[21]
        write(self.work / f"slicectl-{holder.pid}-{started}", "11,31\n11,31\nexclusive_dpdk\ntestpmd\n")
        self.assertRegex(self.output(SLICECTL, "pools", "--claims", self.work), rf"\nexclusive_dpdk +{holder.pid} +11,31 +testpmd\n")
