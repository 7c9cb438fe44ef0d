"""The system section as installed, and the probe's part of it, beside reading their files at 768 CPUs."""
import os
import subprocess
import tempfile
from pathlib import Path

from row_probe import floor_command, generated_host, needed_files
from timing import BIN, PROJECT, medians

# For each VM that is bound to no node, which is the kind that takes most reading.
VM_FILES = ["sys/fs/cgroup/machine.slice/*.scope/memory.*", "sys/fs/cgroup/machine.slice/*.scope/libvirt/cgroup.procs",
            "proc/[0-9]*/cmdline", "proc/[0-9]*/status"]


def row(vms, rounds):
    with tempfile.TemporaryDirectory() as work:
        root, _ = generated_host(work, 8, 48, vms)
        files = needed_files(root, 8 * 48) + [path.relative_to(root) for pattern in VM_FILES for path in root.glob(pattern)]
        remotes = Path(work, "remotes")
        (remotes / "im/kvm-probes.d/host/system").mkdir(parents=True)
        subprocess.run([BIN / "slicectl", "install", "--offline", "--from", PROJECT / "packaging", "--remotes", remotes],
                       check=True, stdout=subprocess.DEVNULL)
        (remotes / "etc/im/kvm-probes.d/sliceprobe.conf").write_text(f"root = {root}\n")
        os.environ["XDG_STATE_HOME"] = work
        (shim,) = remotes.glob("im/kvm-probes.d/host/system/*")
        words = [shim, "kvm", "1", "kvm1"]
        assert b"CGROUP_NODE_ROOM" in subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True).stdout
        got = medians({"floor": floor_command(root, files), "offer": [BIN / "probe", "--offer", "--root", root], "shim": words,
                       "watcher": [BIN / "probe", "shim", "status", remotes, "kvm", "15", "", "kvm", "1", "kvm1"]}, rounds)
    floor = got["floor"][0]
    return f"| {vms} | {floor / 1000:.1f} ms | {got['offer'][0] / floor:.2f} x | {got['shim'][0] / floor:.2f} x | {got['watcher'][0] / floor:.2f} x | {got['shim'][2] / 1024:.1f} MiB |"


def rows():
    yield "| VMs | Floor | probe --offer | The shim, with its children | The watcher | The shim's peak memory |\n" + "| --- " * 6 + "|"
    for vms, rounds in ((0, 201), (100, 101), (1000, 41)):
        yield row(vms, rounds)
