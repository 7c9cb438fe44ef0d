"""Overcommit, refusals and a trial on a real OpenNebula. The VMs are the dummy driver's, and folders of the host."""

import re
import shutil
import time
from pathlib import Path

from opennebula.case import RealCase
from opennebula.ledger import PENDING, POWERED_OFF, RUNNING, UNDEPLOYED, Ledger, state_of
from support.guests import GIB
from support.oned import ids
from support.project import PROBE, XEON, figure, run, wait_until, write

ACTIONS = Path("/tmp/opennebula_dummy_actions")  # Where the dummy driver looks for what to fail.
SUSPENDED, STOPPED = ("5", "0"), ("4", "0")


class Use(RealCase):
    def setUp(self):
        super().setUp()
        self.ledger = Ledger(self.cloud)
        self.addCleanup(self.cloud.call, "cluster.update", 0, 'RESERVED_MEM = ""\nRESERVED_CPU = ""', 0)

    def reach(self, vm, state):
        wait_until(lambda: state_of(self.ledger.vm(vm)) == state, what=lambda: state_of(self.ledger.vm(vm)))
        return vm

    def those(self, state):
        return [number for number, vm in self.ledger.vms().items() if state_of(vm) == state]

    def test_a_cluster_fills_to_oneds_limit_and_closes_before_a_kill(self):
        host = self.host("overbooked", cpus="0-39")
        for _ in range(14):
            host.new_vm("MEMORY = 32768", hold=False)
        wait_until(lambda: len(self.those(RUNNING)) == 8)  # Of 273 GiB
        self.cloud.call("cluster.update", 0, 'RESERVED_MEM = "-50%"', 1)
        wait_until(lambda: len(self.those(RUNNING)) == 12)
        for vm in self.those(RUNNING):
            host.run_vm(vm, 32 * GIB, 16 * GIB)
        time.sleep(25)
        self.assertEqual((self.findings(), len(self.those(PENDING))), (set(), 2))
        self.reach(host.new_vm("MEMORY = 8192\nTOPOLOGY = [ NODE_AFFINITY = 1 ]", hold=False), RUNNING)

        # A number, unlike a percentage, would keep a total of 0 open.
        self.cloud.call("cluster.update", 0, f"RESERVED_MEM = {-140 << 20}", 1)
        running = self.those(RUNNING)
        for vm in running[:12]:
            host.run_vm(vm, 32 * GIB, 22 * GIB)
        figure(f"a host near its limit was closed after {self.wait(host, lambda: int(host.text('HOST_SHARE/TOTAL_MEM')) <= 0):.0f} s")
        self.wait(host, lambda: host.text("HOST_SHARE/MAX_MEM") == "0")
        self.cloud.call("cluster.update", 0, f"RESERVED_MEM = {-1000 << 20}", 1)
        self.wait(host, lambda: host.text("HOST_SHARE/TOTAL_MEM") == str(-1000 << 20))
        small = host.new_vm("MEMORY = 128", hold=False)
        time.sleep(8)
        self.assertEqual((state_of(self.ledger.vm(small)), self.findings()), (PENDING, {("near-limit", "overbooked")}))
        for vm in running[:12]:
            host.run_vm(vm, 32 * GIB, 16 * GIB)
        self.reach(small, RUNNING)

    def refuse(self, host, vm, action, cause, state):
        """The driver fails that action, as libvirt does after the hook's refusal, of which the host gets the note."""
        self.addCleanup(shutil.rmtree, ACTIONS, ignore_errors=True)
        write(ACTIONS / action, "failure\n")
        cause()
        time.sleep(3)
        self.reach(vm, state)
        shutil.rmtree(ACTIONS)
        (host.root / "run").mkdir(exist_ok=True)
        run(PROBE, "admit", "--root", host.root, "--hook", host.root / "run/sliceprobe-refusals.json",
            input=f"<domain><name>one-{vm}</name><memory unit='GiB'>400</memory></domain>")
        self.wait(host, lambda: re.search(rf"(^|\|){vm} ", host.text("TEMPLATE/CGROUP_REFUSED")))

    def test_each_refusal_is_named_and_its_cure_works_as_written(self):
        home, other = self.host("home", cpus="0-39"), self.host("other", cpus="0-39")

        def act(vm, action):
            return lambda: self.cloud.call("vm.action", action, vm)

        def started():
            vm = home.new_vm("MEMORY = 128")
            self.cloud.call("vm.deploy", vm, home.id, True, 0, "")
            return self.reach(vm, RUNNING)

        def cure(vm):
            self.assertEqual(len(self.paste("vm-refused")), 1)
            self.reach(vm, RUNNING)
            self.cloud.call("vm.recover", vm, 3)

        vm = home.new_vm("MEMORY = 128")
        self.refuse(home, vm, "deploy", act(vm, "release"), ("3", "36"))
        cure(vm)
        for action, rests, fails, ends in (("undeploy-hard", UNDEPLOYED, "deploy", ("3", "47")), ("stop", STOPPED, "restore", ("3", "48")),
                                           ("poweroff-hard", POWERED_OFF, "deploy", POWERED_OFF), ("suspend", SUSPENDED, "restore", SUSPENDED)):
            vm = started()
            act(vm, action)()
            self.refuse(home, self.reach(vm, rests), fails, act(vm, "resume"), ends)
            cure(vm)
        vm = started()
        self.refuse(other, vm, "restore", lambda: self.cloud.call("vm.migrate", vm, other.id, False, False, -1, 0), ("3", "37"))
        cure(vm)
        vm = started()
        self.refuse(other, vm, "migrate", lambda: self.cloud.call("vm.migrate", vm, other.id, True, False, -1, 0), RUNNING)
        self.assertEqual(self.findings(), set())
        self.assertIn(f"VM {vm} does not fit", self.cloud.slicectl("status", "--format", "json"))

    def test_a_trial_shows_its_result_and_gives_back_the_fleet_of_before(self):
        def fleet():
            return [(host.reserved(), *(host.text(f"TEMPLATE/{name}") for name in ("ISOLCPUS", "RESERVED_MEM", "RESERVED_CPU")),
                     host.text("HOST_SHARE/MAX_MEM"), host.text("HOST_SHARE/MAX_CPU"),
                     [each.tag for each in host.document().find("TEMPLATE") if each.tag.startswith(("CGROUP_", "SLICEPROBE_"))]) for host in hosts]

        self.cloud.install("--uninstall")
        write(self.cloud.settings, "")
        hosts = self.cloud.add_hosts(["kvm1", "kvm2"], XEON)
        hosts[0].update('ISOLCPUS = "0"')
        self.cloud.call("cluster.update", 0, "RESERVED_MEM = 1048576\nRESERVED_CPU = 100", 1)
        before = fleet()
        said = self.cloud.install("--dry-run", "--only", "kvm1")
        self.assertRegex(said, r"kvm1 .* 33 +273 GiB\n  RESERVED_CPU is 100 on cluster 0.*\n  RESERVED_MEM is 1048576 on cluster 0")
        self.assertRegex(said, r"kvm2 .* unchanged")
        self.assertEqual(fleet(), before)
        self.assertIn("counts twice on kvm1", self.cloud.install("--only", "kvm1"))
        self.copy_tree()
        self.wait(hosts[0], lambda: hosts[0].reserved() >= ids("0,11-13"))
        self.assertEqual(len(self.paste("double-reservation")), 2)
        self.assertEqual((hosts[0].text("HOST_SHARE/MAX_MEM"), fleet()[1]), (str(273 << 20), before[1]))
        self.cloud.install("--uninstall")
        for status in (2, 0):  # In place of ten minutes' wait for the next report.
            self.cloud.call("host.status", hosts[0].id, status)
        # oned never forgets the cores of the Xeon, which this machine lacks.
        wait_until(lambda: fleet() == before, what=lambda: (fleet(), before))
