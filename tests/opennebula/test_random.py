"""A seeded sequence of an administrator's steps on a real OpenNebula, with status held to the ledger after each."""

import os
import random
import sys
import time
from collections import Counter

from opennebula.case import NODE_0, NODE_1, RealCase
from opennebula.cloud import AUTH
from opennebula.ledger import POWERED_OFF, RUNNING, UNDEPLOYED, Ledger, cpus_of, pinned, state_of
from support.oned import ids
from support.project import figure, wait_until, write

SEED, STEPS = int(os.environ.get("SLICEPROBE_SEED", 20)), int(os.environ.get("SLICEPROBE_STEPS", 300))
SLICES = ["0-39", NODE_0, NODE_1, "0-3,10-11,20-23,30-31", "4-5,14-17,24-25,34-37", "2-19,22-39"]
TEMPLATES = [pinned(1024), pinned(16 << 10, vcpus=4), pinned(8192, vcpus=8, cells=2), pinned(2048, vcpus=2).replace("THREAD,", "CORE,"),
             pinned(2048, vcpus=2, more=", HUGEPAGE_SIZE = 2"), "MEMORY = 512", "MEMORY = 2048\nTOPOLOGY = [ HUGEPAGE_SIZE = 2 ]",
             *(f"MEMORY = 1024\nTOPOLOGY = [ NODE_AFFINITY = {node} ]" for node in (0, 1))]
WEIGHTS = {"deploy": 26, "migrate": 16, "power_off": 8, "resume": 6, "terminate": 14, "update": 6, "offline": 2, "enable": 5,
           "restart": 2, "change": 7, "mend": 4, "move": 8, "misfit": 2}
BOOKS = {"usage-negative", "usage-differs", "pin-left-behind", "vm-without-pins", "vm-pins-unbooked", "vm-memory-far", "vm-on-forbidden-cpu"}

# OpenNebula's commands take a second each to start. This prints the same lists, and leaves the rest to them.
QUICK_LIST = """#!{python} -IS
import os, sys, xmlrpc.client
if sys.argv[1] != "list":
    os.execv("{command}", sys.argv)
print(xmlrpc.client.ServerProxy(os.environ["ONE_XMLRPC"]).one.{call}("{auth}", *{arguments})[1])
"""


class Random(RealCase):
    def setUp(self):
        for name, call, arguments in (("onehost", "hostpool.info", []), ("onecluster", "clusterpool.info", []),
                                      ("onevm", "vmpool.infoextended", [-2, -1, -1, -1])):
            write(self.cloud.work / "path" / name, QUICK_LIST.format(
                python=sys.executable, command=self.cloud.home / "bin" / name, call=call, auth=AUTH, arguments=arguments), 0o755)
        super().setUp()

    def vm_in(self, *states):
        numbers = [number for number, vm in self.ledger.vms().items() if state_of(vm) in states]
        return self.dice.choice(numbers) if numbers else None

    def act(self, action, *states):
        if (vm := self.vm_in(*states)) is not None:
            self.cloud.call("vm.action", action, vm)

    def place(self, host, vm):
        """A VM that oned accepts now has no CPU outside the slice, whether or not the timer has run."""
        if self.cloud.attempt("vm.deploy", vm, host.id, True, 0, "")[0]:
            wait_until(lambda: state_of(self.ledger.vm(vm)) == RUNNING)
            if any(owner == vm for _, owners in host.nodes().values() for owner in owners.values()) or "PIN_POLICY = THREAD" not in self.templates[vm]:
                self.assertLessEqual(cpus_of(self.ledger.vm(vm)), ids(self.slices[host.name]))

    def deploy(self, host):
        template = self.dice.choice(TEMPLATES)
        vm = self.cloud.call("vm.allocate", f"CPU = 1\n{template}", True)
        self.templates[vm] = template
        self.place(host, vm)
        if state_of(self.ledger.vm(vm)) != RUNNING:
            self.cloud.call("vm.recover", vm, 3)

    def migrate(self, host):
        if (vm := self.vm_in(RUNNING, POWERED_OFF)) is not None:
            self.cloud.attempt("vm.migrate", vm, host.id, self.dice.random() < 0.2, self.dice.random() < 0.3, -1, self.dice.choice((0, 1)))

    def power_off(self, _):
        self.act("poweroff-hard", RUNNING)

    def resume(self, _):
        self.act("resume", POWERED_OFF, UNDEPLOYED)

    def terminate(self, _):
        self.act("terminate-hard", RUNNING, POWERED_OFF)

    def update(self, host):
        text = self.dice.choice(["", 'RACK = "7"', 'ISOLCPUS = "5"', 'ISOLCPUS = ""', 'ISOLCPUS = "none"'])
        host.update(text)
        if "ISOLCPUS" in text:
            self.note_window("an overwritten ISOLCPUS", host, lambda: not {
                cpu for _, owners in host.nodes().values() for cpu, owner in owners.items() if owner == -1} - ids(host.text("TEMPLATE/CGROUP_ALLOWED"))
                or all(host.totals()[node] <= usage for node, usage in host.usages().items()) or host.text("STATE") == "8")

    def offline(self, host):
        self.cloud.call("host.status", host.id, 2)

    def enable(self, _):
        for host in self.hosts:
            if host.text("STATE") == "8":
                self.cloud.call("host.status", host.id, 0)
                self.wait(host, lambda: host.text("STATE") == "2" and host.text("HOST_SHARE/TOTAL_CPU") == str(100 * len(ids(self.slices[host.name]))))

    def restart(self, _):
        self.cloud.stop_oned()
        self.cloud.start_oned()

    def change(self, host):
        cpus = self.slices[host.name] = self.dice.choice(SLICES)
        host.set_cpuset("cpus", cpus)
        if host.text("STATE") != "8":
            self.note_window("a change unheard", host, lambda: ids(host.text("TEMPLATE/CGROUP_ALLOWED")) == ids(cpus))

    def mend(self, _):
        self.paste("usage-negative", "usage-differs", "pin-left-behind")
        self.assertEqual({name for name, _ in self.ledger.faults()} & {"usage-negative", "usage-differs", "pin-left-behind"}, set())

    def move(self, _):
        """No remedy spoils a host's books, whatever state the VM and the hosts are in."""
        spoilt = {"usage-negative", "usage-differs", "pin-left-behind", "vm-pins-unbooked"}
        before = self.ledger.faults()
        for remedy in [each["remedy"] for each in self.status() if each["name"].startswith("vm-") and each["remedy"]][:1]:
            self.cloud.run("sh", "-c", remedy)
            self.moves += 1
        self.assertEqual({fault for fault in self.ledger.faults() - before if fault[0] in spoilt}, set())

    def misfit(self, host):
        """A VM keeps the pins of its last host, and its end takes a USAGE below zero. Chance alone seldom does that."""
        target = self.dice.choice([each for each in self.hosts if each is not host])
        self.enable(host)
        for each, cpus in ((host, SLICES[0]), (target, SLICES[3])):
            self.slices[each.name] = cpus
            self.change_slice(each, cpus)
        self.cloud.slicectl("sync", status=None)
        time.sleep(8)
        vm = self.cloud.call("vm.allocate", "CPU = 1\n" + pinned(100 << 10, vcpus=10), True)
        self.templates[vm] = "PIN_POLICY = THREAD"
        self.cloud.attempt("vm.deploy", vm, host.id, False, 0, "")
        wait_until(self.ledger.at_rest)
        self.cloud.attempt("vm.migrate", vm, target.id, False, False, -1, 1)
        time.sleep(1)
        wait_until(self.ledger.at_rest)
        self.provoked.update(each["name"] for each in self.status() if each["name"] in BOOKS)
        self.cloud.call("vm.recover", vm, 3)

    def note_window(self, name, host, has_closed):
        self.windows[name] = max(self.windows[name], self.wait(host, has_closed, 60))

    def test_oned_never_aborts_and_status_tells_the_truth(self):
        self.dice, self.ledger, self.templates, self.windows = random.Random(SEED), Ledger(self.cloud), {}, Counter()
        self.moves = 0
        self.slices = {"first": SLICES[0], "second": SLICES[3], "third": SLICES[1]}
        self.hosts, seen = self.pinned_hosts(**self.slices), Counter()
        self.provoked = seen
        for host in self.hosts:
            for node in (0, 1):
                host.set_pool(node, 2048, 4096)
            self.wait(host, lambda: host.pool(0, 2048)[0] == 4096)
        for number in range(STEPS):
            (step,), host = self.dice.choices(list(WEIGHTS), list(WEIGHTS.values())), self.dice.choice(self.hosts)
            step = "misfit" if number == 0 else step  # While the first host is empty, so that the VM gets pins.
            getattr(self, step)(host)
            time.sleep(0.3)
            wait_until(self.ledger.at_rest, what=self.cloud.log)
            # Nothing can keep a VM that leaves from taking a USAGE below zero. The timer must then disarm it.
            for each in self.hosts:
                self.note_window("open to the abort", each, lambda: not each.aborts_oned())
            before = self.ledger.faults()
            said = {(each["name"], each["host"]) for each in self.status() if each["name"] in BOOKS}
            after = self.ledger.faults()
            where = f"step {number} of seed {SEED}, {step} on {host.name}"
            self.assertTrue(self.cloud.alive(), where)
            self.assertLessEqual(before & after, said, where)
            self.assertLessEqual(said, before | after, where)
            seen.update({name for name, _ in said})
        figure(f"{STEPS} steps, {self.moves} remedies that moved a VM; steps with each fault: {dict(seen)}")
        figure("longest windows: " + ", ".join(f"{name} {seconds:.0f} s" for name, seconds in self.windows.items()))
        self.assertGreaterEqual(len(seen), 4)
