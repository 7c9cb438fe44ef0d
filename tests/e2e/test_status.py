"""slicectl status, with stand-ins for OpenNebula's commands and real documents."""

import json
import re
import time

from support.frontend import FrontEndCase, document, pinned_vms, vm, with_usage, xeon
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
        self.assertRegex(result.stdout, r"kvm1 +machine.slice +33 +288.0 GiB +\d+ s +1.1.0 +monitored")

    def test_the_columns_line_up_beside_long_names_and_versions(self):
        self.hosts(xeon("applied", 1, name="kvm1.rack-17.example.org", SLICEPROBE_TIME=int(time.time()), SLICEPROBE_VERSION="1.3.0 (085fc10)"),
                   document("epyc-7251.fresh"))
        head, *rows = [line for line in self.status().stdout.splitlines() if "STATE" in line or "monitored" in line]
        self.assertEqual([(row.index("machine.slice"), row.index("monitored")) for row in rows], [(head.index("SLICE"), head.index("STATE"))] * 2)

    def test_front_ends_that_differ_are_named(self):
        self.hosts(xeon("applied", 1))
        servers = "".join(f"<SERVER><ID>{number}</ID><NAME>fe{number}</NAME></SERVER>" for number in range(3))
        for digests, said in (("aaa", []), ("", []), ("aba", ["differ between front-end fe0, fe2 and front-end fe1"]),
                              ("aa", ["heard from front-end fe2"]), ("ab", ["heard from front-end fe2", "fe0 and front-end fe1"])):
            heard = "".join(f"<SLICEPROBE_SERVER_{number}>{digest}</SLICEPROBE_SERVER_{number}>" for number, digest in enumerate(digests))
            write(self.work / "path/onezone", f"#!/bin/sh\necho '<ZONE_POOL><ZONE><ID>0</ID><TEMPLATE>{heard}</TEMPLATE>"
                                              f"<SERVER_POOL>{servers}</SERVER_POOL></ZONE></ZONE_POOL>'\n", 0o755)
            found = json.loads(self.status("--format", "json").stdout)["findings"]
            self.assertEqual([each["name"] for each in found], ["front-ends-differ"] * len(said))
            for each, part in zip(found, said):
                self.assertIn(part, each["evidence"])

    def test_each_problem_of_a_host(self):
        for text, names in [
            (xeon("applied", 1, CGROUP_STATUS="warning: split-core: CPU 3"), {"host-warning"}),
            (xeon("applied", 1, CGROUP_STATUS="error: no binary").replace(">3300<", ">0<").replace("[3300]", "[0]"), {"host-closed"}),
            (xeon("applied", 1, SLICEPROBE_TIME=1000), {"report-stale"}),
            (xeon("applied", 1, SLICEPROBE_TIME=int(time.time()) + 30 * 86400), {"report-stale"}),
            (xeon("applied", 1).replace("<STATE>2", "<STATE>3"), {"report-stale"}),
            (xeon("applied", 1, ISOLCPUS="none"), {"isolcpus-overwritten"}),
            (xeon("applied", 1, SLICEPROBE_DISPLACED="5"), {"isolcpus-overwritten"}),
            (xeon("applied", 1, CGROUP_MEMS="x"), {"host-unreadable"}),
            (xeon("stock", 1, ISOLCPUS="none"), {"host-unreadable", "probe-missing"}),
            (re.sub(r"(?s)<TEMPLATE>.*</TEMPLATE>", "<TEMPLATE/>", xeon("applied", 1)), {"report-erased"}),
            (with_usage(xeon("applied-6.10", 1, CGROUP_STATUS="ok"), 1, -5), {"usage-negative"}),
            (xeon("applied", 1).replace("<ID>15</ID>", "<ID>15</ID><ID>99</ID>"), {"books-unchecked"}),
            (xeon("applied", 1).replace("<ID>15</ID>", ""), {"pin-left-behind"}),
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
                self.assertNotRegex(self.status().stdout, "forceupdate|runuser|resched")

    def test_a_host_that_is_down_has_one_finding_under_either_name(self):
        self.hosts(xeon("applied", 1, SLICEPROBE_TIME=1000).replace("<STATE>2", "<STATE>3"))
        (finding,) = json.loads(self.status("--format", "json").stdout)["findings"]
        self.assertEqual((finding["name"], finding["remedy"]), ("report-stale", "onehost show 1"))
        write(self.settings, "ignore = host-unmonitored\n")
        self.assertEqual(self.status().returncode, 0)

    def test_a_fault_in_one_section_leaves_what_another_host_ignores(self):
        self.hosts(xeon("pending", 1, name="kvm1"))
        write(self.settings, "ignore = reservation-pending\n[host kvm2]\nisolat = 2\n")
        found = json.loads(self.status("--format", "json").stdout)["findings"]
        self.assertEqual([(each["name"], each["ignored"]) for each in found], [("bad-settings", False), ("reservation-pending", True)])

    def test_it_is_never_ok_without_a_report(self):
        self.assertEqual((self.findings(), self.status("--format", "nagios").returncode), ({("no-reports", None)}, 1))
        self.hosts(xeon("stock", 1, name="bare").replace("<STATE>2", "<STATE>8"))
        self.assertEqual(self.findings(), {("no-reports", None)})
        self.assertRegex(self.status().stdout, "bare .* offline")
        self.hosts(xeon("stock", 1, name="bare"))
        self.assertEqual(self.findings(), {("probe-missing", "bare")})

    def test_a_list_of_vms_that_fails_is_a_finding_beside_the_others(self):
        self.hosts(xeon("pending", 1, name="kvm1"))
        write(self.work / "path/onevm", '#!/bin/sh\n[ "$3" != --extended ] || exec sleep 600\necho "<VM_POOL/>"\n', 0o755)
        self.assertEqual(self.findings("--timeout", "2"), {("books-unchecked", None), ("reservation-pending", "kvm1")})

    def test_a_host_that_cannot_be_read_hides_no_other(self):
        self.hosts(xeon("occupied", 1, name="kvm1"), xeon("applied", 2, name="kvm2").replace("9:-1", "9:x"))
        self.assertEqual(self.findings(), {("vm-on-forbidden-cpu", "kvm1"), ("host-unreadable", "kvm2")})

    def test_a_vm_that_moves_between_the_two_lists_is_no_fault(self):
        before = xeon("applied-6.10", 1, CGROUP_STATUS="ok").replace("<VMS/>", "<VMS><ID>9</ID></VMS>").replace("[0:-1,", "[0:9,")
        self.hosts(with_usage(before, 0, 1024))
        write(self.work / "onevm.xml", f"<VM_POOL>{vm(9, 1, [(14, 1, 1024)])}</VM_POOL>")
        self.assertIn("usage-differs", {name for name, _ in self.findings()})
        write(self.work / "after.xml", f"<HOST_POOL>{with_usage(before.replace('[0:9,', '[0:-1,').replace('[14:-1,', '[14:9,'), 1, 1024)}</HOST_POOL>")
        write(self.work / "path/onevm", f"#!/bin/sh\ncd {self.work}; cp after.xml pool.xml; cat onevm.xml\n", 0o755)
        self.assertEqual(self.findings(), set())

    def test_the_remedy_resumes_a_vm_only_once_it_is_undeployed(self):
        self.hosts(xeon("occupied", 1))
        write(self.work / "onevm.xml", f"<VM_POOL>{pinned_vms(xeon('occupied', 1))}</VM_POOL>")
        remedy = json.loads(self.status("--format", "json").stdout)["findings"][0]["remedy"]
        write(self.work / "path/onevm", f'#!/bin/sh\ncd {self.work}; echo "$*" >> calls\n'
              '[ "$(grep -c show calls)" = 2 ] && echo "<STATE>9</STATE>" || echo "<STATE>3</STATE><LCM_STATE>9</LCM_STATE>"\n', 0o755)
        self.output("sh", "-c", remedy, env=self.live)
        self.assertEqual(self.calls(), ["undeploy 2", "show 2 -x", "show 2 -x", "resume 2"])

    def test_the_room_tells_a_full_host_from_an_overbooked_one(self):
        # Six VMs hold 1,664 MiB. Their QEMUs need 64 MiB each, and 8 MiB for each of a few vCPUs.
        for mebibytes, name, status in ((2400, "host-full", 0), (2000, "over-allocated", 1)):
            host = xeon("applied", 1, name="kvm1", CGROUP_MEMORY_ROOM=mebibytes << 10, CGROUP_NODE_ROOM="0:166373912,1:167772160")
            self.hosts(re.sub(r"<TOTAL_MEM>\d+", "<TOTAL_MEM>1048576", host))
            self.assertEqual((self.findings(), self.status().returncode), ({(name, "kvm1")}, status))

    def test_a_renamed_host_is_named_until_it_has_its_settings_again(self):
        self.install()
        write(self.settings, "[host gpu-*]\nisolate = 2\n")
        write(self.work / "path/ssh", "#!/bin/sh\n", 0o755)
        for name, expected in (("gpu-1", set()), ("gpu-2", set()), ("rack1", {("host-renamed", "rack1")})):
            self.hosts(xeon("applied", 1, name=name, SLICEPROBE_SHAPE="ab"), xeon("applied", 2, name="gpu-9"))
            self.as_owner("sync")
            self.assertEqual(self.findings(), expected)
        said = " ".join(self.status().stdout.split())
        self.assertIn("it was called gpu-2, and has lost [host gpu-*]", said)
        self.output("rm", re.search(r"delete (\S+)\.", said)[1])
        self.assertEqual(self.findings(), set())
        write(self.remotes / "im/sliceprobe/hosts", "gpu-*\n")
        self.assertEqual(self.findings(), {("host-renamed", "rack1")})

    def test_a_host_without_our_report_beside_hosts_with_it(self):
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

    def test_a_hold_has_its_age_and_the_cure_that_ends_it(self):
        now = int(time.time())
        held = {"CGROUP_STATUS": "warning: node-held: node 0-1", "SLICEPROBE_SHAPE": "ab", "SLICEPROBE_TIME": now - 60, "SLICEPROBE_HELD": now - 600}
        self.hosts(xeon("applied", 1, **held))
        (finding,) = json.loads(self.status("--format", "json").stdout)["findings"]
        self.assertEqual((finding["name"], finding["evidence"][-6:], finding["remedy"]), ("node-held", "10 min", "slicectl sync"))

    def test_hosts_share_an_entry_only_where_they_share_its_advice(self):
        now = int(time.time())
        self.hosts(xeon("applied", 1, name="ahead", SLICEPROBE_TIME=now + 86400), xeon("applied", 2, name="old", SLICEPROBE_TIME=now - 86400))
        entries = self.status().stdout.split("\n\n")[:-1]
        self.assertCountEqual([("old:" in entry, "Set the clocks" in " ".join(entry.split())) for entry in entries], [(True, False), (False, True)])

    def test_a_pending_vm_gets_an_answer(self):
        self.hosts(document("epyc-7251.fresh"))
        self.assertIn("node 0 takes no VM: the slice may not use its memory", self.status().stdout)
        write(self.work / "onevm.xml", "<VM_POOL><VM><ID>9</ID><STATE>1</STATE></VM></VM_POOL>")
        self.assertEqual(({name for name, _ in self.findings()}, self.status().returncode), ({"node-closed"}, 0))

    def test_free_hugepages_are_no_room_for_ordinary_vms(self):
        host = xeon("applied-6.10", 1, name="kvm1", CGROUP_STATUS="ok", CGROUP_MEMORY_ROOM=304 << 20, CGROUP_GUEST_ROOM=237 << 20)
        host = re.sub(r"(?s)<HUGEPAGE>.*?</HUGEPAGE>", "<HUGEPAGE><SIZE>1048576</SIZE><PAGES>16</PAGES><USAGE>0</USAGE></HUGEPAGE>", host)
        self.hosts(re.sub(r"<TOTAL_MEM>\d+", f"<TOTAL_MEM>{226 << 20}", re.sub(r"<MEM_USAGE>\d+", f"<MEM_USAGE>{256 << 20}", host)))
        self.assertEqual(self.findings(), {("over-allocated", "kvm1")})
