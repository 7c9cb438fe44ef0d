"""The outputs that are kept in files: the golden ones of each fixture, and the console examples of the docs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from support.frontend import document, pinned_vms
from support.project import BUILD, FIXTURES, HOSTS, PROJECT, slice_of, write

PAGES = [PROJECT / "README.md", PROJECT / "fixtures/README.md", PROJECT / "packaging/ansible/README.md", *sorted(PROJECT.glob("docs/**/*.md"))]
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)


def transcript(commands, ending=""):
    """Each command with what it prints and an ending, at the project's top and beside an oned with two hosts."""
    with tempfile.TemporaryDirectory() as folder:
        lists = {"onehost": f"<HOST_POOL>{document('xeon-4114.occupied')}{document('epyc-7251.fresh')}</HOST_POOL>",
                 "onevm": f"<VM_POOL>{pinned_vms(document('xeon-4114.occupied'))}</VM_POOL>",
                 "onecluster": "<CLUSTER_POOL/>", "systemctl": ""}
        for name, text in lists.items():
            write(Path(folder, name), f"#!/bin/sh\ncat <<'END'\n{text}\nEND\n", 0o755)
        env = {**os.environ, "PATH": f"{folder}:{BUILD.resolve()}/bin:{os.environ['PATH']}"}
        results = [subprocess.run(command.removeprefix("build/bin/"), shell=True, cwd=PROJECT, env=env, text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for command in commands]
        return "".join(f"$ {command}\n{result.stdout}{ending.format(result.returncode)}" for command, result in zip(commands, results))


def golden_path(host):
    return FIXTURES / f"golden/{host.stem}.txt"


def fresh_texts():
    """Each such file, with the text that it would have now."""
    for page in PAGES:
        yield page, re.sub(r"(?<=```console\n).*?(?=```)", lambda block: transcript(COMMAND.findall(block[0])), page.read_text(), flags=re.S)
    for host in HOSTS:
        root = f"--root {host.relative_to(PROJECT)}"
        yield golden_path(host), transcript([f"probe explain {root} --slice {slice_of(host)}", f"probe check {root} --slice {slice_of(host)}",
                                             f"slicectl plan {root}"], "[exit {}]\n")
