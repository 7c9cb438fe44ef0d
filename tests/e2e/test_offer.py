"""The hosts and domains of fixtures/cases/memory, each of which has memory that is easy to miscount."""

import json
import re

from support.frontend import FrontEndCase, xeon
from support.oned import Report
from support.project import FIXTURES, HOSTS, PROBE, PROJECT, SLICE, SLICECTL, Case, run, slice_of, tool, write

CASES = FIXTURES / "cases/memory"
GIB = 1 << 30


class Offer(Case):
    def offer(self, root, *words, **options):
        return Report(self.output(PROBE, "--offer", "--root", root, *words, **options))

    def gibibytes(self, name, *words):
        return int(self.offer(CASES / f"{name}.json", *words)["TOTALMEMORY"]) / 2**20

    def admits(self, root, xml):
        result = run(PROBE, "admit", "--root", root, input=xml)
        self.assertIn(result.returncode, (0, 1), result.stderr)
        return result.returncode == 0

    def test_vms_leave_the_usual_total(self):
        # 288 less 1% and 12; 64 less a twelfth, in steps of a quarter.
        self.assertEqual([self.gibibytes(name) for name in ("one-tiny-vm", "resizable-guests", "one-large-vm")], [273, 273, 58.5])
        # Each node has 155.4 for VMs, of which the guests hold 20.7. A twelfth and two steps come off the rest.
        for total in self.offer(CASES / "resizable-guests.json").totals().values():
            self.assertTrue(119 <= total / 2**20 <= 123.5, total)

    def test_what_others_hold_is_not_offered(self):
        self.assertTrue(103 < self.gibibytes("driver-holds-memory") <= 105.8)
        self.assertTrue(39 < self.gibibytes("foreign-vm") <= (62.7 - 16) * 11 / 12)
        # 125 less the storage's limit of 80, the kernel's 2.25 and the system's 2.5. No QEMU needs any.
        self.assertAlmostEqual(self.gibibytes("lxc-beside-storage", "--slice", "/"), 40.25, 2)

    def test_a_recording_keeps_what_the_offer_needs(self):
        for host in CASES.glob("*.json"):
            with self.subTest(host.stem):
                self.assertEqual(self.offer("-", input=self.output(PROBE, "record", "--root", host)).attributes, self.offer(host).attributes)

    def test_page_cache_is_free_memory(self):
        report = self.offer(CASES / "active-page-cache.json", "--section", "monitor")
        self.assertTrue(69 <= int(report["FREEMEMORY"]) / 2**20 <= 91)

    def test_admit(self):
        fitting = {"pages-on-demand", "zfs-cache", "zram"}
        self.assertEqual({xml.stem for xml in CASES.glob("*.xml") if self.admits(xml.with_suffix(".json"), xml.read_text())}, fitting)
        for name, part in (("movable-memory", "<hostdev.*</hostdev>"), ("windows-with-balloon", "<hyperv>.*</hyperv>")):
            self.assertTrue(self.admits(CASES / f"{name}.json", re.sub(part, "", (CASES / f"{name}.xml").read_text())), name)

    def test_admit_once_the_cause_is_gone(self):
        for name, files, text, fits in (("terabyte-on-hugepages", "sys/fs/cgroup/machine.slice/memory.max", f"{8 * GIB}\n", True),
                                        ("large-pci-windows", "sys/devices/pci*/*/resource", "0xc0000000 0xc0ffffff 0x40200\n", True),
                                        ("pages-on-demand", "sys/kernel/mm/hugepages/*/surplus_hugepages", "4097\n", False)):
            root = self.unpacked(CASES / f"{name}.json")
            for link, target in json.loads((CASES / f"{name}.json").read_text()).get("links", {}).items():
                (root / link[1:]).parent.mkdir(parents=True, exist_ok=True)
                (root / link[1:]).symlink_to(target)
            self.assertEqual(self.admits(root, (CASES / f"{name}.xml").read_text()), not fits, name)
            for file in root.glob(files):
                write(file, text)
            self.assertEqual(self.admits(root, (CASES / f"{name}.xml").read_text()), fits, name)

    def vm(self, root, *first, **options):
        return json.loads(self.output(*first, PROBE, "vms", "--format", "json", "--root", root, **options))["vms"][0]

    def test_vms(self):
        shared = CASES / "shared-guest-overhead.json"
        self.assertEqual(self.vm(shared)["overhead_bytes"], 254 << 20)
        self.assertEqual(self.vm("-", input=self.output(PROBE, "record", "--root", shared))["overhead_bytes"], 254 << 20)
        self.assertEqual(self.vm(CASES / "whole-vm-quota.json")["vcpus"][0]["throttled_seconds"], 1.84)

    def test_a_kernel_without_pressure_shows_no_waiting(self):
        root = self.unpacked(CASES / "whole-vm-quota.json")
        pressure = write(next((root / SLICE[1:]).glob("*.scope")) / "libvirt/vcpu0/cpu.pressure", "some avg10=0.00 total=2500000\n")
        self.assertEqual(self.vm(root)["vcpus"][0]["waited_seconds"], 2.5)
        failing = [tool("strace"), "-o", self.work / "log", "-P", pressure, "-e", "inject=read:error=EOPNOTSUPP"]
        self.assertIsNone(self.vm(root, *failing, env={"ASAN_OPTIONS": "detect_leaks=0"})["vcpus"][0]["waited_seconds"])

    def test_explain_adds_up_to_what_opennebula_gets_and_the_manual_has_each_line(self):
        manual = (PROJECT / "docs/memory.md").read_text()
        hosts = [(host, slice_of(host)) for host in HOSTS] + [(host, "machine.slice") for host in FIXTURES.glob("cases/[mv]*/*.json")]
        for host, name in hosts:
            with self.subTest(host.stem):
                text = self.output(PROBE, "explain", "--root", host, "--slice", name)
                report = self.offer(host, "--slice", name)
                self.assertEqual(re.findall(r"TOTALMEMORY +(\d+)", text), [report["TOTALMEMORY"]])
                totals = []
                for head, body in re.findall(r"^(The offer, in MiB.*)\n((?:.+\n)+)", text, re.M):
                    sums = [0] * len(re.findall(r"host|node", head))
                    start = len(head) - 10 * len(sums)
                    for line in body.splitlines():
                        figures = [int(line[at:at + 10].replace(",", "").strip() or 0) for at in range(start, len(head), 10)]
                        self.assertIn(f"`{re.sub('limit of .*', 'limit of NAME', line[2:start].strip())}`", manual)
                        if line[0] == "=":
                            self.assertEqual(figures, sums)
                        else:
                            sums = [sum(pair) for pair in zip(sums, figures)]
                    totals += sums
                nodes = [int(node) for node in re.findall(r"node (\d+)", "".join(re.findall("^The offer.*", text, re.M)))]
                self.assertEqual([total << 10 for total in totals], [int(report["TOTALMEMORY"]), *(report.totals()[node] for node in nodes)])

    def test_plan_leads_a_host_of_hugepages_to_the_setting(self):
        layout = write(self.work / "layout.conf", "[machine.slice]\nhugepages = 280 x 1G\n")
        plan = json.loads(self.output(SLICECTL, "plan", "--root", FIXTURES / "reconstructed/xeon-4114.json", "--layout", layout, "--format", "json"))
        self.assertRegex("\n".join(plan["warnings"]), r"280.6 GiB of hugepages, but one VM can have at most [\d.]+ GiB of them without 'hugepages = on-top'")


class BeforeAnUpgrade(FrontEndCase):
    def test_the_installer_and_status_name_a_host_of_hugepages_until_it_has_the_setting(self):
        pages = re.sub(r"(<HUGEPAGE>(?:(?!</HUGEPAGE>).)*?<PAGES>)(<!\[CDATA\[)?283", r"\1\g<2>140000", xeon("applied", 1, name="dpdk1"), flags=re.S)
        self.hosts(pages, xeon("applied", 2, name="kvm2"))
        for settings, named in (("", ["dpdk1"]), ("[host dpdk*]\nhugepages = on-top\n", [])):
            write(self.settings, settings)
            said = self.output("sh", "-c", '"$@" 2>&1', "sh", self.installer(), "--remotes", self.remotes, "--dry-run", env=self.live)
            self.assertEqual(re.findall(r"\((\w+)\): the host has 273.4 GiB of hugepages", said), named)
            found = json.loads(run(SLICECTL, "status", "--remotes", self.remotes, "--format", "json", env=self.live).stdout)["findings"]
            self.assertEqual([each["host"] for each in found if each["name"] == "hugepages-stranded"], named)
