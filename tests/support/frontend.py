"""A scratch front-end: a remotes tree with stand-ins for the stock probes, and a stand-in onehost."""

import os
import re
import shutil
from xml.sax.saxutils import escape

from support.project import BUILD, FIXTURES, PROJECT, Case, write

# Root would be allowed to install the timer on this machine.
UNPRIVILEGED = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

ONEHOST = """#!/bin/sh
cd "$(dirname "$0")/.."
case $1 in
    list) [ "$2" = -x ] && cat pool.xml ;;
    update)
        [ -f "$3" ] && [ "$4" = --append ] || exit 9
        [ ! -e "fails-$2" ] || { echo "[one.host.update] Error getting host [$2]."; exit 255; }
        echo update "$2" $(cat "$3") >> calls ;;
    sync) echo sync with $(find remotes -name '*-sliceprobe.sh' | wc -l) shims >> calls ;;
    *) exit 9 ;;
esac
"""

# What the stock probes say of the Xeon: all of it.
STOCK = {
    "system/linux_host.rb": 'TOTALCPU = "4000"\nTOTALMEMORY = "334146072"\nCGROUPS_VERSION = "1"\n',
    "system/numa_host.rb": "".join(
        f'CORE = [ NODE_ID = "{cpu // 10}", ID = "{[0, 1, 2, 3, 4, 8, 9, 10, 11, 12][cpu % 10]}", CPUS = "{cpu},{cpu + 20}" ]\n'
        for cpu in range(20)) + "".join(
        f'MEMORY_NODE = [ NODE_ID = "{node}", TOTAL = "{total}", DISTANCE = "{node} {1 - node}" ]\n'
        for node, total in enumerate([166373912, 167772160])),
    "monitor/linux_usage.rb": 'USEDMEMORY = "1"\nFREEMEMORY = "334146071"\nUSEDCPU = "0"\nFREECPU = "4000"\n',
}

# The runner starts each executable, and joins their output. Before 7.0 its order can be any.
RUNNER = ('folder=$1/im/kvm-probes.d/$2; for name in $(ls ${ORDER-} "$folder"); do '
          '[ ! -x "$folder/$name" ] || echo "<XML/>" | "$folder/$name" kvm 7 "$3" || exit 1; done')


def document(name):
    return (FIXTURES / f"opennebula/{name}.xml").read_text()


def xeon(state, number, **attributes):
    """A real document under another id, and with attributes that win over its own."""
    text = re.sub(r"<ID>\d+</ID>", f"<ID>{number}</ID>", document(f"xeon-4114.{state}"), count=1)
    if name := attributes.pop("name", None):
        text = re.sub(r"<NAME>.*?</NAME>", f"<NAME>{name}</NAME>", text, count=1)
    return text.replace("<TEMPLATE>", "<TEMPLATE>" + "".join(f"<{key}>{value}</{key}>" for key, value in attributes.items()))


def reported(report, number=7, name="kvm1", state="applied", **attributes):
    """That document with the attributes and the totals of a report."""
    text = xeon(state, number, name=name, **{**{key: escape(value) for key, value in report.attributes.items()}, **attributes})
    totals = iter(report.totals().values())
    text = re.sub(r"<TOTAL>.*?</TOTAL>", lambda _: f"<TOTAL>{next(totals)}</TOTAL>", text)
    return re.sub(r"<(TOTAL|MAX)_MEM>.*?</\1_MEM>", rf"<\1_MEM>{report['TOTALMEMORY']}</\1_MEM>", text)


def vm(number, host, cells, state=(3, 3), policy="THREAD"):
    """As the extended list has it. Each cell is its CPUs, its node and its KiB."""
    nodes = "".join(f"<NUMA_NODE><CPUS>{cpus}</CPUS><NODE_ID>{node}</NODE_ID><MEMORY_NODE_ID>{node}</MEMORY_NODE_ID>"
                    f"<MEMORY>{kib}</MEMORY><TOTAL_CPUS>1</TOTAL_CPUS></NUMA_NODE>" for cpus, node, kib in cells)
    return (f"<VM><ID>{number}</ID><STATE>{state[0]}</STATE><LCM_STATE>{state[1]}</LCM_STATE><TEMPLATE>{nodes}<TOPOLOGY><PIN_POLICY>{policy}"
            f"</PIN_POLICY></TOPOLOGY></TEMPLATE><HISTORY_RECORDS><HISTORY><HID>{host}</HID></HISTORY></HISTORY_RECORDS></VM>")


def pinned_vms(text):
    """The VMs of a host's document, where each has one CPU and 128 MiB."""
    host = re.search(r"<ID>(\d+)", text)[1]
    return "".join(vm(owner, host, [(cpu, node, 131072)]) for node, part in enumerate(text.split("</NODE>"))
                   for cpu, owner in re.findall(r"[\[,](\d+):(\d+)", part))


def with_usage(text, node, kib):
    parts = text.split("<MEMORY>")
    parts[node + 1] = re.sub(r"<USAGE>.*?</USAGE>", f"<USAGE>{kib}</USAGE>", parts[node + 1], count=1)
    return "<MEMORY>".join(parts)


class FrontEndCase(Case):
    def setUp(self):
        super().setUp()
        self.remotes = self.work / "remotes"
        self.settings = self.remotes / "etc/im/kvm-probes.d/sliceprobe.conf"
        self.live = {"PATH": f"{self.work}/path:{os.environ['PATH']}", "XDG_STATE_HOME": str(self.work / "state")}
        for name, kind in (("onevm", "VM"), ("onecluster", "CLUSTER")):
            write(self.work / "path" / name, f'#!/bin/sh\ncat "{write(self.work / f"{name}.xml", f"<{kind}_POOL/>")}"\n', 0o755)
        write(self.work / "path/systemctl", "#!/bin/sh\nexit 1\n", 0o755)
        write(self.work / "path/onehost", ONEHOST, 0o755)
        write(self.work / "calls", "")
        self.hosts()
        for driver in ("kvm", "lxc"):
            for name, text in STOCK.items():
                write(self.remotes / f"im/{driver}-probes.d/host" / name, f"#!/bin/sh\ncat <<'END'\n{text}END\n", 0o755)

    def hosts(self, *documents):
        write(self.work / "pool.xml", f"<HOST_POOL>{''.join(documents)}</HOST_POOL>")

    def calls(self):
        return (self.work / "calls").read_text().splitlines()

    def installer(self):
        """That of a built checkout."""
        checkout = self.work / "checkout"
        if not checkout.exists():
            shutil.copytree(PROJECT / "packaging", checkout / "packaging")
            (checkout / "build/bin").mkdir(parents=True)
            for name in ("probe", "slicectl"):
                shutil.copy(BUILD / "bin" / name, checkout / "build/bin")
        return checkout / "packaging/install"

    def hand_over(self):
        if UNPRIVILEGED:
            self.output("chown", "-R", "65534:65534", self.work)

    def install(self, *options, installer=None, status=0):
        installer = installer or self.installer()
        self.hand_over()
        return self.output(installer, "--remotes", self.remotes, *options, env=self.live, status=status, **UNPRIVILEGED)

    def section(self, name="system", host="kvm1", env=None, **options):
        self.hand_over()
        return self.output("sh", "-c", RUNNER, "runner", self.remotes, "vm/status" if name == "status" else f"host/{name}", host,
                           env={**self.live, **(env or {})}, **UNPRIVILEGED, **options)

    def local_ssh(self):
        """An ssh that runs its command here, where the tree stands for each host's copy, and notes the host."""
        write(self.work / "config", f"SCRIPTS_REMOTE_DIR={self.remotes}\n")
        write(self.work / "path/ssh", f'#!/bin/sh\necho "ssh $4" >> {self.work}/calls\nexec sh -c "$5"\n', 0o755)

    def as_owner(self, *words, **options):
        """Runs slicectl as the owner of the tree."""
        program = self.installer().parents[1] / "build/bin/slicectl"
        self.hand_over()
        return self.output(program, *words, "--remotes", self.remotes, env=self.live, **UNPRIVILEGED, **options)
