"""What is wrong in oned's books, worked out from its documents alone."""

import re
import xml.etree.ElementTree as xml
from collections import Counter

from support.oned import ids

PENDING, RUNNING, POWERED_OFF, UNDEPLOYED, DONE = ("1", "0"), ("3", "3"), ("8", "0"), ("9", "0"), ("6", "0")
AT_REST = {PENDING, RUNNING, POWERED_OFF, UNDEPLOYED, DONE, ("2", "0")}


def pinned(mebibytes, vcpus=1, cells=1, more=""):
    return f"MEMORY = {mebibytes}\nVCPU = {vcpus}\nTOPOLOGY = [ PIN_POLICY = THREAD, SOCKETS = {cells}, THREADS = 1{more} ]"


def state_of(vm):
    return vm.findtext("STATE"), vm.findtext("LCM_STATE")


def cpus_of(vm):
    return {cpu for cell in vm.iterfind("TEMPLATE/NUMA_NODE") for cpu in ids(cell.findtext("CPUS") or "")}


def faults_of(host, vms):
    """By the names that status must give them."""
    found, memory, pages = set(), Counter(), Counter()
    owners = {(int(cpu), int(owner)) for core in host.iter("CORE") for cpu, owner in re.findall(r"(\d+):(-?\d+)", core.findtext("CPUS"))}
    reserved, held = {cpu for cpu, owner in owners if owner == -2}, set()
    for number in (int(each.text) for each in host.iterfind("VMS/ID")):
        vm = vms[number]
        cells = vm.findall("TEMPLATE/NUMA_NODE")
        held |= {(cpu, number) for cpu in cpus_of(vm)}
        if cpus_of(vm) - ids(host.findtext("TEMPLATE/CGROUP_ALLOWED")):
            found.add("vm-on-forbidden-cpu")
        if not all(cell.findtext("CPUS") for cell in cells):
            found.add("vm-without-pins")
            continue
        if vm.findtext("TEMPLATE/TOPOLOGY/PIN_POLICY") not in (None, "NONE"):
            if {(cpu, number) for cpu in cpus_of(vm) - reserved} - owners:
                found.add("vm-pins-unbooked")
            if any(cell.findtext("NODE_ID") != cell.findtext("MEMORY_NODE_ID") for cell in cells):
                found.add("vm-memory-far")
        for cell in cells:
            memory[cell.findtext("MEMORY_NODE_ID")] += int(cell.findtext("MEMORY"))
            if size := int(vm.findtext("TEMPLATE/TOPOLOGY/HUGEPAGE_SIZE") or 0) << 10:
                pages[cell.findtext("MEMORY_NODE_ID"), size] += int(cell.findtext("MEMORY")) // size
    if {(cpu, owner) for cpu, owner in owners if owner >= 0} - held:
        found.add("pin-left-behind")
    for node in host.iterfind("HOST_SHARE/NUMA_NODES/NODE"):
        number, usage = node.findtext("NODE_ID"), int(node.findtext("MEMORY/USAGE"))
        if usage != memory[number]:
            found.add("usage-negative" if usage < 0 else "usage-differs")
        if any(int(pool.findtext("USAGE")) != pages[number, int(pool.findtext("SIZE"))] for pool in node.iterfind("HUGEPAGE")):
            found.add("usage-differs")
    return found


class Ledger:
    def __init__(self, cloud):
        self.cloud = cloud

    def vms(self):
        return {int(vm.findtext("ID")): vm for vm in xml.fromstring(self.cloud.call("vmpool.infoextended", -2, -1, -1, -1))}

    def vm(self, number):
        return xml.fromstring(self.cloud.call("vm.info", number))

    def at_rest(self):
        return all(state_of(vm) in AT_REST for vm in self.vms().values())

    def faults(self):
        """Pairs of a finding's name and a host's, from a moment at which no VM was on its way."""
        while True:
            before, hosts, vms = self.vms(), xml.fromstring(self.cloud.call("hostpool.info")), self.vms()
            if all(state_of(vm) in AT_REST and state_of(vm) == state_of(before.get(number, vm)) for number, vm in vms.items()):
                return {(name, host.findtext("NAME")) for host in hosts for name in faults_of(host, vms)}
