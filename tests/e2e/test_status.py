"""slicectl status, with stand-ins for OpenNebula's commands and real documents."""

import json
import time

from support.frontend import FrontEndCase, document, xeon
from support.project import SLICECTL, run, tool, write


class Status(FrontEndCase):
    def status(self, *words):
        return run(SLICECTL, "status", "--remotes", self.remotes, *words, env=self.live)

    def findings(self, *words):
        return {(each["name"], each["host"]) for each in json.loads(self.status("--format", "json", *words).stdout)["findings"]}

    def test_a_sound_fleet_exits_0_and_nothing_is_changed(self):
        self.hosts(xeon("applied", 1, name="kvm1", SLICEPROBE_TIME=int(time.time()), SLICEPROBE_VERSION="1.1.0"), document("epyc-7251.fresh"))
        result = self.status()
        self.assertEqual((result.returncode, self.calls()), (0, []))
        self.assertRegex(result.stdout, r"kvm1 +machine.slice +33 +288.0 GiB +\d+ s +1.1.0")

    def test_each_problem_of_a_host(self):
        for text, names in [
            (xeon("applied", 1, CGROUP_STATUS="warning: split-core: CPU 3"), {"host-warning"}),
            (xeon("applied", 1, CGROUP_STATUS="error: no binary").replace(">3300<", ">0<").replace("[3300]", "[0]"), {"host-closed"}),
            (xeon("applied", 1, SLICEPROBE_TIME=1000), {"report-stale"}),
            (xeon("applied", 1, RESERVED_MEM=1048576), {"double-reservation"}),
            (xeon("applied", 1).replace("[9:-1,29:-1]", "[9:-1,28:-1]"), {"stale-core"}),
            (xeon("pending", 1), {"reservation-pending"}),
            (xeon("pending-6.10", 1, CGROUP_STATUS="ok"), {"reservation-pending"}),
            (xeon("occupied", 1), {"vm-on-forbidden-cpu"}),
            (xeon("grown", 1), {"node-aborts-oned", "reservation-pending"}),
            (xeon("probe-gone", 1), {"node-aborts-oned", "probe-lost"}),
        ]:
            with self.subTest(names):
                self.hosts(text)
                self.assertEqual({name for name, _ in self.findings()}, names)
                self.assertEqual(self.status().returncode, 1)
                self.assertNotIn("forceupdate", self.status().stdout)

    def test_a_host_without_our_report_beside_hosts_with_it(self):
        self.hosts(xeon("stock", 1, name="bare"))
        self.assertEqual(self.findings(), set())
        self.hosts(xeon("stock", 1, name="bare"), xeon("applied", 2, name="kvm2"))
        self.assertEqual((self.findings(), self.findings("kvm2")), ({("probe-missing", "bare")}, set()))
        self.assertEqual(self.status("--ignore", "probe-missing").returncode, 0)

    def test_vms_that_no_core_shows_and_a_clusters_reservation(self):
        self.hosts(xeon("applied", 1, name="kvm1", CGROUP_MEMS=0))
        write(self.work / "onevm.xml", "<VM_POOL><VM><ID>9</ID><STATE>3</STATE><TEMPLATE><NUMA_NODE><CPUS>10,11</CPUS><NODE_ID>1</NODE_ID>"
              "</NUMA_NODE></TEMPLATE><HISTORY_RECORDS><HISTORY><HID>1</HID></HISTORY></HISTORY_RECORDS></VM></VM_POOL>")
        write(self.work / "onecluster.xml", "<CLUSTER_POOL><CLUSTER><ID>0</ID><TEMPLATE><RESERVED_CPU>700</RESERVED_CPU></TEMPLATE></CLUSTER></CLUSTER_POOL>")
        self.assertLessEqual({(name, "kvm1") for name in ("vm-on-forbidden-cpu", "vm-on-forbidden-node", "double-reservation")}, self.findings())

    def test_the_front_end_itself(self):
        self.hosts(xeon("applied", 1, name="kvm1"))
        write(self.settings, "[host kmv1]\nisolate = 2\n")
        write(self.work / "path/systemctl", "#!/bin/sh\nprintf '%s\\n' LoadState=loaded ActiveState=inactive Result=exit-code\n", 0o755)
        self.assertEqual(self.findings(), {(name, None) for name in ("unused-section", "timer-stopped", "timer-failing")})

    def test_the_problems_of_a_thousand_hosts_fit_a_screen(self):
        self.hosts(*(xeon("pending", number, name=f"kvm{number}") for number in range(1000)))
        problems = self.status().stdout.split("\nHOST ")[0]
        self.assertIn("reservation-pending on 1000 hosts", problems)
        self.assertLess(problems.count("\n"), 24)

    def test_the_formats_for_monitoring(self):
        self.hosts(xeon("occupied", 1, name='a"|b'))
        metrics = self.status("--format", "prometheus").stdout
        self.assertIn('sliceprobe_fleet_finding{name="vm-on-forbidden-cpu",severity="error",host="a\\"|b"} 1\n', metrics)
        self.output(tool("promtool"), "check", "metrics", input=metrics)
        plugin = self.status("--format", "nagios")
        self.assertEqual((plugin.returncode, plugin.stdout.count("\n")), (2, 1))
        self.assertRegex(plugin.stdout, r"^SLICEPROBE CRITICAL - .* \| errors=3;")

    def test_trouble(self):
        self.assertEqual(self.status("absent-host").returncode, 2)
        write(self.work / "pool.xml", "Connection refused")
        self.assertEqual([self.status("--format", name).returncode for name in ("text", "nagios")], [2, 3])
