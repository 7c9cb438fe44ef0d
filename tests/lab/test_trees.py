"""The kernel as the oracle: what the probe offers is what a process in the slice can really have."""

import unittest
from collections import Counter

from lab.guest import SHORT, SYSTEMS, SmallGuest, for_each_system, machine
from support.project import figure
from lab.trees import CORES, CPUS, NODES, Tree
from support.oned import Report, ids

TREES = 8 if SHORT else 130
# The oracle's own pages and page tables are charged too, and the kernel charges in batches for each CPU.
SLACK_KIB = 1536


@for_each_system(SYSTEMS)
class Trees(unittest.TestCase):
    def check(self, kernel, cgroups):
        self.seen = Counter()
        with SmallGuest(kernel, cgroups, machine(NODES, CORES, 192)) as guest:
            for number in range(TREES):
                tree = Tree(f"{kernel} {cgroups} {number}", cgroups)
                with self.subTest(number):
                    try:
                        guest.sh("\n".join(tree.setup))
                        self.compare(guest, tree)
                    except AssertionError as error:
                        raise AssertionError("\n".join([str(error), *tree.setup])) from None
                    finally:
                        guest.sh("\n".join(tree.teardown))
        figure(f"{kernel} {cgroups}: {TREES} trees: {dict(self.seen)}")

    def compare(self, guest, tree):
        report = Report(guest.sh(f"oracle nobody probe --slice {tree.slice}"))
        self.assertEqual(report.hazards(), [])
        self.seen.update({"with offline CPUs": bool(tree.offline), "with partitions": bool(tree.partitions)})

        join = "".join(f"echo 0 > {home}/cgroup.procs\n" for home in tree.homes)
        if not report["CGROUP_ALLOWED"]:
            self.assertIn("No space left", guest.attempt(join)[1])
            self.seen["without CPUs"] += 1
            return

        pages = [int(report.pools[node, 2048]["PAGES"]) for node in range(NODES)]
        cpus, nodes, huge = guest.sh(f"{join}oracle ask {CPUS} {NODES}; oracle huge {' '.join(map(str, pages))}").split("\n")[:3]
        cpus, nodes = ids(cpus), ids(nodes)
        self.assertEqual(ids(report["CGROUP_ALLOWED"]), cpus)
        self.assertEqual(ids(report["CGROUP_IGNORED"]), set(range(CPUS)) - set(tree.offline) - cpus)
        self.assertLessEqual(report.offered(), cpus)
        self.assertEqual(ids(report["CGROUP_MEMS"]), nodes)
        self.assertLessEqual({node for node, total in report.totals().items() if total}, nodes)
        self.assertEqual(int(report["TOTALCPU"]), min([100 * len(cpus)] + [100 * q // p for q, p in tree.quotas]))
        self.assertEqual(huge.split(), [str(sum(pages)), "0"])
        self.seen["hugepages taken"] += sum(pages)

        total = int(report["TOTALMEMORY"])
        if tree.limits:
            reached, signal = map(int, guest.sh(f"{join}oracle fill").split())
            self.assertEqual(signal, 9)
            self.assertTrue(total - SLACK_KIB <= reached <= total, f"killed at {reached} KiB of {total}")
            self.seen["kills"] += 1
        else:
            sizes = guest.sh("awk '/MemTotal/ { print $4 }' /sys/devices/system/node/node?/meminfo").split()
            self.assertEqual(total, sum(int(sizes[node]) for node in nodes))
