"""Ordinary administration that spoils oned's books or opens a window, on a real OpenNebula."""

import itertools
import re
import sqlite3
import time
from contextlib import closing
from http.client import HTTPException
from xml.parsers.expat import ExpatError

from opennebula.case import NODE_0, NODE_1, RealCase
from opennebula.ledger import DONE, POWERED_OFF, RUNNING, UNDEPLOYED, Ledger, cpus_of, pinned, state_of
from support.frontend import xeon
from support.oned import ids
from support.project import figure, wait_until, write

ALL, TWO_A_NODE = "0-39", "0,10,20,30"
GIB = 1 << 20  # In KiB.


class Books(RealCase):
    def setUp(self):
        super().setUp()
        self.ledger = Ledger(self.cloud)

    def reach(self, vm, state):
        wait_until(lambda: state_of(self.ledger.vm(vm)) == state, what=lambda: state_of(self.ledger.vm(vm)))
        return vm

    def run_vm(self, host, template):
        vm = self.cloud.call("vm.allocate", f"CPU = 1\n{template}", True)
        self.cloud.call("vm.deploy", vm, host.id, True, 0, "")
        return self.reach(vm, RUNNING)

    def act(self, action, vm, state):
        self.cloud.call("vm.action", action, vm)
        return self.reach(vm, state)

    def home_of(self, vm):
        return int(self.ledger.vm(vm).findall("HISTORY_RECORDS/HISTORY/HID")[-1].text)

    def migrate(self, vm, host, state=RUNNING):
        self.cloud.run("onevm", "migrate", "--poff", str(vm), str(host.id))
        wait_until(lambda: self.home_of(vm) == host.id and str(vm) in [each.text for each in host.document().iterfind("VMS/ID")])
        self.reach(vm, state)

    def migrate_a_misfit(self):
        """Returns the target, the VM, and the node that the VM was never charged to."""
        large, small = self.pinned_hosts(large=ALL, small=TWO_A_NODE)
        vm = self.run_vm(large, pinned(20 << 10, vcpus=4))
        self.migrate(vm, small)
        return small, vm, int(small.pin_of(vm, "MEMORY_NODE_ID"))

    def assert_no_vm_outside(self, cpus):
        self.assertEqual({cpu for vm in self.ledger.vms().values() for cpu in cpus_of(vm)} - ids(cpus), set())

    def test_a_negative_usage_is_named_closes_its_node_and_is_mended(self):
        small, vm, node = self.migrate_a_misfit()
        while_it_ran = self.findings()
        self.act("terminate-hard", vm, DONE)
        self.assertEqual(small.usages()[node], -20 * GIB)
        self.assertIn(("usage-negative", "small"), self.findings())
        self.assertLessEqual({("usage-differs", "small"), ("vm-pins-unbooked", "small")}, while_it_ran)
        closing_time = self.wait(small, lambda: small.totals()[node] <= small.usages()[node], 40)
        figure(f"the node was closed {closing_time:.0f} s after status had named it")

        (remedy,) = self.paste("usage-negative")
        self.assertEqual(small.usages(), {0: 0, 1: 0})
        self.wait(small, lambda: small.totals()[node] > 0)
        for _ in range(2):
            self.run_vm(small, pinned(1024, vcpus=2))
        self.cloud.run("sh", "-c", remedy)  # Stale by now, it must change nothing.
        self.assertEqual((self.ledger.faults(), self.findings()), (set(), set()))

    def test_no_abort_when_the_slice_leaves_a_node_whose_usage_is_negative(self):
        small, vm, node = self.migrate_a_misfit()
        self.act("terminate-hard", vm, DONE)
        kept = "0,20" if node == 1 else "10,30"
        self.change_slice(small, kept)
        self.cloud.slicectl("sync")
        armed = small.aborts_oned()
        time.sleep(20)
        small.update('PIN_POLICY = "NONE"')
        self.tempt_abort(small, node)
        self.assertFalse(armed or small.aborts_oned())
        small.update('PIN_POLICY = "PINNED"')
        small.fill("THREAD", 128)
        self.assert_no_vm_outside(kept)
        self.paste("usage-negative")
        self.assertEqual(self.settle(small).reserved(), ids(ALL) - ids(kept))

    def test_no_abort_when_the_usage_of_a_reserved_node_goes_negative(self):
        small, vm, node = self.migrate_a_misfit()
        self.change_slice(small, "0,20" if node == 1 else "10,30")
        self.settle(small)
        self.act("terminate-hard", vm, DONE)
        figure(f"oned was open to the abort for {self.wait(small, lambda: not small.aborts_oned(), 30):.0f} s")
        self.tempt_abort(small, node)

    def test_status_names_exactly_the_states_that_abort_oned(self):
        self.cloud.stop_timer()
        for total, usage, reserved in [*itertools.product((0, GIB), (-GIB, 0, GIB), [True]), (-GIB, -GIB, True), (-GIB, -2 * GIB, True),
                                       (GIB, 0, False), (0, -GIB, False)]:
            with self.subTest(total=total, usage=usage, reserved=reserved):
                host = self.cloud.call("host.allocate", "model", "absent", "dummy", 0)
                first, second = xeon("applied", host).split("<NUMA_NODES>")[1].split("</NUMA_NODES>")[0].split("</NODE>")[:2]
                second = re.sub(r"(\d+):-?\d+", r"\1:-2", second).replace("39:-2", "39:-2" if reserved else "39:-1")
                second = re.sub(r"(?s)<MEMORY>.*</MEMORY>", f"<MEMORY><DISTANCE>1 0</DISTANCE><TOTAL>{total}</TOTAL><USAGE>{usage}</USAGE></MEMORY>", second)
                with closing(sqlite3.connect(self.cloud.home / "var/one.db", timeout=30)) as database, database:
                    database.execute("UPDATE host_pool SET body = replace(body, '<NUMA_NODES></NUMA_NODES>', ?)",
                                     [f"<NUMA_NODES>{first}</NODE>{second}</NODE></NUMA_NODES>"])
                named = ("node-aborts-oned", "model") in self.findings()
                vm = self.cloud.call("vm.allocate", "CPU = 1\nMEMORY = 1\nTOPOLOGY = [ NODE_AFFINITY = 1 ]", True)
                try:
                    self.cloud.call("vm.deploy", vm, host, False, 0, "")
                    self.reach(vm, RUNNING)
                except (OSError, HTTPException, ExpatError):  # It can die in the middle of an answer.
                    self.cloud.oned.wait(60)
                aborted = not self.cloud.alive()
                self.cloud.remove_hosts()
                self.assertEqual(named, aborted)

    def test_the_remedy_for_a_vm_of_two_cells_waits_for_a_host_where_both_fit(self):
        home, other = self.pinned_hosts(home=ALL, other="0-1,10,20-21")
        vm = self.run_vm(home, pinned(3072, vcpus=5, cells=2) +
                         "\nNUMA_NODE = [ MEMORY = 2048, TOTAL_CPUS = 3 ]\nNUMA_NODE = [ MEMORY = 1024, TOTAL_CPUS = 2 ]")
        self.change_slice(home, "9,29")
        self.paste("vm-on-forbidden-cpu")
        time.sleep(10)
        self.assertEqual(self.ledger.faults(), {("vm-on-forbidden-cpu", "home")})

        self.change_slice(other, "5-7,25-27")
        self.settle(other)
        self.choose("vm-on-forbidden-cpu", other)
        self.reach(vm, RUNNING)
        self.assertEqual((self.home_of(vm), self.ledger.faults()), (other.id, set()))
        self.assertEqual([cell.findtext("TOTAL_CPUS") for cell in self.ledger.vm(vm).iterfind("TEMPLATE/NUMA_NODE")], ["3", "2"])

    def test_the_remedies_give_other_vms_new_pins_on_their_own_host(self):
        (home,) = self.pinned_hosts(home=NODE_1)
        running = [self.run_vm(home, pinned(1024, vcpus=2)), self.run_vm(home, pinned(1024).replace("THREAD,", "CORE,"))]
        off = [self.act("poweroff-hard", self.run_vm(home, pinned(1024, vcpus=2, cells=cells)), POWERED_OFF) for cells in (1, 2)]
        self.change_slice(home, "16-19,36-39")
        self.assertEqual(len(self.paste("vm-on-forbidden-cpu")), 4)
        for vm in off:
            self.act("resume", self.reach(vm, UNDEPLOYED), RUNNING)
        for vm in running:
            self.reach(vm, RUNNING)
        self.assertEqual(self.ledger.faults(), set())

    def test_the_remedy_for_an_unpinned_vm_that_is_tied_to_a_node(self):
        host = self.host("affine", cpus=ALL)
        vm = self.run_vm(host, "MEMORY = 1024\nTOPOLOGY = [ NODE_AFFINITY = 1 ]")
        self.change_slice(host, "0-12,20-32")
        self.assertEqual(len(self.paste("vm-on-forbidden-cpu")), 1)
        self.assertEqual((cpus_of(self.ledger.vm(self.reach(vm, RUNNING))), self.ledger.faults()), (ids("10-12,30-32"), set()))

    def test_pins_that_a_migration_leaves_behind_are_named_and_freed(self):
        source, target = self.pinned_hosts(source=NODE_0, target=NODE_1)
        vm = self.act("poweroff-hard", self.run_vm(source, pinned(1024).replace("THREAD,", "CORE,")), POWERED_OFF)
        self.migrate(vm, target, POWERED_OFF)
        faults = {(name, "source") for name in ("pin-left-behind", "usage-differs", "usage-negative")}
        self.assertEqual(self.ledger.faults(), faults)
        self.assertLessEqual(faults, self.findings())
        # The negative USAGE closes the host a few seconds later, which must not fall into the filling below.
        self.wait(source, lambda: all(total <= 0 for total in source.totals().values()))
        self.paste("pin-left-behind", "usage-differs", "usage-negative")
        self.assertEqual(self.ledger.faults(), set())
        self.assertEqual(len(self.settle(source).fill("CORE", 128)), 10)

    def test_an_overwritten_isolcpus_is_restored_and_the_other_writers_cpus_are_named(self):
        write(self.cloud.settings, self.cloud.settings.read_text() + "[host ovs]\nisolate = 23\n")
        (host,) = self.pinned_hosts(ovs="2-19,22-39")
        time.sleep(35)  # Past any report that would mend it too.
        times = []
        for text in ("5", "none"):
            host.update(f'ISOLCPUS = "{text}"')
            times.append(self.wait(host, lambda: host.reserved() == ids("0-1,20-21,23"), 30))
        figure(f"an overwritten ISOLCPUS lasted {times[0]:.0f} and {times[1]:.0f} s")
        (finding,) = [each for each in self.status() if each["name"] == "isolcpus-overwritten"]
        line = re.search("'(isolate = 5,23)'", finding["choices"][0])[1]
        write(self.cloud.settings, self.cloud.settings.read_text() + f"[host ovs]\n{line}\n")
        self.copy_tree()
        self.wait(host, lambda: host.reserved() == ids("0-1,5,20-21,23,25"))
        self.assertNotIn(("isolcpus-overwritten", "ovs"), self.findings())

    def test_a_shrink_while_oned_is_down(self):
        (host,) = self.pinned_hosts(lost=ALL)
        time.sleep(35)
        self.cloud.stop_oned()
        host.set_cpuset("cpus", NODE_0)
        time.sleep(45)
        self.cloud.start_oned()
        heard = self.wait(host, lambda: host.text("TEMPLATE/CGROUP_ALLOWED") == NODE_0, 30)
        figure(f"oned heard of the shrink {heard:.0f} s after its start")
        self.assertEqual(self.settle(host).reserved(), ids(NODE_1))

    def test_a_shrink_while_the_host_is_offline(self):
        (host,) = self.pinned_hosts(offline=ALL)
        self.cloud.stop_timer()
        self.cloud.run("onehost", "offline", "offline")
        time.sleep(5)
        host.set_cpuset("cpus", "8-9,28-29")
        vms = [host.new_vm(pinned(128), hold=False) for _ in range(4)]
        self.cloud.run("onehost", "enable", "offline")
        self.wait(host, lambda: host.text("STATE") == "2" and host.text("HOST_SHARE/TOTAL_CPU") == "400")
        time.sleep(10)
        self.cloud.start_timer()
        for vm in vms:
            self.reach(vm, RUNNING)
        self.assert_no_vm_outside("8-9,28-29")

    def test_a_cpu_that_a_vm_leaves_goes_to_no_other_while_it_is_forbidden(self):
        (host,) = self.pinned_hosts(busy="0-1,20-21")
        first = self.run_vm(host, pinned(128, vcpus=2))
        self.change_slice(host, "1,21")
        self.wait(host, lambda: len(host.reserved()) == 36)
        time.sleep(20)
        self.cloud.stop_timer()
        self.act("terminate-hard", first, DONE)
        host.fill("THREAD", 128)
        self.assert_no_vm_outside("1,21")
        self.cloud.start_timer()
        self.settle(host).fill("THREAD", 128)
        self.assertEqual({cpu for vm in self.ledger.vms().values() for cpu in cpus_of(vm)}, {1, 21})

    def test_a_pool_that_shrinks_below_what_a_vm_holds(self):
        (host,) = self.pinned_hosts(pages=NODE_0)
        host.set_pool(0, 2048, 400)
        self.wait(host, lambda: host.pool(0, 2048) == (400, 0) and host.totals()[0])
        self.cloud.stop_timer()  # So that the host has not heard of the VM when its pool shrinks.
        self.act("poweroff-hard", self.run_vm(host, pinned(512, more=", HUGEPAGE_SIZE = 2")), POWERED_OFF)
        host.set_pool(0, 2048, 200)
        self.wait(host, lambda: host.pool(0, 2048) == (200, 256))
        another = host.new_vm(pinned(4096, more=", HUGEPAGE_SIZE = 2"))
        self.assertFalse(self.cloud.attempt("vm.deploy", another, host.id, True, 0, "")[0])
        self.assertIn(("pages-short", "pages"), self.findings())
        self.cloud.start_timer()
        self.assertEqual(self.settle(host).pool(0, 2048), (256, 256))
        self.assertFalse(self.cloud.attempt("vm.deploy", another, host.id, True, 0, "")[0])
        self.assertIn("pages-short", host.text("TEMPLATE/CGROUP_STATUS"))

    def test_a_vm_that_the_scheduler_leaves_without_pins_is_named_and_gets_them(self):
        (host,) = self.pinned_hosts(tight="0-1,10,20-21,30")
        vm = self.reach(self.cloud.call("vm.allocate", "CPU = 1\n" + pinned(2048, vcpus=6, cells=2), False), RUNNING)
        self.assertEqual(cpus_of(self.ledger.vm(vm)), set())
        self.assertIn(("vm-without-pins", "tight"), self.findings())
        self.change_slice(host, ALL)
        self.settle(host)
        self.choose("vm-without-pins", host)
        self.assertEqual((len(cpus_of(self.ledger.vm(self.reach(vm, RUNNING)))), self.ledger.faults()), (6, set()))

    def test_an_update_without_append_is_named_and_the_report_comes_back(self):
        (host,) = self.pinned_hosts(erased=NODE_0)
        time.sleep(35)
        self.cloud.stop_timer()
        self.cloud.run("onehost", "update", "erased", write(self.cloud.work / "template", 'PIN_POLICY = "PINNED"\nISOLCPUS = "5"\n'))
        self.assertEqual(self.findings(), {("report-erased", "erased")})
        self.cloud.start_timer()
        back = self.wait(host, lambda: host.text("TEMPLATE/CGROUP_SLICE"), 40)
        figure(f"the report was back {back:.0f} s after the next run of the timer")
        host.fill("THREAD", 128)
        self.assert_no_vm_outside(NODE_0)
        self.assertEqual(self.settle(host).reserved(), ids(NODE_1))

    def test_a_renamed_host_is_named_with_what_it_has_lost(self):
        self.cloud.install("--offline", "--only", "kvm*")
        (host,) = self.pinned_hosts(kvm1=ALL)
        self.cloud.run("onehost", "rename", "kvm1", "rack1")
        (finding,) = [each for each in self.status() if each["name"] == "host-renamed"]
        self.assertEqual((finding["host"], finding["evidence"]), ("rack1", "it was called kvm1, and has lost [host kvm1] and its place in the canary"))

    def test_an_uninstall_leaves_none_of_our_attributes(self):
        (host,) = self.pinned_hosts(leaving=NODE_0)
        host.update('RACK = "a \\"b\\""')
        self.cloud.stop_timer()
        self.cloud.install("--uninstall")
        time.sleep(10)
        names = {each.tag for each in host.document().find("TEMPLATE")}
        self.assertEqual({name for name in names if name.startswith(("CGROUP_", "SLICEPROBE_"))}, set())
        self.assertEqual((host.text("TEMPLATE/RACK"), "CGROUPS_VERSION" in names, host.reserved()), ('a "b"', True, set()))
