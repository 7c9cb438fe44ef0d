"""slicectl exec beside taskset."""
import os
import shutil

from timing import BIN, medians


def rows():
    cpu, true = str(min(os.sched_getaffinity(0))), shutil.which("true")
    start = medians({"taskset": ["taskset", "-c", cpu, true],
                     "slicectl": [BIN / "slicectl", "exec", "--final", cpu, "--", true]}, 1001)
    yield "slicectl exec beside taskset: {:.2f} x the CPU time, {:.2f} x the wall time".format(
        *(start["slicectl"][i] / start["taskset"][i] for i in (0, 1)))
