"""All our scripts of the system section, with their children, beside the floor of the report at 768 CPUs."""
import os
import subprocess
import tempfile
from pathlib import Path

from row_probe import generated_host
from timing import BIN, PROJECT, medians


def rows():
    with tempfile.TemporaryDirectory() as work:
        root, floor = generated_host(work, 8, 48)
        remotes = Path(work, "remotes")
        (remotes / "im/kvm-probes.d/host/system").mkdir(parents=True)
        subprocess.run([BIN / "slicectl", "install", "--offline", "--from", PROJECT / "packaging", "--remotes", remotes],
                       check=True, stdout=subprocess.DEVNULL)
        (remotes / "etc/im/kvm-probes.d/sliceprobe.conf").write_text(f"headroom = auto\nroot = {root}\n")
        os.environ["XDG_STATE_HOME"] = work
        (shim,) = remotes.glob("im/kvm-probes.d/host/system/*")
        words = [shim, "kvm", "1", "kvm1"]
        assert b'CGROUP_STATUS = "ok"' in subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True).stdout
        got = medians({"floor": floor, "shim": words}, 301)
    yield f"the shim beside the floor: {got['shim'][0] / got['floor'][0]:.2f} x the CPU time"
