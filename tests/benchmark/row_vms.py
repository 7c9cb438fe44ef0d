"""probe vms at 1,000 VMs of two vCPUs, beside only reading their files."""
import tempfile

from row_probe import floor_command, generated_host
from timing import BIN, medians


def rows():
    with tempfile.TemporaryDirectory() as work:
        root, _ = generated_host(work, 8, 48, 1000)
        files = [path.relative_to(root) for pattern in ("sys/fs/cgroup/machine.slice/*.scope/**/*", "proc/[0-9]*/**/*")
                 for path in root.glob(pattern) if path.is_file()]
        got = medians({"floor": floor_command(root, files), "vms": [BIN / "probe", "vms", "--root", root]}, 41)
    yield f"probe vms beside reading {len(files)} files: {got['vms'][0] / got['floor'][0]:.2f} x the CPU time"
