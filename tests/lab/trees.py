"""Seeded random slice trees, as shell scripts."""

import random

from lab.guest import V1_CONTROLLERS
from support.oned import listed

NODES, CORES = 3, 2
CPUS = NODES * CORES * 2
NAMES = ["machine.slice", "machine-a.slice", "machine-a-b.slice"]
ROOT = "/sys/fs/cgroup"


class Tree:
    """`setup` makes it, a process joins the slice through `homes`, and `teardown` removes it."""

    def __init__(self, seed, cgroups):
        self.dice = random.Random(seed)
        self.setup, self.teardown, self.homes, self.quotas, self.limits = [], [], [], [], []
        self.names = NAMES[:self.dice.choice([1, 1, 2, 2, 3])]
        self.slice = self.names[-1]
        self.pools = [self.dice.choice([0, 1, 2, 5]) for _ in range(NODES)]
        self.offline = self.dice.sample(range(1, CPUS), self.dice.choice([0, 0, 0, 1, 2]))
        self.partitions = 0
        for node, pages in enumerate(self.pools):
            self.put(f"/sys/devices/system/node/node{node}/hugepages/hugepages-2048kB/nr_hugepages", pages)
        if cgroups == "v2":
            self.grow_v2()
        else:
            self.grow_v1(cgroups == "hybrid")
        for cpu in self.offline:
            self.put(f"/sys/devices/system/cpu/cpu{cpu}/online", 0)
        if self.offline and self.chance(0.3):
            self.put(f"/sys/devices/system/cpu/cpu{self.offline.pop()}/online", 1)
        self.teardown += [f"echo 1 > /sys/devices/system/cpu/cpu{cpu}/online" for cpu in self.offline]

    def chance(self, share):
        return self.dice.random() < share

    def some(self, members):
        return set(self.dice.sample(sorted(members), self.dice.randint(1, len(members))))

    def put(self, path, value):
        self.setup.append(f"echo {value} > {path}")

    def offer(self, path, value):
        """For a value that the kernel may turn down."""
        self.setup.append(f"echo {value} 2>/dev/null > {path} || true")

    def make(self, folder):
        self.setup.append(f"mkdir {folder}")
        self.teardown.insert(0, f"rmdir {folder}")
        return folder

    def limit_memory(self, path):
        if self.chance(0.6):
            self.limits.append(self.dice.randrange(10 << 20, 28 << 20))
            self.put(path, self.limits[-1])

    def limit_hugepages(self, folder, suffix):
        if self.chance(0.4):
            self.put(f"{folder}/hugetlb.2MB{self.dice.choice(['', '', '.rsvd'])}.{suffix}", self.dice.randrange(16 << 20))

    def next_quota(self, most):
        """Microseconds and their period, worth at most that many CPUs."""
        period = self.dice.choice([50000, 100000, 130000])
        microseconds = self.dice.randint(int(most * period * 0.3), int(most * period * 0.99))
        self.quotas.append((microseconds, period))
        return microseconds, period

    def cpuset_v2(self, folder):
        if self.chance(0.75):
            self.offer(f"{folder}/cpuset.cpus", listed(self.some(range(CPUS))))
            if self.chance(0.25):
                self.partition(folder)
        if self.chance(0.6):
            self.put(f"{folder}/cpuset.mems", listed(self.some(range(NODES))))

    def partition(self, folder):
        self.partitions += 1
        self.offer(f"{folder}/cpuset.cpus.partition", self.dice.choice(["root", "isolated"]))
        self.teardown.insert(0, f"echo member > {folder}/cpuset.cpus.partition")

    def grow_v2(self):
        folder, controllers = ROOT, ["cpuset", "memory", "cpu", "hugetlb"]
        for name in self.names:
            if folder != ROOT:
                controllers = [each for each in controllers if self.chance(0.8)]
                for each in controllers:
                    self.put(f"{folder}/cgroup.subtree_control", f"+{each}")
            if "cpuset" in controllers and self.chance(0.4):
                sibling = self.make(f"{folder}/other.slice")
                self.offer(f"{sibling}/cpuset.cpus", listed(self.dice.sample(range(CPUS), self.dice.randint(1, 3))))
                self.partition(sibling)
            folder = self.make(f"{folder}/{name}")
            if "cpuset" in controllers:
                self.cpuset_v2(folder)
            if "memory" in controllers:
                self.limit_memory(f"{folder}/memory.max")
            if "cpu" in controllers and self.chance(0.4):
                self.put(f"{folder}/cpu.max", "{} {}".format(*self.next_quota(CPUS)))
            if "hugetlb" in controllers:
                self.limit_hugepages(folder, "max")
        self.homes.append(self.make(f"{folder}/vm.scope"))

    def grow_v1(self, hybrid):
        whole = self.dice.choice(V1_CONTROLLERS)
        for controller in V1_CONTROLLERS + ["unified"] * hybrid:
            folder, cpus, mems, most = f"{ROOT}/{controller}", range(CPUS), range(NODES), CPUS
            depth = len(self.names) if controller == whole or self.chance(0.75) else self.dice.randrange(len(self.names))
            for name in self.names[:depth]:
                folder = self.make(f"{folder}/{name}")
                if controller == "cpuset":
                    cpus, mems = self.some(cpus), self.some(mems)
                    self.put(f"{folder}/cpuset.cpus", listed(cpus))
                    self.put(f"{folder}/cpuset.mems", listed(mems))
                elif controller == "memory":
                    self.limit_memory(f"{folder}/memory.limit_in_bytes")
                elif controller == "hugetlb":
                    self.limit_hugepages(folder, "limit_in_bytes")
                elif controller != "unified" and self.chance(0.4):
                    microseconds, period = self.next_quota(most)  # v1 refuses more than the parent has.
                    most = microseconds / period
                    self.put(f"{folder}/cpu.cfs_period_us", period)
                    self.put(f"{folder}/cpu.cfs_quota_us", microseconds)
            self.homes.append(folder)
