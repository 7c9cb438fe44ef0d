"""Where the project, its build and its fixtures are, and how the tests run programs."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLICEPROBE_BUILD", PROJECT / "build"))
PROBE = BUILD / "bin/probe"
SLICECTL = BUILD / "bin/slicectl"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sliceprobe"
FIXTURES = PROJECT / "fixtures"
HOSTS = sorted(FIXTURES.glob("*/*.json"))
XEON = FIXTURES / "reconstructed/xeon-4114.json"
EPYC = FIXTURES / "reconstructed/epyc-7251.json"
SLICE = "/sys/fs/cgroup/machine.slice"


def recorded(name):
    return FIXTURES / f"recorded/{name}.json"


def expected_report(host):
    return host.with_suffix(".report.txt").read_text()


def slice_of(host):
    return re.search(r'CGROUP_SLICE = "(.*)"', expected_report(host))[1]


def figure(text):
    print(f"\n    {text}", flush=True)


def wait_until(condition, seconds=90, what=""):
    """Returns how long it took."""
    start = time.monotonic()
    while not condition():
        assert time.monotonic() - start < seconds, f"not within {seconds} s: {what() if callable(what) else what}"
        time.sleep(0.25)
    return time.monotonic() - start


def tool(name):
    found = shutil.which(name, path=f"{CACHE}/servers/usr/bin:{CACHE}/servers/usr/sbin:{os.environ['PATH']}")
    assert found, f"{name} is missing; scripts/test provides it"
    return found


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(mode)
    return path


def unpack(host, root):
    recording = json.loads(host.read_text())
    for path, text in recording["files"].items():
        write(root / path[1:], text)
    for folder in recording["folders"]:
        (root / folder[1:]).mkdir(parents=True, exist_ok=True)
    return root


def snapshot(folder):
    """Every path below a folder, with its mode and its bytes."""
    return {str(path.relative_to(folder)): (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def documented_blocks(page, heading, kind):
    """The code blocks of one kind in one section of a docs page."""
    section = (PROJECT / page).read_text().split(f"# {heading}\n")[1].split("\n##")[0]
    return re.findall(rf"```{kind}\n(.*?)```", section, re.S)


def documented_commands(page, heading):
    return documented_blocks(page, heading, "sh")


def run(*words, env=None, input="", timeout=120, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(words, env={**os.environ, **(env or {})}, input=input, stderr=subprocess.PIPE,
                          encoding="utf-8", timeout=timeout, **options)


class Case(unittest.TestCase):
    """Each test has an empty folder, `work`."""

    maxDiff = None

    def setUp(self):
        self.work = Path(tempfile.mkdtemp())
        self.work.chmod(0o755)
        self.addCleanup(shutil.rmtree, self.work)

    def output(self, *words, status=0, **options):
        result = run(*words, **options)
        self.assertEqual(result.returncode, status, f"{words}\n{result.stdout}{result.stderr}")
        return result.stdout

    def refused(self, words, *parts, status=2, **options):
        """Nothing on standard output, and one line that holds each of the parts."""
        result = run(*words, **options)
        self.assertEqual((result.returncode, result.stdout or ""), (status, ""), f"{words}\n{result.stderr}")
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        for part in parts:
            self.assertIn(str(part), result.stderr)

    def start(self, *words, **options):
        process = subprocess.Popen(words, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def unpacked(self, host):
        """A recording as a folder."""
        return unpack(host, self.work / host.stem)
