"""slicectl exec beside taskset, where it sets no cpuset. The lab's `exclusive` part has the figure for where it does."""
import os
import shutil
import tempfile
from pathlib import Path

from timing import BIN, medians


def rows():
    cpu, true = str(max(os.sched_getaffinity(0))), shutil.which("true")
    # Claims lie in memory, as they do in /run/lock.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        pools = Path(folder, "pools.yaml")
        pools.write_text(f"pools: {{exclusive: {{cpus: {cpu}}}}}\n")
        ways = {"--final": ["--final", cpu],
                "--pool exclusive": ["--pools", pools, "--pool", "exclusive", "--claims", Path(folder, "claims")]}
        start = medians({"taskset": ["taskset", "-c", cpu, true],
                         **{name: [BIN / "slicectl", "exec", *words, "--", true] for name, words in ways.items()}}, 1001)
    for name in ways:
        yield "slicectl exec {} beside taskset: {:.2f} x the CPU time, {:.2f} x the wall time".format(
            name, *(start[name][i] / start["taskset"][i] for i in (0, 1)))
