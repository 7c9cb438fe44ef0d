"""slicectl plan at 768 CPUs and 16 slices, beside the report."""
import tempfile
from pathlib import Path

from row_probe import generated_host
from timing import BIN, medians


def rows():
    with tempfile.TemporaryDirectory() as work:
        root, _ = generated_host(work, 8, 48)
        for cpu in range(768):
            cache, first = root / f"sys/devices/system/cpu/cpu{cpu}/cache/index3", cpu % 384 // 8 * 8
            cache.mkdir(parents=True)
            for name, text in {"level": 3, "type": "Unified", "shared_cpu_list": f"{first}-{first + 7},{first + 384}-{first + 391}"}.items():
                (cache / name).write_text(f"{text}\n")
        layout = Path(work, "layout.conf")
        layout.write_text("".join(f"[s{n}.slice]\ncores = {n + 3}\nmemory = 4G\n" + f"near = node{n // 2}\n" * (n % 2) for n in range(16)))
        got = medians({"probe": [BIN / "probe", "--root", root], "plan": [BIN / "slicectl", "plan", "--root", root, "--layout", layout]}, 41)
    yield f"slicectl plan beside the report: {got['plan'][0] / got['probe'][0]:.1f} x the CPU time, {got['plan'][0] / 1000:.0f} ms"
