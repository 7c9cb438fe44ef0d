"""A real OpenNebula on loopback: oned, its scheduler and its agents over SSH, with dummy VM drivers."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import xml.etree.ElementTree as xml
import xmlrpc.client
from contextlib import closing, suppress
from pathlib import Path

from support.guests import add_vm
from support.project import BUILD, PROJECT, unpack, wait_until, write
from support.sshd import free_port, sshd_command

INSTALLATION = os.environ.get("SLICEPROBE_ONE")
AUTH = "oneadmin:scratch"

# The probes that need no libvirt.
KEPT_PROBES = {"linux_host.rb", "numa_host.rb", "linux_usage.rb", "numa_usage.rb", "name.sh", "version.sh",
               "architecture.sh", "date.sh"}

# Before 7.0 the runner takes a folder in its file system's order. This gives each host another.
RAW_ORDER = """class Dir
  def each(&block) = entries_in_order.shuffle(random: Random.new(ARGV[1].to_i)).each(&block)
  def entries_in_order = Dir.entries(path).sort
end if File.basename($PROGRAM_NAME) == 'monitord-client.rb'
"""

# For the drivers that would open ports or reach the marketplaces.
IDLE_DRIVER = """#!/bin/sh
while read -r action rest; do
    case $action in INIT) echo 'INIT SUCCESS - -' ;; FINALIZE) exit ;; esac
done
"""


class Cloud:
    """Runs on copies of the installation's etc and var. Every host is this machine, with a folder as its `root`."""

    def __init__(self):
        self.work = Path(tempfile.mkdtemp(prefix="one-"))
        self.home, self.copy = self.work / "one", self.work / "copy"
        self.remotes = self.home / "var/remotes"
        self.settings = self.remotes / "etc/im/kvm-probes.d/sliceprobe.conf"
        self.port, self.monitor_port, self.processes, self.timer = free_port(), free_port(), [], None
        self.oned = self.scheduler = None
        ruby = self.home / "lib/ruby"
        self.env = {"PATH": f"{self.work}/path:{BUILD}/bin:{self.home}/bin:/usr/bin:/bin", "HOME": str(self.work), "LANG": "C.UTF-8",
                    "ONE_LOCATION": str(self.home), "ONE_AUTH": str(write(self.work / "auth", AUTH + "\n")),
                    "ONE_XMLRPC": f"http://127.0.0.1:{self.port}/RPC2", "RUBYLIB": str(ruby),
                    "LD_LIBRARY_PATH": str(self.home / "lib")}

    def configure(self, name, changes, more=""):
        path = self.home / "etc" / name
        text = re.sub(r"(?m)^\s*#.*\n", "", path.read_text())
        for pattern, replacement in changes.items():
            text = re.sub(pattern, replacement, text)
        path.write_text(text + more)

    def lay_out(self):
        source = Path(INSTALLATION)
        for folder in ("etc", "var/remotes"):
            shutil.copytree(source / folder, self.home / folder, symlinks=True)
        for folder in ("bin", "lib", "share"):
            (self.home / folder).symlink_to(source / folder)
        for folder in ("var/lock", "var/vms", "var/datastores", "var/.one"):
            (self.home / folder).mkdir()
        for probe in self.remotes.glob("im/kvm-probes.d/[hv]*/*/*"):
            if probe.name not in KEPT_PROBES:
                probe.unlink()
        self.configure("oned.conf", {
            r"(?m)^PORT = \d+": f"PORT = {self.port}", r'(?m)^((?:GRPC_)?LISTEN_ADDRESS) = ".*"': r'\1 = "127.0.0.1"',
            r"(?m)^SCRIPTS_REMOTE_DIR.*": f"SCRIPTS_REMOTE_DIR={self.copy}", r"(?m)^VM_MAD *= *\[[^]]*\]": "",
            r"(?m)^(HM|MARKET|IPAM|AUTH)_MAD *= *\[[^]]*\]": rf'\1_MAD = [ EXECUTABLE = "{write(self.work / "idle", IDLE_DRIVER, 0o755)}" ]',
            r'DATASTORE_CAPACITY_CHECK = "yes"': 'DATASTORE_CAPACITY_CHECK = "no"', r"(SCHED_MAX_WND_TIME|SCHED_RETRY_TIME) *= \d+": r"\1 = 2",
            r"MONITORING_INTERVAL_DATASTORE *= \d+": "MONITORING_INTERVAL_DATASTORE = 5", " -s shared,": " -s dummy,shared,",
            r"MAX_ACTIONS_PER_HOST *= \d+": "MAX_ACTIONS_PER_HOST = 30",
        }, '\nVM_MAD = [ NAME = "dummy", EXECUTABLE = "one_vmm_dummy", TYPE = "xml" ]\nMANAGER_TIMER = 3\n')
        self.configure("monitord.conf", {
            r'\bADDRESS *= ".*"': 'ADDRESS = "127.0.0.1"', r"\bPORT *= \d+": f"PORT = {self.monitor_port}",
            r"BEACON_HOST *= \d+": "BEACON_HOST = 10"}, "\nMANAGER_TIMER = 3\n")
        if (self.home / "etc/sched.conf").exists():
            self.configure("sched.conf", {r'ONE_XMLRPC = ".*"': f'ONE_XMLRPC = "{self.env["ONE_XMLRPC"]}"',
                                          r"SCHED_INTERVAL = \d+": "SCHED_INTERVAL = 2", r"MAX_HOST *= \d+": "MAX_HOST = 30"})

    def spawn(self, *words, **options):
        log = open(self.work / "log", "a")
        self.processes.append(subprocess.Popen(words, env=self.env, stdout=log, stderr=log, stdin=subprocess.DEVNULL,
                                               cwd=self.work, start_new_session=True, **options))
        log.close()
        return self.processes[-1]

    def start_sshd(self):
        preload = write(self.work / "raw_order.rb", RAW_ORDER)
        shared = {name: self.env[name] for name in ("ONE_LOCATION", "RUBYLIB")}
        sshd, ssh = sshd_command(self.work, {**shared, "XDG_STATE_HOME": self.work / "state", "RUBYOPT": f"-r{preload}"})
        write(self.work / "path/ssh", f'#!/bin/sh\ncase $* in */confirmed*) echo >> {self.work}/deliveries; esac\nexec {" ".join(map(str, ssh))} "$@"\n', 0o755)
        self.spawn(*sshd)

    def start(self):
        self.lay_out()
        self.start_sshd()
        self.start_oned()
        self.call("datastore.update", 0, 'TM_MAD = "dummy"', 1)
        self.version = self.call("system.version")

    def start_oned(self, waits=True):
        for lock in self.home.glob("var/lock/*"):
            lock.unlink()
        self.oned = self.spawn(self.home / "bin/oned", "-f")
        if waits:
            wait_until(self.answers, what=self.log)
        if (self.home / "bin/mm_sched").exists():
            self.scheduler = self.spawn(self.home / "bin/mm_sched")

    def stop_oned(self):
        """With its drivers and its scheduler. The hosts' agents go on."""
        for process in filter(None, (self.oned, self.scheduler)):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self.processes.remove(process)

    def log(self):
        return "".join(path.read_text(errors="replace")[-1500:] for path in [self.work / "log", *self.home.glob("var/*.log")])

    def answers(self):
        try:
            return self.call("system.version")
        except OSError:
            return False

    def alive(self):
        return self.oned.poll() is None and (self.scheduler is None or self.scheduler.poll() is None)

    def close(self):
        for process in self.processes:
            try:
                os.killpg(process.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
            process.wait()
        self.stop_agents()
        shutil.rmtree(self.work, ignore_errors=True)

    def stop_agents(self):
        """They leave their session, but each runs a file of this cloud's own copy of the tree."""
        for entry in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                if bytes(self.copy) in entry.read_bytes():
                    os.kill(int(entry.parent.name), signal.SIGKILL)
            except OSError:
                pass

    def attempt(self, method, *arguments):
        with xmlrpc.client.ServerProxy(self.env["ONE_XMLRPC"]) as proxy:
            return getattr(proxy, f"one.{method}")(AUTH, *arguments)[:2]

    def call(self, method, *arguments):
        succeeded, result = self.attempt(method, *arguments)
        assert succeeded, result
        return result

    def run(self, *words, status=0):
        result = subprocess.run(words, env=self.env, capture_output=True, text=True, timeout=600, cwd=self.work)
        assert status is None or result.returncode == status, f"{words}: {result.stdout}{result.stderr}"
        return result.stdout + result.stderr

    def slicectl(self, *words, **options):
        return self.run(BUILD / "bin/slicectl", *words, **options)

    def install(self, *words, **options):
        return self.slicectl("install", "--from", PROJECT / "packaging", *words, **options)

    def start_timer(self, program=BUILD / "bin/slicectl"):
        self.timer = self.spawn("sh", "-c", 'while :; do "$0" sync & sleep 10; done', program)

    def stop_timer(self):
        if self.timer:
            os.killpg(self.timer.pid, signal.SIGKILL)
            self.timer.wait()
        self.timer = None

    def count_deliveries(self):
        """A function that says how often the timer has used SSH from now on."""
        notes = write(self.work / "deliveries", "")
        return lambda: len(notes.read_text())

    def add_settings(self, text):
        with open(self.settings, "a") as settings:
            settings.write(text)

    def prepare_hosts(self, names, recording, prepare=lambda host: None):
        hosts = [Host(self, name, unpack(recording, self.work / "hosts" / name)) for name in names]
        for host in hosts:
            prepare(host)
        self.add_settings("".join(f"[host {host.name}]\nroot = {host.root}\n" for host in hosts))
        return hosts

    def add_hosts(self, names, recording, prepare=lambda host: None):
        hosts = self.prepare_hosts(names, recording, prepare)
        for host in hosts:  # One at a time, since they share one copy of the tree.
            host.id = self.call("host.allocate", host.name, "kvm", "dummy", 0)
            wait_until(lambda: host.text("STATE") == "2" and host.nodes(), what=self.log)
        return hosts

    def remove_hosts(self):
        if not self.alive():  # What aborted oned would do so again at its start.
            self.stop_oned()
            with closing(sqlite3.connect(self.home / "var/one.db")) as database:
                database.executescript("DELETE FROM vm_pool; DELETE FROM host_pool;")
            self.start_oned()
        for vm in xml.fromstring(self.call("vmpool.info", -2, -1, -1, -1)):
            self.call("vm.recover", int(vm.findtext("ID")), 3)
        for host in xml.fromstring(self.call("hostpool.info")):
            wait_until(lambda: self.attempt("host.delete", int(host.findtext("ID")))[0])
        self.stop_agents()


class Host:
    def __init__(self, cloud, name, root):
        self.cloud, self.name, self.root, self.id = cloud, name, root, None

    def document(self):
        return xml.fromstring(self.cloud.call("host.info", self.id))

    def text(self, path):
        return self.document().findtext(path) or ""

    def nodes(self):
        """By node: its TOTAL and the owner of each CPU."""
        return {int(node.findtext("NODE_ID")): (int(node.findtext("MEMORY/TOTAL")), {
                    int(cpu): int(owner) for core in node.iter("CORE") for cpu, owner in re.findall(r"(\d+):(-?\d+)", core.findtext("CPUS"))})
                for node in self.document().iterfind("HOST_SHARE/NUMA_NODES/NODE")}

    def totals(self):
        return {node: total for node, (total, _) in self.nodes().items()}

    def usages(self):
        return {int(node.findtext("NODE_ID")): int(node.findtext("MEMORY/USAGE")) for node in self.document().iterfind("HOST_SHARE/NUMA_NODES/NODE")}

    def pool(self, node, kib):
        """Its PAGES and USAGE."""
        pool = self.document().find(f"HOST_SHARE/NUMA_NODES/NODE[NODE_ID='{node}']/HUGEPAGE[SIZE='{kib}']")
        return int(pool.findtext("PAGES")), int(pool.findtext("USAGE"))

    def reserved(self):
        return {cpu for _, owners in self.nodes().values() for cpu, owner in owners.items() if owner == -2}

    def aborts_oned(self):
        return any(int(node.findtext("MEMORY/TOTAL")) > int(node.findtext("MEMORY/USAGE"))
                   and all(owner == "-2" for core in node.iter("CORE") for owner in re.findall(r":(-?\d+)", core.findtext("CPUS")))
                   for node in self.document().iterfind("HOST_SHARE/NUMA_NODES/NODE"))

    def update(self, text=""):
        self.cloud.call("host.update", self.id, text, 1)

    def set_cpuset(self, name, value):
        (file,) = [*self.root.glob(f"sys/fs/cgroup/cpuset/machine.slice/cpuset.effective_{name}"),
                   *self.root.glob(f"sys/fs/cgroup/machine.slice/cpuset.{name}.effective")]
        write(file.with_name("new"), value + "\n").rename(file)

    def set_pool(self, node, kib, pages):
        for name in ("free_hugepages", "nr_hugepages"):
            file = self.root / f"sys/devices/system/node/node{node}/hugepages/hugepages-{kib}kB" / name
            write(file.with_name("new"), f"{pages}\n").rename(file)

    def run_vm(self, vm, size, held=0):
        """Puts into the host's folder what a running guest shows there."""
        add_vm(self.root, vm, size, held)

    def new_vm(self, template, hold=True):
        return self.cloud.call("vm.allocate", f'CPU = 1\nSCHED_REQUIREMENTS = "ID = {self.id}"\n{template}', hold)

    def fill(self, policy, mebibytes):
        """Deploys one-vCPU pinned VMs until oned refuses. Returns the CPU and the memory node of each."""
        if self.text("TEMPLATE/PIN_POLICY") != "PINNED":  # Any update would apply the reservations.
            self.update('PIN_POLICY = "PINNED"')
        placed = []
        while True:
            vm = self.new_vm(f"MEMORY = {mebibytes}\nTOPOLOGY = [ PIN_POLICY = {policy}, SOCKETS = 1, CORES = 1, THREADS = 1 ]")
            if not self.cloud.attempt("vm.deploy", vm, self.id, True, 0, "")[0]:
                self.cloud.call("vm.recover", vm, 3)
                return placed
            wait_until(lambda: self.pin_of(vm, "CPUS"))
            placed.append((int(self.pin_of(vm, "CPUS")), int(self.pin_of(vm, "MEMORY_NODE_ID"))))

    def pin_of(self, vm, name):
        return xml.fromstring(self.cloud.call("vm.info", vm)).findtext(f"TEMPLATE/NUMA_NODE/{name}")
