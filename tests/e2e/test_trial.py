"""A trial from its dry run to its uninstall, with stand-ins for OpenNebula's commands and ssh."""

import json
import re

from support.frontend import UNPRIVILEGED, FrontEndCase, pinned_vms, xeon
from support.project import XEON, snapshot, write

CLUSTER = "<CLUSTER_POOL><CLUSTER><ID>0</ID><TEMPLATE><RESERVED_MEM>39903768</RESERVED_MEM></TEMPLATE></CLUSTER></CLUSTER_POOL>"


class Trial(FrontEndCase):
    def test_the_dry_run_has_a_row_for_each_host_and_leaves_nothing_there(self):
        hosts = [xeon("stock", number, name=name, ISOLCPUS="0,20" if number == 2 else "") for number, name in enumerate(("kvm0", "kvm1", "kvm2", "down", "other"))]
        hosts[1] = re.sub(r"<MEM_USAGE>\d+", f"<MEM_USAGE>{280 << 20}", hosts[1])
        self.hosts(*hosts)
        write(self.work / "onecluster.xml", CLUSTER)
        write(self.work / "onevm.xml", f"<VM_POOL>{pinned_vms(hosts[0])}</VM_POOL>")
        write(self.settings, f"root = {self.unpacked(XEON)}\n[host kvm2]\nheadroom = 32G\n")
        write(self.work / "path/ssh", f'#!/bin/sh\n[ "$4" != down ] || {{ echo No route >&2; exit 255; }}\nTMPDIR={self.work}/on-hosts exec sh -c "$5"\n', 0o755)
        (self.work / "on-hosts").mkdir()
        self.installer()
        before = snapshot(self.work)
        said = self.install("--dry-run", "--only", "kvm*,down")
        self.assertEqual(snapshot(self.work), before)
        rows = {row.split()[0]: " ".join(row.split()) for row in re.split(r"\n(?=\S)", said.split("\n\n")[0])}
        self.assertRegex(rows["kvm0"], r"^kvm0 40 318.7 GiB 33 273 GiB RESERVED_MEM is 39903768 on cluster 0, and would count twice "
                                       r"on forbidden CPUs: VM 2 \(CPU 30\), VM 4 \(CPU 11\), VM 6 \(CPU 31\)$")
        self.assertIn("VMs hold 280 GiB, which is 7 GiB past the new total", rows["kvm1"])
        self.assertIn("33 256.0 GiB", rows["kvm2"])
        self.assertIn("cannot be reached or its probe fails: ssh: failed with exit 255: No route", rows["down"])
        self.assertEqual(rows["other"], "other 40 318.7 GiB unchanged")

    def released(self, *options):
        write(self.work / "calls", "")
        self.install(*options)
        return re.findall(r'update 1 ISOLCPUS = "([^"]*)"', "\n".join(self.calls()))

    def install_over(self, hand_kept):
        self.hosts(xeon("stock", 1, name="kvm1", ISOLCPUS=hand_kept), xeon("stock", 2, name="kvm2"))
        self.install("--only", "kvm1")
        self.hosts(xeon("applied", 1, name="kvm1"), xeon("stock", 2, name="kvm2"))
        write(self.settings, "isolate = 5\n")

    def test_a_host_that_leaves_gets_its_own_isolcpus_back_whatever_the_settings_say_by_then(self):
        for options in (["--only", "kvm2"], ["--uninstall"]):
            self.install_over("0,10,20,30")
            self.assertEqual(self.released(*options), ["0,10,20,30"] * 2)
        self.assertEqual(list(self.work.glob("remotes.*")), [])

    def test_after_an_installer_that_kept_no_list_it_gets_what_the_settings_hold(self):
        self.install_over("0,10,20,30")
        (self.work / "remotes.sliceprobe-before").unlink()
        self.assertEqual(self.released("--uninstall"), ["5"] * 2)

    def test_no_list_comes_back_that_would_abort_oned(self):
        node = [*range(10, 20), *range(30, 40)]
        self.install_over(",".join(map(str, node)))
        self.assertEqual(self.released("--uninstall"), [",".join(map(str, node[:-1]))] * 2)

    def test_the_remedy_for_a_clusters_reservation_changes_one_host_until_the_uninstall(self):
        self.install()
        self.hosts(xeon("applied", 1, name="kvm1"), xeon("stock", 2, name="kvm2"))
        write(self.work / "onecluster.xml", CLUSTER)
        (finding,) = [each for each in json.loads(self.as_owner("status", "--format", "json", status=1))["findings"] if each["name"] == "double-reservation"]
        self.output("sh", "-c", finding["remedy"], env={**self.live, "TMPDIR": str(self.work)}, **UNPRIVILEGED)
        self.assertEqual(self.calls(), ['update 1 RESERVED_MEM="0" SLICEPROBE_WAS_RESERVED_MEM=""'])
        self.hosts(xeon("applied", 1, name="kvm1", RESERVED_MEM=0, SLICEPROBE_WAS_RESERVED_MEM=""))
        self.as_owner("status")
        self.install("--uninstall")
        self.assertIn('RESERVED_MEM = "" SLICEPROBE_WAS_RESERVED_MEM = []', self.calls()[-1])
