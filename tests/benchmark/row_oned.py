"""A fleet on the real OpenNebula in $SLICEPROBE_ONE: a change of 100 slices, and the cost of the idle timer."""
import base64
import os
import socket
import sys
import time
import xml.etree.ElementTree as xml
import zlib
from contextlib import closing
from pathlib import Path

from timing import PROJECT

sys.path.append(str(PROJECT / "tests"))
from opennebula.cloud import INSTALLATION, Cloud
from support.project import XEON, wait_until

PERIOD = 10


def pool(cloud):
    return xml.fromstring(cloud.call("hostpool.info"))


def seconds_until(cloud, conditions):
    """For each condition, when it first held for every host."""
    start, took = time.monotonic(), [None] * len(conditions)
    while None in took:
        assert time.monotonic() - start < 600, cloud.log()
        time.sleep(1)
        hosts = pool(cloud)
        took = [seen or (time.monotonic() - start if all(map(holds, hosts)) else None) for seen, holds in zip(took, conditions)]
    return took


def is_open(host):
    return any(int(total.text) > 0 for total in host.iterfind("HOST_SHARE/NUMA_NODES/NODE/MEMORY/TOTAL"))


def has_reserved(cpu):
    return lambda host: any(f"{cpu}:-2" in cpus.text.split(",") for cpus in host.iter("CPUS"))


def shrink(cloud, count):
    """Each host has a real agent. They all share this machine with oned, so the stock probes are left out."""
    for probe in cloud.remotes.glob("im/kvm-probes.d/host/[sm]*/*"):
        if "sliceprobe" not in probe.name:
            probe.unlink()
    hosts = cloud.prepare_hosts([f"kvm{number}" for number in range(count)], XEON, lambda host: host.set_cpuset("cpus", "0-39"))
    for batch in [hosts[:1], *(hosts[at:at + 11] for at in range(1, count, 11))]:
        for host in batch:
            cloud.call("host.allocate", host.name, "kvm", "dummy", 0)
        seconds_until(cloud, [lambda host: host.findtext("STATE") == "2"])
    cloud.start_timer()
    seconds_until(cloud, [lambda host: is_open(host) and host.findtext("TEMPLATE/SLICEPROBE_ANSWER")])
    for cpu in (0, 1, 2):
        time.sleep(2 * PERIOD + 3)
        for host in hosts:
            host.set_cpuset("cpus", f"{cpu + 1}-39")
        reserved = has_reserved(cpu)
        took = seconds_until(cloud, [lambda host: reserved(host) or not is_open(host), reserved, lambda host: reserved(host) and is_open(host)])
        yield f"| {count} | {' | '.join(f'{each:.0f} s' for each in took)} |"


def cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def idle(cloud, counts):
    """One real host, and others without an agent that get a copy of its report."""
    (host,) = cloud.add_hosts(["kvm"], XEON)
    report = cloud.run("sh", "-c", 'for probe in "$0"/*; do [ ! -x "$probe" ] || "$probe" kvm "$1" kvm </dev/null; done',
                       cloud.copy / "im/kvm-probes.d/host/system", str(host.id))
    packed = base64.b64encode(zlib.compress(report.encode())).decode()
    for count in counts:
        for number in range(len(pool(cloud)), count):
            host.id = cloud.call("host.allocate", f"kvm{number}", "none", "dummy", 0)

            def has_report():
                with socket.socket(type=socket.SOCK_DGRAM) as sender:
                    sender.sendto(f"SYSTEM_HOST SUCCESS {host.id} {int(time.time())} {packed}".encode(), ("127.0.0.1", cloud.monitor_port))
                time.sleep(0.03)
                return host.nodes()
            wait_until(has_report, what=cloud.log)
        size, before = len(cloud.call("hostpool.info")), cpu_seconds(cloud.oned)
        for _ in range(10):
            cloud.slicectl("sync", "--dry-run")
        cost = (cpu_seconds(cloud.oned) - before) / 10
        yield f"| {count} | {size / (1 << 20):.1f} MiB | {cost * 1000:.0f} ms | {cost / PERIOD:.2%} |"


def on_a_cloud(measure, argument):
    with closing(Cloud()) as cloud:
        cloud.start()
        cloud.install()
        yield from measure(cloud, argument)


def rows():
    if not INSTALLATION:
        yield "Not measured: SLICEPROBE_ONE names no OpenNebula; see docs/dev/testing.md"
        return
    yield "| Hosts | List | oned's CPU time for a run | Share of a core |\n" + "| --- " * 4 + "|"
    yield from on_a_cloud(idle, (100, 1000))
    yield "\n| Hosts | No pin on the lost CPU | It is reserved | Open again |\n" + "| --- " * 4 + "|"
    yield from on_a_cloud(shrink, 100)
