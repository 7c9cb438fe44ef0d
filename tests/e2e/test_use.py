"""What VMs really use, from a host's files through its report to status, with and without overcommit."""

import json
import random
import re
import time

from support.frontend import UNPRIVILEGED, FrontEndCase, reported, vm
from support.guests import GIB, add_vm, end_vm, memory_group
from support.oned import Report
from support.project import PROBE, XEON, run, write

HARMS = {"no-room-for-qemu", "node-overbooked", "vm-limit-too-low", "limits-overcommitted", "oom-kills", "near-limit", "vms-outside-slice"}


class Use(FrontEndCase):
    """The Xeon has cgroup v1, a limit of 288 GiB, and offers 273."""

    def setUp(self):
        super().setUp()
        self.install()
        self.local_ssh()
        self.root, self.sizes, self.attributes = self.unpacked(XEON), {}, {}
        write(self.settings, f"root = {self.root}\nignore = split-core\n")
        self.run_vms({1: (1, 0)})

    def run_vms(self, vms):
        """By id: its size and what it holds, in GiB."""
        for number in self.sizes.keys() - vms.keys():
            end_vm(self.root, number)
        for number, (size, held) in vms.items():
            add_vm(self.root, number, size * GIB, held * GIB)
        self.sizes = {number: size for number, (size, _) in vms.items()}

    def to_oned(self, booked=None, states=None):
        """Reports, and gives oned that report and these VMs."""
        report, booked = Report(self.section()), self.sizes if booked is None else booked
        text = reported(report, state="applied-6.10", **self.attributes)
        text = text.replace("<VMS/>", f"<VMS>{''.join(f'<ID>{number}</ID>' for number in booked)}</VMS>")
        self.hosts(re.sub(r"<MEM_USAGE>\d+", f"<MEM_USAGE>{sum(booked.values()) << 20}", text))
        write(self.work / "onevm.xml", f"<VM_POOL>{''.join(vm(number, 7, [], (states or {}).get(number, (3, 3)), 'NONE') for number in booked)}</VM_POOL>")
        return report

    def settle(self):
        for _ in range(2):
            self.to_oned()
            self.as_owner("sync")
        return self.to_oned()

    def status(self):
        result = run(self.work / "checkout/build/bin/slicectl", "status", "--format", "json", "--remotes", self.remotes, env=self.live, **UNPRIVILEGED)
        return {each["name"]: each for each in json.loads(result.stdout)["findings"] if each["severity"] != "note"}

    def check(self):
        result = run(self.remotes / "im/sliceprobe/probe", "check", "--format", "json")
        return {each["name"] for each in json.loads(result.stdout)["findings"] if each["severity"] != "note" and not each["ignored"]}

    def overcommit_cluster(self, value):
        write(self.work / "onecluster.xml", f"<CLUSTER_POOL><CLUSTER><ID>0</ID><TEMPLATE><RESERVED_MEM>{value}</RESERVED_MEM><ONE_DRS/></TEMPLATE></CLUSTER></CLUSTER_POOL>")

    def test_overcommit_is_said_once_in_opennebula(self):
        self.run_vms({number: (32, 16) for number in range(12)})
        self.settle()
        self.assertEqual((set(self.status()), self.check()), ({"over-allocated"}, {"no-room-for-qemu"}))
        self.overcommit_cluster("-50%")
        self.assertEqual(self.status(), {})
        self.attributes = {"RESERVED_MEM": "-50%"}
        report = self.settle()
        self.assertEqual((self.status(), self.check(), report["TOTALMEMORY"]), ({}, set(), str(273 << 20)))
        self.assertTrue(all(total > 32 << 20 for total in report.totals().values()))
        self.assertRegex(self.as_owner("status"), r"kvm1 .* 273 GiB .* absent +384 GiB +192 GiB\n")
        self.attributes = {"RESERVED_MEM": "-12.5%"}
        self.to_oned()
        self.assertEqual(set(self.status()), {"reservation-ignored", "over-allocated"})

    def test_a_host_near_its_limit_is_closed_and_kept_from_onedrs_until_it_has_room(self):
        write(self.work / "path/onevm", f'#!/bin/sh\ncd {self.work}; [ "$1" != list ] || exec cat onevm.xml\necho "$2" $(cat "$3") >> calls\n', 0o755)
        for value, total in (("-50%", 0), (str(-100 << 20), -100 << 20)):
            self.overcommit_cluster(value)
            self.run_vms({number: (32, 23) for number in range(12)})  # 276 of 288
            self.assertEqual((self.settle()["TOTALMEMORY"], set(self.status()), self.check()), (str(total), {"near-limit"}, {"near-limit"}))
        self.assertIn("11 ONEDRS_BLOCKED = YES SLICEPROBE_BLOCKED = YES", self.calls())
        self.run_vms({number: (32, 21) for number in range(12)})  # 252
        self.assertEqual((self.to_oned()["TOTALMEMORY"], self.status()), (str(273 << 20), {}))

    def test_a_full_host_is_near_its_limit_only_if_a_vm_can_outgrow_it(self):
        self.run_vms({number: (34, 34) for number in range(8)})
        self.assertEqual((self.settle()["TOTALMEMORY"], self.status()), (str(273 << 20), {}))
        self.run_vms({**{number: (34, 34) for number in range(7)}, 7: (16, 30)})  # Memory was plugged into it.
        self.to_oned()
        self.assertIn("near-limit", self.status())

    def test_a_kill_on_cgroup_v1_is_counted_and_warns_for_a_day(self):
        write(self.root / "proc/vmstat", "pgfault 9\noom_kill 4\n")
        write(self.root / "sys/fs/cgroup/memory/system.slice/a.service/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n")
        self.to_oned()
        self.assertIn("oom_kill is 3", self.status()["oom-kills"]["evidence"])
        self.assertRegex(run(PROBE, "check", "--root", self.root, "--format", "prometheus").stdout, r"\nsliceprobe_oom_kills_total\S* 3\n")
        (memory,) = self.work.glob("state/sliceprobe/*.memory.json")
        for hours, warns in ((23, True), (25, False)):
            write(memory, sealed({"kills": 3, "killed_at": int(time.time()) - hours * 3600}))
            self.to_oned()
            self.assertEqual(("oom-kills" in self.status(), "oom-kills" in self.check()), (warns, warns))

    def test_a_vm_that_oned_does_not_count_is_named(self):
        self.run_vms({1: (4, 1), 56: (4, 1)})
        self.to_oned({1: 4})
        self.assertIn("VM 56 runs", self.status()["vm-uncounted"]["evidence"])

    def test_a_refused_vm_gets_the_cure_for_its_state(self):
        run(PROBE, "admit", "--root", self.root, "--hook", write(self.root / "run/sliceprobe-refusals.json", ""),
            input="<domain><name>one-9</name><memory unit='GiB'>400</memory></domain>")
        for state, remedy, warning in (((3, 36), "recover --retry", "--recreate"), ((3, 37), "recover --retry", "--success"), ((3, 47), "recover --retry", "--recreate"),
                                       ((3, 48), "recover --retry", "--success"), ((8, 0), "resume", "--recreate"), ((5, 0), "resume", "loses its RAM")):
            self.to_oned({1: 1, 9: 1}, {9: state})
            finding = self.status()["vm-refused"]
            self.assertEqual((finding["remedy"], warning in finding["consequence"]), (f"onevm {remedy} 9", True))
            self.assertIn("VM 9 does not fit in machine.slice: it needs", finding["evidence"])
        self.to_oned()
        self.assertEqual(self.status(), {})

    def test_settings_in_the_wrong_file_are_named(self):
        write(self.root / "etc/sliceprobe/sliceprobe.conf", "isolate = 5\nheadroom = auto\n")
        write(self.settings, self.settings.read_text() + "overcommit = yes\n")
        self.to_oned()
        said = " ".join(self.as_owner("status", status=1).split())
        self.assertEqual(re.findall(r"conf:(\d): (\w+): has no effect", said), [("3", "overcommit"), ("1", "isolate")])

    def test_status_is_never_ok_where_check_warns_of_harm(self):
        dice, seen = random.Random(30), set()
        group, _, limit = memory_group(self.root)
        for case in range(40):
            write(group / limit, f"{dice.choice((64, 200, 288, 288, 318)) * GIB}\n")
            write(self.root / "proc/vmstat", f"oom_kill {int(dice.random() < 0.1)}\n")
            sizes = [dice.choice((1, 8, 30, 64)) for _ in range(dice.randint(1, 9))]
            self.run_vms({number: (size, dice.randint(0, size)) for number, size in enumerate(sizes)})
            write(next(group.glob("*one*2d0.scope")) / limit, f"{GIB if dice.random() < 0.1 else 1 << 62}\n")
            self.to_oned()
            harms = self.check() & HARMS
            self.assertEqual(bool(self.status()), bool(harms), (case, harms, self.status()))
            seen |= harms or {"none"}
        self.assertGreaterEqual(seen, {"none", "no-room-for-qemu", "vm-limit-too-low", "limits-overcommitted", "oom-kills", "near-limit"})


def sealed(content):
    """As docs/dev/files.md has it."""
    text, digest = json.dumps(content, separators=(",", ":"), sort_keys=True), 0xcbf29ce484222325
    for byte in text.encode():
        digest = (digest ^ byte) * 0x100000001b3 % (1 << 64)
    return json.dumps({"version": 1, "digest": f"{digest:016x}", "content": content})
