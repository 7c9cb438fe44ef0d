"""Exclusive cores under systemd and libvirt, as docs/exec.md sets them up. The tests run in order, on one guest of each Debian."""

import re
import shutil
import statistics
import subprocess
import unittest

from lab.guest import machine
from lab.hypervisor import Hypervisor
from support.oned import ids
from support.project import BUILD, CACHE, PROJECT, documented_blocks, documented_commands, figure, write

CPUS = 12
POLLERS, DROP_IN = documented_blocks("docs/exec.md", "Exclusive cores", "ini")
BASE = "[system.slice]\ncores = 1\n"
STORAGE = "[storage.slice]\ncores = 1\nservices = busy\n"
TAKE = "/usr/bin/slicectl exec --slice pollers.slice --count 1"
UNITS = {"nginx.service.d/cores.conf": DROP_IN,
         "poller.service": f"[Service]\nUser=nobody\nSlice=pollers.slice\nDelegate=cpuset\n"
                           f"ExecStart={TAKE} --threads multiThreaded -- oracle wander {CPUS}\n"
                           "[Install]\nWantedBy=multi-user.target\n",
         "busy.service": f"[Service]\nExecStart=sh -c 'oracle wander {CPUS} & oracle burn 9999 1'\n"}
PER_CPU_THREAD = r"(swapper|kworker|ksoftirqd|migration|cpuhp)/{}\b"
# The client is in system.slice. Each line of the result is a CPU, and a thread that the scheduler has put on it.
# The kernel starts each thread of its own on any CPU, and binds it once it sleeps. That first run is left out.
TRACE = r"""cd /sys/kernel/tracing; systemctl start busy
    echo 2048 > buffer_size_kb; : > trace; echo 'parent_pid == 2' > events/sched/sched_process_fork/filter
    echo sched_process_fork sched_switch > set_event
    bash -c 'for request in $(seq 20); do exec 3<>/dev/tcp/127.0.0.1/80; printf "GET / HTTP/1.0\r\n\r\n" >&3; grep -q "200 OK" <&3 || exit 1; sleep 0.3; done'
    : > set_event; systemctl freeze busy
    test "$(cat per_cpu/*/stats | awk '/^overrun/ { lost += $2 } END { print lost }')" = 0
    awk 'function field(name) { match($0, name "=[^ ]+"); return substr($0, RSTART + length(name) + 1, RLENGTH - length(name) - 1) }
        /sched_process_fork/ { newborn[field("child_pid")] }
        /sched_switch/ { if (field("prev_state") !~ /^R/) delete newborn[field("prev_pid")]
            if (field("next_pid") in newborn) next
            match($0, /\[[0-9]+\]/); cpu = substr($0, RSTART + 1, RLENGTH - 2) + 0
            sub(/.*next_comm=/, ""); sub(/ next_prio.*/, ""); seen[cpu " " $0] }
        END { for (each in seen) print each }' trace"""


def core_of(cpus):
    return {cpu ^ sibling for cpu in cpus for sibling in (0, 1)}


class Debian12(Hypervisor):
    masked = ["libvirt-guests.service"]


class Debian13(Hypervisor):
    image = "neighbours"
    masked = ["libvirt-guests.service", "tuned.service", "openvswitch-switch.service", "ovs-vswitchd.service", "ovsdb-server.service", "dpdk.service"]


class Exclusive:
    """Six cores of two threads: one for the system, two for the pollers, one for storage, and two for VMs."""
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.guest = cls.host()
        cls.addClassCleanup(cls.guest.close)
        subprocess.run([PROJECT / "tests/lab/fetch-nginx", CACHE / "lab"], check=True)
        nginx = CACHE / "lab/nginx"
        if cls.host is Debian13:
            shutil.copytree(nginx, cls.guest.files, symlinks=True)
        write(cls.guest.files / "etc/nginx/nginx.conf", (nginx / "etc/nginx/nginx.conf").read_text())
        write(cls.guest.files / "usr/local/bin/measure", (BUILD / "bin/measure").read_bytes(), 0o755)
        cls.guest.start(machine(2, 3, 1536))
        cls.guest.sh(f"""uname -r | grep -q '^{cls.kernel}[.]'; ln -s /usr/local/bin/slicectl /usr/bin/slicectl
            mkdir -p /etc/sliceprobe /var/log/nginx /var/lib/nginx /var/www/html /etc/nginx/sites-enabled
            ln -sf ../sites-available/default /etc/nginx/sites-enabled; echo hello > /var/www/html/index.html""")

    def sh(self, script):
        return self.guest.sh(script, seconds=900)

    def put(self, path, text):
        self.sh(f"mkdir -p $(dirname {path}); cat > {path} <<'END'\n{text}END")

    def apply(self, layout):
        self.put("/etc/sliceprobe/layout.conf", layout)
        return self.guest.attempt("slicectl apply", seconds=900)

    def applied(self, layout):
        status, said = self.apply(layout)
        self.assertEqual(status, 0, said)
        return said

    def cpus_of(self, cgroup):
        return ids(self.sh(f"cat /sys/fs/cgroup/{cgroup}/cpuset.cpus.effective").strip())

    def threads_of(self, cgroup):
        return set(self.sh(f"find /sys/fs/cgroup/{cgroup} -name cgroup.threads -exec cat {{}} +").split())

    def holders(self):
        """By unit: the process and the CPUs that `pools` shows."""
        rows = re.findall(r"^\S+ +(\d+) +([\d,]+) +\S+ +(\S+)$", self.sh("oracle nobody slicectl pools"), re.M)
        return {unit: (pid, ids(cpus)) for pid, cpus, unit in rows}

    def start(self, action="restart"):
        self.sh(f"systemctl {action} nginx poller; until pgrep -u nobody -x oracle; do systemctl -q is-active poller; sleep 1; done")

    def start_vm(self):
        status, said = self.guest.start_domain("one-7", max(self.cpus_of("machine.slice")), "0-1")
        self.assertEqual(status, 0, said)

    def trace(self):
        """(CPU, name, thread) for each thread that ran, and the threads of the busy service."""
        ran = re.findall(r"^(\d+) (.*) next_pid=(\d+)$", self.sh(TRACE), re.M)
        busy = self.threads_of("*/busy.service")
        self.sh("systemctl thaw busy; systemctl stop busy")
        return [(int(cpu), name, thread) for cpu, name, thread in ran], busy

    def breaches(self, *options):
        return [each for each in self.guest.findings(*options) if each["name"] == "core-not-exclusive"]

    def assert_exclusive(self):
        holders = self.holders()
        self.assertEqual({unit: len(cpus) for unit, (_, cpus) in holders.items()}, {"nginx.service": 1, "poller.service": 2})
        ran, busy = self.trace()
        for others in (busy, self.threads_of("machine.slice")):
            self.assertTrue(others & {thread for _, _, thread in ran}, "a neighbour did not run")
        for unit, (process, cpus) in holders.items():
            own = self.threads_of(f"pollers.slice/{unit}")
            self.assertIn(process, own)
            self.assertLessEqual(core_of(cpus), self.cpus_of("pollers.slice"))
            self.assertEqual({cpu for cpu, _, thread in ran if thread in own}, cpus, unit)
            self.assertEqual([(cpu, name) for cpu, name, thread in ran if cpu in core_of(cpus) and thread not in own
                              and not re.match(PER_CPU_THREAD.format(cpu), name)], [], unit)
        self.assertEqual(self.breaches(), [])
        return holders

    def test_1_the_manuals_example_has_its_core_to_itself(self):
        for name, text in UNITS.items():
            self.put(f"/etc/systemd/system/{name}", text)
        self.put("/etc/sliceprobe/layout.conf", BASE + POLLERS + STORAGE)
        self.assertRegex(self.sh(documented_commands("docs/exec.md", "Exclusive cores")[0]), r"\npollers.slice +exclusive +\d+,\d+ +\d+\n")
        self.sh("systemctl enable nginx poller")
        self.start("start")
        self.start_vm()
        self.assert_exclusive()
        self.assertIn("sched_setaffinity() failed", self.sh("cat /var/log/nginx/error.log"))

    def test_2_and_after_a_restart_and_a_reload(self):
        self.start()
        self.sh("systemctl daemon-reload; systemctl reload nginx; sleep 10")
        self.assert_exclusive()
        self.assertEqual(self.sh("systemctl list-units --all --no-legend 'slicectl-*-release.service'").count("\n"), 1)

    def test_3_the_cpuset_ends_with_the_claim(self):
        whole = self.cpus_of("pollers.slice")
        left = "while systemctl list-units --all --no-legend 'slicectl-*-release.service' | grep -q .; do sleep 1; done\n" \
               "systemctl show -p AllowedCPUs,NeedDaemonReload nginx | sort"
        for ending in ("systemctl stop nginx", "pkill -KILL -o nginx"):
            self.assertEqual(self.sh(f"systemctl start nginx; {ending}; {left}"), "AllowedCPUs=\nNeedDaemonReload=no\n", ending)
        self.put("/etc/systemd/system/nginx.service.d/cores.conf", f"[Service]\nAllowedCPUs={min(whole)},{max(whole)}\n")
        self.sh("systemctl daemon-reload; systemctl start nginx")
        self.assertEqual(self.cpus_of("pollers.slice/nginx.service"), {min(whole), max(whole)})

    def test_4_without_a_cpuset_nginx_strays_and_that_is_seen(self):
        free = min(self.cpus_of("pollers.slice") - self.holders()["poller.service"][1])
        self.put("/etc/sliceprobe/pools.yaml", f"pools: {{exclusive_web: {{cpus: '{free}'}}}}\n")
        self.put("/etc/systemd/system/nginx.service.d/cores.conf",
                 DROP_IN.replace("--slice pollers.slice", "--pools /etc/sliceprobe/pools.yaml --pool exclusive_web"))
        try:
            self.sh("systemctl daemon-reload; systemctl restart nginx")
            ran, _ = self.trace()
            self.assertGreater({cpu for cpu, name, _ in ran if name == "nginx"}, {free})
            self.assertIn(f"no cpuset keeps the command on CPU {free}: that needs --slice", self.sh("journalctl -u nginx"))
            self.assertRegex(self.sh("slicectl pools"), r"(?s)(?=.*nginx.service holds CPU \S+, but may also run on)"
                                                        r"(?=.*nginx.service \(nginx, thread \d+\) may run on CPU \S+, which poller.service holds)")
        finally:
            self.put("/etc/systemd/system/nginx.service.d/cores.conf", DROP_IN)
            self.sh("systemctl daemon-reload; systemctl restart nginx")

    def test_5_a_listed_service_is_named_with_the_lines_that_keep_it_out(self):
        self.sh("virsh destroy one-7")
        self.applied(BASE + POLLERS.replace("nginx", "nginx, busy"))
        self.sh("systemctl start busy; sleep 3; systemctl freeze busy")
        found = self.breaches()
        self.assertEqual(len(found), 2, found)
        self.assertEqual(self.breaches("--root", self.sh("probe record > /tmp/host.json; echo /tmp/host.json").strip())[0]["choices"], found[0]["choices"])
        said = self.sh("slicectl pools; systemctl thaw busy; systemctl stop busy")
        self.assertRegex(said, r"busy.service \(\w+, thread \d+\) may run on CPU \S+, which nginx.service holds")
        section, cores, services = re.search(r"Stop it, .* add (\S+) with '(.*?)' and '(.*?)', and take busy.service out of \[pollers.slice\]", said).groups()
        self.applied(BASE + POLLERS + f"{section}\n{cores}\n{services}\n")
        self.start_vm()
        self.assert_exclusive()

    def test_6_a_changed_layout_moves_only_stopped_workloads(self):
        before = self.holders()
        self.sh("virsh destroy one-7")
        elsewhere = sorted(set(range(2, CPUS)) - self.cpus_of("pollers.slice"))[-4:]
        moved = BASE + POLLERS.replace("cores = 2", f"cpus = {','.join(map(str, elsewhere))}") + STORAGE
        status, said = self.apply(moved)
        self.assertEqual(status, 2, said)
        self.assertRegex(said, r"poller.service needs CPU \S+ for its exclusive claim")
        self.applied(BASE + POLLERS.replace("cores = 2", "cores = 3") + STORAGE)
        self.assertEqual(self.holders(), before)
        self.assertEqual(self.breaches(), [])

        self.sh("systemctl stop nginx poller")
        self.assertIn("Pool exclusive_web of /etc/sliceprobe/pools.yaml does not fit", " ".join(self.applied(moved).split()))
        self.assertEqual(self.guest.attempt("slicectl pools --pools /etc/sliceprobe/pools.yaml --slice pollers.slice")[0], 2)
        self.start()
        self.start_vm()
        self.assertEqual(core_of(set.union(*(cpus for _, cpus in self.assert_exclusive().values()))), set(elsewhere))

    def test_7_and_after_a_reboot(self):
        self.guest.reboot()
        self.sh("systemctl is-active nginx poller")
        self.start_vm()
        self.assert_exclusive()

    def test_8_a_unit_is_told_what_it_needs(self):
        self.sh("systemctl stop nginx poller; virsh destroy one-7")
        look = "sh -c 'cd /sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup); grep -sh . cpuset.cpus cpu.max; true'".replace("$", "$$")
        first = min(self.cpus_of("pollers.slice"))
        for properties, command, needed, shown in [
            ("-p User=nobody", f"{TAKE} -- {look}", "Delegate=cpuset", f"{first}\n"),
            ("-p User=nobody", f"slicectl exec --slice pollers.slice --quota 0.5 -- {look}", "Delegate=cpu", "50000 100000\n"),
            ("-p User=nobody", f"{TAKE} --quota 0.5 -- {look}", "Delegate=cpuset cpu", f"{first}\n50000 100000\n"),
            ("", f"timeout 600 {TAKE} -- {look}", "Delegate=cpuset", f"{first}\n"),
        ]:
            run = f"systemd-run -q --wait --collect -p StandardOutput=truncate:/tmp/said -p Slice=pollers.slice {properties}"
            said = self.sh(f"if {run} {command}; then false; fi; cat /tmp/said")
            self.assertRegex(said, rf"^slicectl: cannot set .* needs this under \[Service\]: {needed}\n$")
            self.assertEqual(self.sh(f"{run} -p '{needed}' {command}; cat /tmp/said"), shown)

    def test_8_a_scope_gets_a_cpuset_and_its_neighbours_stay_pinned(self):
        self.applied(BASE + POLLERS + "[fresh.slice]\ncores = 2\n")
        first, _, _, last = sorted(self.cpus_of("fresh.slice"))
        pinned = "grep Cpus_allowed_list /proc/$(systemctl show -P MainPID pinned)/status | cut -f 2"
        said = self.sh(f"""systemd-run -q -u pinned -p Type=exec -p Slice=fresh.slice -p CPUAffinity={last} sleep 9999
            if grep -q cpuset /sys/fs/cgroup/fresh.slice/cgroup.subtree_control; then false; fi
            systemd-run -q --scope slicectl exec --slice fresh.slice --count 1 -- oracle ask {CPUS} 0 2>/dev/null; {pinned}
            while ls -d /sys/fs/cgroup/fresh.slice/*.scope >/dev/null 2>&1; do sleep 1; done
            systemctl daemon-reload; systemd-run -q --wait -p Slice=fresh.slice true; {pinned}; systemctl stop pinned""")
        self.assertEqual(said.split(), [str(first), str(last), str(last)])

    def test_9_the_cost_of_a_cpuset(self):
        rounds = 11
        for name, place, cpu in [("a new scope", "--scope", 0),
                                 ("a delegated service", "--wait --pipe -p Slice=pollers.slice -p Delegate=cpuset", min(self.cpus_of("pollers.slice")))]:
            commands = [f"/usr/bin/taskset -c {cpu}", "/usr/bin/slicectl exec --slice pollers.slice --", f"{TAKE} --"]
            self.put("/tmp/rounds", "".join(f"measure {words} /bin/true\n" for words in commands) * rounds)
            lines = self.sh(f"systemd-run -q {place} sh -e /tmp/rounds 2>&1 | grep -v '^Running'").splitlines()
            self.assertEqual(len(lines), rounds * len(commands), lines)
            taskset, bare, confined = (statistics.median(int(line.split()[0]) for line in lines[at::len(commands)]) for at in range(len(commands)))
            figure(f"Linux {self.kernel}, exec --slice in {name}: {bare / taskset:.1f} x the CPU time of taskset, and {confined / taskset:.1f} x with a cpuset")

    def test_9_vcpus_sends_a_vm_of_libvirt_to_virsh(self):
        self.put("/tmp/second.xml", """<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'><name>web 1</name>
            <memory unit='MiB'>22</memory><vcpu current='1'>4</vcpu><os><type arch='x86_64' machine='pc'>hvm</type></os><seclabel type='none'/>
            <qemu:commandline><qemu:arg value='-qmp'/><qemu:arg value='unix:/tmp/second.qmp,server=on,wait=off'/></qemu:commandline></domain>\n""")
        self.sh("virsh create --paused /tmp/second.xml")
        status, said = self.guest.attempt("slicectl vcpus --qmp /tmp/second.qmp --quota 1.5")
        self.assertEqual(status, 2, said)
        count = "virsh qemu-monitor-command 'web 1' --hmp info cpus | grep -c CPU"
        self.assertEqual(self.sh(f"{count}; {said.split('run: ')[1]}{count}; virsh -q destroy 'web 1'").split(), ["1", "3"])


class On_6_1(Exclusive, unittest.TestCase):
    host, kernel = Debian12, "6.1"


class On_6_12(Exclusive, unittest.TestCase):
    host, kernel = Debian13, "6.12"
