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


def write_faulty_fleet(work, count):
    """Hosts that are full of VMs, of which three each are on forbidden CPUs."""
    host = (PROJECT / "fixtures/opennebula/xeon-4114.occupied.xml").read_text()
    hosts, vms = [], []
    for n in range(count):
        text = re.sub(r"(?<=[\[,])(\d+):(-1|\d+)", lambda pin: f"{pin[1]}:{n * 40 + int(pin[1])}", host)
        pins = [(int(cpu), int(owner)) for cpu, owner in re.findall(r"(?<=[\[,])(\d+):(\d+)", text)]
        text = re.sub(r"(?s)<VMS>.*</VMS>", f"<VMS>{''.join(f'<ID>{owner}</ID>' for _, owner in pins)}</VMS>", text)
        usages = iter([sum(cpu % 20 // 10 == node for cpu, _ in pins) << 17 for node in (0, 1)])
        text = re.sub(r"(</TOTAL>\s*<USAGE>).*?(</USAGE>)", lambda at: f"{at[1]}{next(usages)}{at[2]}", text)
        hosts.append(re.sub(r"<ID>\d+</ID>\s*<NAME>[^<]*", f"<ID>{n}</ID><NAME>kvm{n}", text, count=1))
        vms += [f"<VM><ID>{owner}</ID><STATE>3</STATE><LCM_STATE>3</LCM_STATE><TEMPLATE><NUMA_NODE><CPUS>{cpu}</CPUS><NODE_ID>{cpu % 20 // 10}</NODE_ID>"
                f"<MEMORY_NODE_ID>{cpu % 20 // 10}</MEMORY_NODE_ID><MEMORY>131072</MEMORY></NUMA_NODE><TOPOLOGY><PIN_POLICY>THREAD</PIN_POLICY></TOPOLOGY>"
                f"</TEMPLATE><HISTORY_RECORDS><HISTORY><HID>{n}</HID></HISTORY></HISTORY_RECORDS></VM>" for cpu, owner in pins]
    Path(work, "pool.xml").write_text(f"<HOST_POOL>{''.join(hosts)}</HOST_POOL>")
    Path(work, "vms.xml").write_text(f"<VM_POOL>{''.join(vms)}</VM_POOL>")
    return len(vms)


def rows():
    with tempfile.TemporaryDirectory() as work:
        stand_in(work, "onehost", f'if [ "$1" = list ]; then exec cat {work}/pool.xml; else exec sleep 1; fi')
        stand_in(work, "onevm", "echo '<VM_POOL/>'")
        stand_in(work, "onecluster", "echo '<CLUSTER_POOL/>'")
        os.environ.update(PATH=f"{work}:{os.environ['PATH']}", XDG_STATE_HOME=work)
        Path(work, "im/sliceprobe").mkdir(parents=True)  # So that sync keeps a confirmation for each host.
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
        stand_in(work, "onevm", f"exec cat {work}/vms.xml")
        yield "\n| Full hosts with faults | VMs | sync | status |\n" + "| --- " * 4 + "|"
        for count in (100, 1000, 10_000):
            vms = write_faulty_fleet(work, count)
            got = medians({"sync": sync, "status": [*commands["status"], "--ignore", "vm-on-forbidden-cpu"]}, 3)
            yield f"| {count} | {vms} | {got['sync'][0] / 1e6:.2f} s | {got['status'][0] / 1e6:.2f} s |"
        write_pool(work, "pending", 500)
        yield f"\n500 updates of 1 s each: {medians({'sync': sync}, 1)['sync'][1] / 1e6:.0f} s"
