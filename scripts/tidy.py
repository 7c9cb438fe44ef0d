"""tidy.py FILE...: runs clang-tidy on C++ sources, named from the project's top, once for each layer.

Nearly all of a file's time goes into the standard library, fmt and Catch2, so a layer's sources are joined
and pay for those once. They are joined by copying: the path analysis and several checks look only at the
main file, and would pass over sources that were included.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
CLANG_TIDY = os.environ.get("CLANG_TIDY", "clang-tidy-16")
WARNINGS = re.findall(r"-W(?!error)[\w-]+", (PROJECT / "cmake/toolchain.cmake").read_text())
FLAGS = ["-std=c++20", f"-I{PROJECT}", f"-I{PROJECT}/tests", '-DFIXTURES=""', "-fno-caret-diagnostics", *WARNINGS]
# The path analysis follows calls within our code, for a bounded number of steps. Following them into the
# libraries' templates takes minutes for each folder.
FLAGS += ["-Xclang", "-analyzer-config", "-Xclang", "c++-template-inlining=false,c++-stdlib-inlining=false,max-nodes=30000"]


def layer_of(source: Path) -> Path:
    """The folder at the project's top. Among the tests, only the unit tests make one program."""
    top = Path(source.parts[0])
    return top if top.name != "tests" or source.stem.endswith("_test") else source.parent


def units(sources: list[Path]) -> list[list[Path]]:
    """The sources that can be compiled as one, the largest first. A program's main file stands alone."""
    groups: dict[Path, list[Path]] = defaultdict(list)
    for source in sources:
        alone = re.search(r"^int main\(|^#define CATCH_CONFIG_MAIN", source.read_text(), re.M)
        groups[source if alone else layer_of(source)].append(source)
    return sorted(groups.values(), key=lambda unit: -sum(source.stat().st_size for source in unit))


def join(unit: list[Path]) -> tuple[list[str], list[str]]:
    """The lines of the joined file, and the place that each came from."""
    lines, places = [], []
    included: set[str] = set()
    for source in unit:
        own: set[str] = set()
        for number, line in enumerate(source.read_text().splitlines(), 1):
            # What one file includes twice stays in, for the check that looks for it.
            repeated = line in included and line not in own
            if line.startswith("#include"):
                own.add(line)
            if not repeated:
                lines.append(line)
                places.append(f"{source}:{number}")
        included |= own
    return lines, places


def check(unit: list[Path]) -> str:
    """What clang-tidy objects to, with the places in the sources. Empty if all is well."""
    lines, places = join(unit)
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / unit[0].parent / "joined.cpp"
        joined.parent.mkdir(parents=True, exist_ok=True)
        joined.write_text("\n".join(lines) + "\n")
        for above in unit[0].parents:
            if (above / ".clang-tidy").exists():
                shutil.copy(above / ".clang-tidy", folder / above)
        result = subprocess.run([CLANG_TIDY, "--quiet", joined, "--", *FLAGS, f"-I{PROJECT / unit[0].parent}"],
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode == 0:
        return ""
    said = re.sub(rf"{re.escape(str(joined))}:(\d+)", lambda match: places[int(match[1]) - 1], result.stdout)
    return said.replace(f"{PROJECT}/", "") or f"{unit[0].parent}: clang-tidy ended with {result.returncode}\n"


def main() -> int:
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for said in pool.map(check, units([Path(name) for name in sys.argv[1:]])):
            print(said, end="", flush=True)
            failed = failed or bool(said)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
