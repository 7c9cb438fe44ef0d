"""The report beside its floor, lscpu and hwloc-calc."""
import subprocess
import tempfile
from pathlib import Path

from timing import BIN, medians

HOSTS = [(2, 10, 301), (8, 48, 301), (16, 240, 21)]  # nodes, cores on each, rounds


def needed_files(root, cores):
    patterns = ["proc/meminfo", "proc/mounts", "sys/devices/system/*/online", "sys/devices/system/cpu/present",
                "sys/fs/cgroup/machine.slice/*.*", "sys/devices/system/node/*/hugepages/*/*",
                *(f"sys/devices/system/node/*/{name}" for name in ("cpulist", "meminfo", "distance"))]
    paths = [path.relative_to(root) for pattern in patterns for path in root.glob(pattern)]
    return paths + [f"sys/devices/system/cpu/cpu{cpu}/topology/{name}"
                    for cpu in range(cores) for name in ("thread_siblings_list", "core_id")]


def probe_row(nodes, cores, rounds):
    with tempfile.TemporaryDirectory() as work:
        root, listing = Path(work, "host"), Path(work, "files")
        subprocess.run([BIN / "generate", root, str(nodes), str(cores)], check=True)
        listing.write_text("".join(f"{path}\0" for path in needed_files(root, nodes * cores)))
        got = medians({"floor": [BIN / "floor", root, listing],
                       "probe": [BIN / "probe", "--root", root],
                       "lscpu": ["lscpu", "--sysroot", root, "-p"],
                       "hwloc": ["hwloc-calc", "-i", root, "--number-of", "pu", "all"]}, rounds)
    floor = got["floor"][0]
    ratios = [f"{got[name][0] / floor:.2f} x" if name in got else "absent" for name in ("probe", "lscpu", "hwloc")]
    return f"| {2 * nodes * cores} | {floor / 1000:.2f} ms | {' | '.join(ratios)} | {got['probe'][2] / 1024:.2f} MiB |"


def rows():
    yield "| CPUs | Floor | probe | lscpu | hwloc-calc | probe's peak memory |\n" + "| --- " * 6 + "|"
    for host in HOSTS:
        yield probe_row(*host)
