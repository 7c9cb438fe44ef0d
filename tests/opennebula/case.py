"""What the tests on a real OpenNebula share: a fresh install under the shipped settings, with the timer running."""

import json
import os
import shutil
import time
import unittest
import xml.etree.ElementTree as xml

from opennebula.cloud import INSTALLATION, Cloud
from support.oned import ids
from support.project import XEON, figure, wait_until

NODE_0, NODE_1 = "0-9,20-29", "10-19,30-39"


@unittest.skipUnless(INSTALLATION, "SLICEPROBE_ONE names no OpenNebula; see docs/dev/testing.md")
class RealCase(unittest.TestCase):
    maxDiff = None
    kind = Cloud

    @classmethod
    def setUpClass(cls):
        assert os.geteuid() != 0, "OpenNebula's commands refuse root"
        cls.cloud = cls.kind()
        cls.addClassCleanup(cls.cloud.close)
        cls.cloud.start()
        cls.stock = cls.cloud.work / "stock"
        shutil.copytree(cls.cloud.remotes, cls.stock, symlinks=True)
        figure(f"OpenNebula {cls.cloud.version}")

    def setUp(self):
        self.restore_stock_tree()
        self.cloud.install()
        self.cloud.start_timer()
        self.addCleanup(self.cloud.remove_hosts)
        self.addCleanup(self.cloud.stop_timer)

    def tearDown(self):
        self.assertTrue(self.cloud.alive(), self.cloud.log())

    def restore_stock_tree(self):
        shutil.rmtree(self.cloud.remotes)
        shutil.copytree(self.stock, self.cloud.remotes, symlinks=True)

    def wait(self, host, condition, seconds=90):
        return wait_until(condition, seconds, lambda: f"{xml.tostring(host.document().find('TEMPLATE'))}\n{host.nodes()}\n{self.cloud.log()}")

    def settle(self, host):
        def is_settled():
            known = {cpu for _, owners in host.nodes().values() for cpu in owners}
            return (host.text("TEMPLATE/SLICEPROBE_ANSWER") and not host.text("TEMPLATE/SLICEPROBE_HELD")
                    and any(host.totals().values()) and host.reserved() == ids(host.text("TEMPLATE/ISOLCPUS")) & known)
        self.wait(host, is_settled)
        return host

    def host(self, name, recording=XEON, cpus=None, mems=None):
        def prepare(host):
            for kind, value in (("cpus", cpus), ("mems", mems)):
                if value:
                    host.set_cpuset(kind, value)
        return self.settle(self.cloud.add_hosts([name], recording, prepare)[0])

    def pinned_hosts(self, **cpus):
        """Xeons that take pinned VMs, by name with the CPUs of their slices."""
        hosts = self.cloud.add_hosts(list(cpus), XEON, lambda host: host.set_cpuset("cpus", cpus[host.name]))
        for host in hosts:
            self.settle(host).update('PIN_POLICY = "PINNED"')
        return hosts

    def change_slice(self, host, cpus):
        """Returns how long oned took to hear of it."""
        host.set_cpuset("cpus", cpus)
        return self.wait(host, lambda: ids(host.text("TEMPLATE/CGROUP_ALLOWED")) == ids(cpus))

    def copy_tree(self):
        for host in xml.fromstring(self.cloud.call("hostpool.info")):  # One at a time, since they share one copy.
            self.cloud.run("onehost", "sync", host.findtext("ID"), "--force")

    def status(self):
        return json.loads(self.cloud.slicectl("status", "--format", "json", status=None))["findings"]

    def findings(self):
        return {(each["name"], each["host"]) for each in self.status() if each["severity"] != "note"}

    def paste(self, *names):
        """Runs the remedies that status now has for findings of these names, and returns them."""
        remedies = list(dict.fromkeys(each["remedy"] for each in self.status() if each["name"] in names and each["remedy"]))
        for remedy in remedies:
            self.cloud.run("sh", "-c", remedy)
        return remedies

    def choose(self, name, host):
        """Runs the command in the one choice that status has for a finding of this name, with that host."""
        (choice,) = {choice for each in self.status() if each["name"] == name for choice in each["choices"]}
        self.cloud.run("sh", "-c", choice.split("run: ")[1].replace("HOST", str(host.id)))

    def tempt_abort(self, host, node):
        """Offers oned and the scheduler the VM on which they abort."""
        template = f"MEMORY = 128\nTOPOLOGY = [ NODE_AFFINITY = {node} ]"
        self.cloud.attempt("vm.deploy", host.new_vm(template), host.id, True, 0, "")
        host.new_vm(template, hold=False)
        time.sleep(5)
        self.assertTrue(self.cloud.alive() and self.cloud.answers(), self.cloud.log())
