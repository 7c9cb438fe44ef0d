"""What users stored with commit 631938d. The unit tests have the hosts that 9cdfdc6 divided."""

import subprocess
from pathlib import Path

from support.oned import Report, ids
from support.project import FIXTURES, PROBE, SLICECTL, Case, run, write

RELEASE = FIXTURES / "stored-631938d"


class Stored(Case):
    def test_settings_with_its_keys(self):
        self.assertEqual(ids(Report(self.output(PROBE, "--config", RELEASE / "sliceprobe.conf"))["ISOLCPUS"]), ids("2-3,11-13,22-23,30-33"))
        shipped = RELEASE / "shipped.conf"
        result = run(SLICECTL, "settings", "--offline", "--config", shipped)
        self.assertEqual(result.returncode, 0)
        self.assertIn("shipped.conf:8: state: retired, and ignored", result.stderr)

    def test_its_claim_still_holds_a_core(self):
        holder = self.start("sleep", "600", stdout=subprocess.DEVNULL)
        started = Path(f"/proc/{holder.pid}/stat").read_text().split()[21]
        write(self.work / f"slicectl-{holder.pid}-{started}", "11,31\n11,31\nexclusive_dpdk\ntestpmd\n")
        self.assertRegex(self.output(SLICECTL, "pools", "--claims", self.work), rf"\nexclusive_dpdk +{holder.pid} +11,31 +testpmd\b")
