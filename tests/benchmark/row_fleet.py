"""slicectl sync and status on copies of a real host's document, with a stand-in onehost."""
import os
import re
import tempfile
from pathlib import Path

from timing import BIN, PROJECT, medians


def stand_in(work, name, script):
    Path(work, name).write_text(f"#!/bin/sh\n{script}\n")
    Path(work, name).chmod(0o755)


def write_pool(work, state, count):
    """Returns its size."""
    host = (PROJECT / f"fixtures/opennebula/xeon-4114.{state}.xml").read_text()
    hosts = (re.sub(r"<ID>\d+</ID>\s*<NAME>[^<]*", f"<ID>{n}</ID><NAME>kvm{n}", host, count=1) for n in range(count))
    return Path(work, "pool.xml").write_text(f"<HOST_POOL>{''.join(hosts)}</HOST_POOL>")


def rows():
    with tempfile.TemporaryDirectory() as work:
        stand_in(work, "onehost", f'if [ "$1" = list ]; then exec cat {work}/pool.xml; else exec sleep 1; fi')
        stand_in(work, "onevm", "echo '<VM_POOL/>'")
        stand_in(work, "onecluster", "echo '<CLUSTER_POOL/>'")
        os.environ.update(PATH=f"{work}:{os.environ['PATH']}", XDG_STATE_HOME=work)
        Path(work, "im").mkdir()
        sync, status = ([BIN / "slicectl", name, "--remotes", work] for name in ("sync", "status"))
        commands = {"sync": sync, "status": [*status, "--ignore", "timer-stopped"]}
        write_pool(work, "applied", 1)
        idle = medians(commands, 5)
        yield "| Hosts | List | sync | status | sync's memory | status's memory |\n" + "| --- " * 6 + "|"
        for count in (1000, 10_000):
            size = write_pool(work, "applied", count)
            got = medians(commands, 5)
            cells = [*(f"{got[name][0] / 1e6:.2f} s" for name in commands),
                     *(f"{(got[name][2] - idle[name][2]) * 1024 / size:.1f} x the list" for name in commands)]
            yield f"| {count} | {size / (1 << 20):.0f} MiB | {' | '.join(cells)} |"
        write_pool(work, "pending", 500)
        yield f"\n500 updates of 1 s each: {medians({'sync': sync}, 1)['sync'][1] / 1e6:.0f} s"
