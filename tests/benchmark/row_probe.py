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
    paths = [path.relative_to(root) for pattern in patterns for path in root.glob(pattern) if path.is_file()]
    return paths + [f"sys/devices/system/cpu/cpu{cpu}/topology/{name}"
                    for cpu in range(cores) for name in ("thread_siblings_list", "core_id")]


def floor_command(root, paths):
    listing = root.with_name("files")
    listing.write_text("".join(f"{path}\0" for path in paths))
    return [BIN / "floor", root, listing]


def generated_host(work, nodes, cores, vms=0):
    """Its folder, and the command that reads what the report needs."""
    root = Path(work, "host")
    subprocess.run([BIN / "generate", root, str(nodes), str(cores), str(vms)], check=True)
    return root, floor_command(root, needed_files(root, nodes * cores))


def probe_row(nodes, cores, rounds):
    with tempfile.TemporaryDirectory() as work:
        root, floor = generated_host(work, nodes, cores)
        got = medians({"floor": floor,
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
