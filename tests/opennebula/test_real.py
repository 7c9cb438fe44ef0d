"""The installed system on a real OpenNebula. The figures to expect follow from the fixtures' slices."""

import os
import shutil
import time
import unittest

from opennebula.case import NODE_0, NODE_1, RealCase
from support.oned import ids
from support.project import EPYC, XEON, figure, snapshot, write

FORBIDDEN = ids("11-13,30-33")
# In KiB. The limit of 288 GiB less 1% and 12 GiB; and each node's 156.0 and 157.9 GiB of room less a twelfth, in steps of a half.
XEON_TOTAL, XEON_NODES = 273 << 20, {0: 143 << 20, 1: 289 << 19}
LAST_RELEASE = os.environ.get("SLICEPROBE_LAST_RELEASE")


def offers_both_nodes(host):
    return host.totals() == XEON_NODES


class Real(RealCase):
    def test_the_five_trials(self):
        # 33 allowed threads; 17 cores whose lowest thread is allowed; offers of 273 GiB, of 23.4, and of 143 on node 0 alone.
        for name, recording, mems, policy, mebibytes, count, forbidden in [
                ("thread", XEON, None, "THREAD", 128, 33, FORBIDDEN), ("core", XEON, None, "CORE", 128, 17, FORBIDDEN),
                ("large", XEON, None, "THREAD", 20 << 10, 13, FORBIDDEN), ("epyc", EPYC, None, "THREAD", 2048, 11, None),
                ("node0", XEON, "0", "THREAD", 8 << 10, 17, FORBIDDEN)]:
            with self.subTest(name):
                host = self.host(name, recording, mems=mems)
                placed = host.fill(policy, mebibytes)
                self.assertEqual(len(placed), count)
                self.assertFalse({cpu for cpu, _ in placed} & (forbidden or ids(host.text("TEMPLATE/CGROUP_IGNORED"))))
                self.assertTrue(not mems or {node for _, node in placed} == {0})

    def test_the_vms_of_a_closed_host_are_blocked_for_onedrs_until_it_opens(self):
        host = self.host("closing")
        vms = [host.new_vm("MEMORY = 128") for _ in range(40)]  # More than oned serves on one connection.
        for vm in vms:
            self.cloud.call("vm.deploy", vm, host.id, False, 0, "")
        self.cloud.call("cluster.update", 0, 'ONE_DRS = [ AUTOMATION = "manual", POLICY = "pack" ]', 1)
        self.addCleanup(self.cloud.call, "cluster.update", 0, 'RESERVED_CPU = ""', 0)
        for cpus, count in (("nonsense", 40), ("0-39", 0)):
            host.set_cpuset("cpus", cpus)
            self.wait(host, lambda: sum("ONEDRS_BLOCKED" in self.cloud.call("vm.info", vm) for vm in vms) == count)

    def test_the_scheduler_pins_only_to_allowed_cpus(self):
        host = self.host("few", cpus="1-2,21-22")
        host.update('PIN_POLICY = "PINNED"')
        for _ in range(6):
            host.new_vm("MEMORY = 128\nTOPOLOGY = [ PIN_POLICY = THREAD, SOCKETS = 1, CORES = 1, THREADS = 1 ]", hold=False)
        self.wait(host, lambda: host.text("HOST_SHARE/RUNNING_VMS") == "4")
        time.sleep(6)
        self.assertEqual({cpu for cpu, owner in host.nodes()[0][1].items() if owner >= 0}, {1, 2, 21, 22})
        self.assertEqual(host.text("HOST_SHARE/RUNNING_VMS"), "4")

    def test_ten_folder_orders(self):
        for host in self.cloud.add_hosts([f"order{number}" for number in range(10)], XEON):
            self.settle(host)
            self.assertEqual((host.text("HOST_SHARE/TOTAL_CPU"), offers_both_nodes(host), host.reserved()), ("3300", True, FORBIDDEN))
            self.assertEqual(int(host.text("HOST_SHARE/TOTAL_MEM")), XEON_TOTAL)
            self.assertIn(host.text("TEMPLATE/CGROUPS_VERSION"), ("1", "2"))
            capacity = host.document().find("MONITORING/CAPACITY")
            self.assertEqual(int(capacity.findtext("USED_MEMORY")), 260807132)

    def test_the_time_for_a_change(self):
        host, times, closed = self.host("change"), [], []
        for pause, last in ((0, 8), (3, 7), (6, 6), (9, 5)):
            time.sleep(pause)
            host.set_cpuset("cpus", f"0-{last},20-{20 + last}")
            closed.append(self.wait(host, lambda: host.text("HOST_SHARE/TOTAL_CPU") == str(200 * (last + 1))))
            times.append(closed[-1] + self.wait(host, lambda: host.reserved() == ids(f"{last + 1}-19,{last + 21}-39") and host.totals()[0]))
        host.set_cpuset("cpus", "0-39")
        growth = self.wait(host, lambda: self.assertFalse(host.aborts_oned()) or offers_both_nodes(host))
        figure(f"a shrink closed the host after {', '.join(f'{each:.0f}' for each in closed)} s, and it was open again "
               f"after {', '.join(f'{each:.0f}' for each in times)} s; growth took {growth:.0f} s")

    def test_no_abort_after_growth_while_sync_is_down(self):
        host = self.host("down", cpus=NODE_0)
        self.cloud.stop_timer()
        for loses_state, cpus in ((False, "0-39"), (True, "0-38")):
            if loses_state:
                shutil.rmtree(self.cloud.work / "state")
            host.set_cpuset("cpus", cpus)
            self.wait(host, lambda: host.text("TEMPLATE/CGROUP_ALLOWED") == cpus)
            self.tempt_abort(host, 1)
            self.assertEqual(host.totals()[1], 0)
            self.assertIn("node-held", host.text("TEMPLATE/CGROUP_STATUS"))
        self.cloud.start_timer()
        self.wait(host, lambda: offers_both_nodes(host))

    def test_no_abort_after_a_front_end_without_our_files_has_synced(self):
        # The stock probe reports this machine, which is sure to have a node 0.
        host = self.host("gone", cpus=NODE_1)
        self.cloud.stop_timer()
        self.restore_stock_tree()
        self.cloud.call("host.status", host.id, 2)
        self.cloud.call("host.status", host.id, 0)
        self.wait(host, host.aborts_oned)
        self.assertLessEqual({("node-aborts-oned", "gone"), ("probe-lost", "gone")}, self.findings())
        self.assertIn("our probe is gone", self.cloud.slicectl("sync"))
        self.assertFalse(host.aborts_oned())
        self.tempt_abort(host, 0)

    def test_no_abort_after_an_old_template_is_written_back(self):
        host = self.host("old", cpus=NODE_0)
        saved = "".join(f'{each.tag} = "{each.text or ""}"\n' for each in host.document().find("TEMPLATE")
                        if each.tag.startswith(("ISOLCPUS", "CGROUP_", "SLICEPROBE_")))
        host.set_cpuset("cpus", "0-39")
        self.wait(host, lambda: offers_both_nodes(host))
        time.sleep(35)  # Past the watcher's repeat, which would mend it too.
        host.update(saved)
        figure(f"an old template left oned open to the abort for {self.wait(host, lambda: not host.aborts_oned(), 30):.0f} s")
        self.tempt_abort(host, 1)
        self.wait(host, lambda: host.text("TEMPLATE/ISOLCPUS") == "" and not host.reserved())

    def test_a_failing_probe_and_a_typo_close_one_host_and_leave_it_monitored(self):
        host, other = self.host("failing"), self.host("other")
        (host.root / "proc/meminfo").rename(host.root / "aside")
        self.wait(host, lambda: host.text("HOST_SHARE/TOTAL_CPU") == "0")
        self.assertEqual((host.text("STATE"), host.totals()[0], host.reserved()), ("2", 0, FORBIDDEN))
        self.assertIn(("host-closed", "failing"), self.findings())
        (host.root / "aside").rename(host.root / "proc/meminfo")
        self.wait(host, lambda: offers_both_nodes(host))

        write(self.cloud.settings, self.cloud.settings.read_text() + "[host fail*]\nisolat = 3\n")
        self.copy_tree()
        self.wait(host, lambda: "isolat" in host.text("TEMPLATE/CGROUP_STATUS"))
        self.assertEqual((host.text("STATE"), other.text("HOST_SHARE/TOTAL_CPU")), ("2", "3300"))
        self.assertIn(("bad-settings", None), self.findings())

    def test_status_names_vms_that_no_core_shows_and_a_clusters_reservation(self):
        host = self.host("affine", cpus="0-39")
        self.assertEqual(self.findings(), set())
        self.cloud.call("vm.deploy", host.new_vm("MEMORY = 128\nTOPOLOGY = [ NODE_AFFINITY = 1 ]"), host.id, True, 0, "")
        self.cloud.call("cluster.update", 0, "RESERVED_MEM = 1048576", 1)
        self.addCleanup(self.cloud.call, "cluster.update", 0, 'RESERVED_MEM = ""', 1)
        host.set_cpuset("cpus", NODE_0)
        host.set_cpuset("mems", "0")
        self.wait(host, lambda: host.reserved() == ids(NODE_1) and host.text("TEMPLATE/CGROUP_MEMS") == "0")
        self.assertLessEqual({(name, "affine") for name in ("vm-on-forbidden-cpu", "vm-on-forbidden-node", "double-reservation")}, self.findings())

    def test_hosts_heal_after_an_upgrade_of_opennebula(self):
        host = self.host("healing")
        for probe in self.cloud.remotes.glob("im/kvm-probes.d/host/*/*.rb"):
            probe.chmod(0o755)
        self.assertIn(("stock-probe-active", None), self.findings())
        self.cloud.call("host.status", host.id, 2)
        self.cloud.call("host.status", host.id, 0)
        self.wait(host, lambda: host.text("STATE") == "2")
        self.wait(host, lambda: "stock-probe" not in host.text("TEMPLATE/CGROUP_STATUS") and host.text("HOST_SHARE/TOTAL_CPU") == "3300")
        self.wait(host, lambda: offers_both_nodes(host))

    def test_a_canary_is_widened_and_turned_off_again(self):
        self.cloud.install("--offline", "--only", "first")
        first, second = self.cloud.add_hosts(["first", "second"], XEON)
        self.settle(first)
        self.assertEqual((second.text("TEMPLATE/CGROUP_SLICE"), second.text("HOST_SHARE/TOTAL_CPU")), ("", str(100 * os.cpu_count())))
        self.cloud.install("--only", "second")
        self.assertEqual((first.reserved(), first.text("TEMPLATE/CGROUP_SLICE")), (set(), ""))
        self.wait(second, lambda: second.text("HOST_SHARE/TOTAL_CPU") == "3300")
        self.cloud.install("--all")
        self.copy_tree()
        self.wait(first, lambda: first.reserved() == FORBIDDEN and offers_both_nodes(first))

    def test_an_uninstall_restores_the_tree_and_keeps_the_placeholders(self):
        (host,) = self.cloud.add_hosts(["leaving"], XEON, lambda host: write(host.root / "sys/devices/system/cpu/online", "0-19,21-39\n"))
        self.assertIn(9000, self.settle(host).reserved())
        self.cloud.settings.unlink()
        self.cloud.install("--uninstall")
        # onehost sync itself leaves .update there.
        self.assertLessEqual({path for path, _ in snapshot(self.cloud.remotes).items() ^ snapshot(self.stock).items()}, {".update"})
        self.assertEqual(host.reserved(), {9000})

    def test_thirty_starts_cause_no_ssh_call_and_no_hold(self):
        host = self.host("quiet")
        time.sleep(15)
        calls, times = self.cloud.count_deliveries(), set()
        for _ in range(30):
            vm = host.new_vm("MEMORY = 4096")
            self.cloud.call("vm.deploy", vm, host.id, True, 0, "")
            host.run_vm(vm, 4 << 30, 4 << 30)
            for _ in range(3):
                time.sleep(1)
                times.add(host.text("TEMPLATE/SLICEPROBE_TIME"))
                self.assertEqual(host.text("TEMPLATE/SLICEPROBE_HELD"), "")
        time.sleep(15)
        figure(f"30 starts of 4 GiB, 3 s apart, on two nodes: {len(times) - 1} reports, {calls()} SSH calls")
        self.assertEqual((calls(), int(host.text("HOST_SHARE/TOTAL_MEM"))), (0, XEON_TOTAL))

    def upgrade_under_running_vms(self, name, *steps):
        """The host is overcommitted. Between the steps the slice leaves node 1 and returns, which is what aborts oned."""
        def front_end():
            self.cloud.stop_timer()
            self.cloud.start_timer()

        def hosts():
            self.cloud.install()
            self.copy_tree()

        self.cloud.stop_timer()
        self.restore_stock_tree()
        self.cloud.run(f"{LAST_RELEASE}/packaging/install", "--remotes", self.cloud.remotes)
        write(self.cloud.settings, self.cloud.settings.read_text() + "isolate = 2,22\nignore = pins-held\n")
        self.cloud.start_timer(f"{LAST_RELEASE}/build/bin/slicectl")
        (host,) = self.cloud.add_hosts([name], XEON)
        self.wait(host, lambda: all(host.totals().values()))
        host.update('RESERVED_MEM = "-50%"')
        vm = host.new_vm(f"MEMORY = {300 << 10}")
        self.cloud.call("vm.deploy", vm, host.id, True, 0, "")
        edited = self.cloud.settings.read_text()
        for step in steps:
            {"front-end": front_end, "hosts": hosts}[step]()
            for cpus in (NODE_0, "0-39"):
                host.set_cpuset("cpus", cpus)
                self.wait(host, lambda: self.assertFalse(host.aborts_oned()) or host.reserved() == ids("2,22") | ids("0-39") - ids(cpus))
            self.tempt_abort(host, 1)
        self.wait(host, lambda: offers_both_nodes(host))
        self.assertEqual((self.cloud.settings.read_text(), self.settle(host).reserved()), (edited, {2, 22}))
        self.assertIn("<LCM_STATE>3<", self.cloud.call("vm.info", vm))

    @unittest.skipUnless(LAST_RELEASE, "SLICEPROBE_LAST_RELEASE names no built checkout")
    def test_an_upgrade_from_the_last_release_with_the_timer_first(self):
        self.upgrade_under_running_vms("timer-first", "front-end", "hosts")

    @unittest.skipUnless(LAST_RELEASE, "SLICEPROBE_LAST_RELEASE names no built checkout")
    def test_an_upgrade_from_the_last_release_with_the_hosts_first(self):
        self.upgrade_under_running_vms("hosts-first", "hosts", "front-end")
