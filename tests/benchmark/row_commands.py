"""Every command and format, beside opening each of its files once."""
import re
import subprocess
import tempfile
from pathlib import Path

from row_probe import floor_command, generated_host
from timing import BIN, medians

HOSTS = [(2, 32, 100, 31), (8, 80, 1000, 9)]  # nodes, cores on each, VMs, rounds
DOMAIN = b"<domain><name>one-0</name><memory unit='G'>1</memory></domain>"
FORMATS = {"probe": "json xml prometheus", "probe --offer": "json xml prometheus", "probe --section monitor": "json xml prometheus",
           "probe explain": "", "probe check": "json prometheus nagios", "probe vms": "json prometheus", "probe admit": "",
           "probe record": "", "slicectl plan": "json", "slicectl pools": ""}


def add_caches(root, cores):
    for cpu in range(2 * cores):
        cache, first = root / f"sys/devices/system/cpu/cpu{cpu}/cache/index3", cpu % cores // 8 * 8
        cache.mkdir(parents=True)
        for name, text in {"level": 3, "shared_cpu_list": f"{first}-{first + 7},{first + cores}-{first + cores + 7}"}.items():
            (cache / name).write_text(f"{text}\n")


def files_opened_by(words, root):
    log = root.with_name("log")
    subprocess.run(["strace", "-o", log, "-y", "-z", "-e", "trace=openat", *words], input=DOMAIN, capture_output=True)
    paths = {Path(path.decode("unicode_escape")) for path in re.findall(rb"= \d+<(.*)>$", log.read_bytes(), re.M)}
    return [path.relative_to(root) for path in sorted(paths) if path.is_relative_to(root) and path.is_file()]


def columns(nodes, cores, vms, rounds):
    """By the words of each command: the number of its files, and its CPU time beside their floor."""
    with tempfile.TemporaryDirectory() as work:
        root, _ = generated_host(Path(work).resolve(), nodes, cores, vms)
        add_caches(root, nodes * cores)
        layout, pools = Path(work, "layout.conf"), Path(work, "pools.yaml")
        layout.write_text("".join(f"[s{n}.slice]\ncores = 2\nmemory = 4G\n" + f"near = node{n // 2}\n" * (n % 2) for n in range(2 * nodes)))
        pools.write_text("pools: {exclusive: {cpus: 1}}\n")
        options = {"slicectl plan": ["--layout", layout], "slicectl pools": ["--pools", pools, "--slice", "system.slice"]}
        cells = {}
        for command, formats in FORMATS.items():
            program, *rest = command.split()
            words = [BIN / program, *rest, "--root", root, *options.get(command, [])]
            ways = {command: words, **{f"{command} --format {name}": [*words, "--format", name] for name in formats.split()}}
            files = files_opened_by(words, root)
            # 1 is for findings, and for a plan that moves pinned VMs.
            got = medians({"floor": floor_command(root, files), **ways}, rounds, statuses=(0, 1), text=DOMAIN)
            cells |= {way: f"{len(files)} | {got['floor'][0] / 1000:.1f} ms | {got[way][0] / got['floor'][0]:.2f} x" for way in ways}
        return cells


def rows():
    sizes = (f"Files at {2 * nodes * cores} CPUs and {vms} VMs | Floor | Ratio" for nodes, cores, vms, _ in HOSTS)
    yield f"| Command | {' | '.join(sizes)} |\n" + "| --- " * 7 + "|"
    small, large = (columns(*host) for host in HOSTS)
    for way in small:
        yield f"| `{way}` | {small[way]} | {large[way]} |"
