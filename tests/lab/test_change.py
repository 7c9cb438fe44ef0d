"""The probe while CPUs go off and on line, cpusets are rewritten and the slice comes and goes."""

import base64
import gzip
import re
import unittest

from lab.guest import SHORT, SYSTEMS, SmallGuest, for_each_system, machine
from support.project import figure
from support.oned import Report, ids

RUNS = 60 if SHORT else 550

HOTPLUG = """for cpu in 3 4 5 6 7 2; do
    echo 0 > /sys/devices/system/cpu/cpu$cpu/online; usleep $((RANDOM * 9))
    echo 1 > /sys/devices/system/cpu/cpu$cpu/online; usleep $((RANDOM * 9))
done"""
REWRITE = "for cpus in 1-7 1-3 1,4-7 1,2,6; do echo $cpus > $cpuset/cpuset.cpus; usleep $((RANDOM * 4)); done"
RECREATE = """mkdir $cpuset $memory; echo 0-1 > $cpuset/cpuset.mems; echo 67108864 > $memory/$limit
usleep $((RANDOM * 30)); rmdir $cpuset $memory; usleep $((RANDOM * 4))"""
PLACES = {
    "v1": "cpuset=/sys/fs/cgroup/cpuset/machine.slice memory=/sys/fs/cgroup/memory/machine.slice limit=memory.limit_in_bytes",
    "v2": "cpuset=/sys/fs/cgroup/machine.slice memory=/sys/fs/cgroup/machine.slice limit=memory.max",
}


@for_each_system(SYSTEMS[::3] if SHORT else SYSTEMS)
class UnderChange(unittest.TestCase):
    def check(self, kernel, cgroups):
        with SmallGuest(kernel, cgroups, machine(2, 2, 192)) as guest:
            loops = "".join(f"while [ ! -e /tmp/stop ]; do {work}; done 2>/dev/null &\n"
                            for work in (HOTPLUG, REWRITE, RECREATE))
            guest.attempt(f"""{PLACES.get(cgroups, PLACES["v1"])}
                {loops}
                for run in $(seq {RUNS}); do oracle nobody probe 2>/tmp/said; echo "exit $? $(cat /tmp/said)"; done >/tmp/log
                touch /tmp/stop; wait""", seconds=300 + 3 * RUNS)
            log = gzip.decompress(base64.b64decode(guest.sh("gzip </tmp/log | base64"))).decode()

        runs = re.findall(r"(.*?)^exit (\d+) ([^\n]*)\n", log, re.S | re.M)
        self.assertEqual(len(runs), RUNS)
        states, errors = set(), 0
        for text, status, said in runs:
            if status != "0":
                self.assertEqual((status, text), ("2", ""))
                self.assertRegex(said, "^probe: .+")
                errors += 1
                continue
            report = Report(text)
            self.assertEqual(report.hazards(), [], text)
            self.assertLessEqual(report.offered(), ids(report["CGROUP_ALLOWED"]), text)
            self.assertEqual(report.offered() | ids(report["ISOLCPUS"]) & set(range(8)), set(range(8)), text)
            states.add((report["CGROUP_ALLOWED"], report["CGROUP_IGNORED"], "slice-absent" in report["CGROUP_STATUS"]))
        self.assertGreater(len(states), 3, "nothing changed during the runs")
        figure(f"{kernel} {cgroups}: {RUNS} runs saw {len(states)} states, and {errors} ended in a clean error")
