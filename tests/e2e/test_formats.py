"""JSON, XML and metrics say what the template says, and any name stays text."""

import json
import re
import xml.etree.ElementTree as xml

from support.oned import Report, ids
from support.project import HOSTS, PROBE, SLICE, XEON, Case, recorded, run, slice_of, tool

HOSTILE = "a\"b]]>c<&\x1b[2J\n$(touch x)'\\"


class Formats(Case):
    def test_each_has_the_templates_figures(self):
        for host in HOSTS:
            with self.subTest(host.stem):
                text = {name: self.output(PROBE, "--root", host, "--slice", slice_of(host), "--format", name)
                        for name in ("one", "json", "xml", "prometheus")}
                report = Report(text["one"])
                figures = [int(report["TOTALCPU"]), int(report["TOTALMEMORY"]), ids(report["ISOLCPUS"]), report.totals()]

                document = json.loads(text["json"])
                self.assertEqual([document["total_cpu_percent"], document["total_memory_kib"], set(document["reserved_cpus"]),
                                  {node["id"]: node["total_kib"] for node in document["nodes"]}], figures)

                root = xml.fromstring(text["xml"])
                self.assertEqual([int(root.findtext("total_cpu_percent")), int(root.findtext("total_memory_kib")),
                                  ids(root.findtext("reserved_cpus")),
                                  {int(node.findtext("id")): int(node.findtext("total_kib")) for node in root.iter("node")}], figures)

                def samples(name):
                    return [float(value) for value in re.findall(rf"^sliceprobe_{name}{{.*}} (.*)", text["prometheus"], re.M)]
                self.assertAlmostEqual(samples("capacity_cpus")[0] * 100, figures[0])
                self.assertEqual(samples("capacity_memory_bytes"), [figures[1] * 1024])
                self.assertEqual(samples("node_memory_bytes"), [total * 1024 for total in figures[3].values()])

    def test_promtool_accepts_both_sections_in_one_file(self):
        self.output(tool("promtool"), "check", "metrics", input=self.output(PROBE, "--root", XEON, "--format", "prometheus") +
                    self.output(PROBE, "--slice", "/", "--section", "monitor", "--interval", "0.01", "--format", "prometheus"))

    def test_a_hostile_name_stays_text(self):
        root = self.unpacked(recorded("v2-quota-and-high"))
        (root / SLICE[1:]).rename(root / "sys/fs/cgroup" / HOSTILE)

        def printed(*words):
            result = run(PROBE, "--root", root, "--slice", f"/{HOSTILE}", *words)
            self.assertEqual(result.stderr, "")
            self.assertNotIn("\x1b", result.stdout)
            return result.stdout

        self.assertEqual(Report(printed()).hazards(), [])
        self.assertEqual(json.loads(printed("--format", "json"))["slice"], f"/{HOSTILE}")
        self.assertIn('a"b]]>c<&', xml.fromstring(printed("--format", "xml")).findtext("slice"))
        self.output(tool("promtool"), "check", "metrics", input=printed("--format", "prometheus"))
        self.assertIn("quota-below-cpus", printed("explain"))
        self.assertIn("quota-below-cpus", printed("check"))
        self.refused([PROBE, "--root", root, "--slice", "typo.slice"], r"\x1b[2J\x0a")

    def test_a_remedy_with_a_hostile_name_does_only_what_it_says(self):
        root, name = self.unpacked(recorded("v2-quota-and-high")), "a b'$(touch x);`touch y`"
        (root / SLICE[1:]).rename(root / "sys/fs/cgroup" / name)
        findings = json.loads(self.output(PROBE, "check", "--root", root, "--slice", f"/{name}", "--format", "json", status=1))
        remedy = next(each["remedy"] for each in findings["findings"] if each["name"] == "quota-below-cpus")
        self.output("sh", "-c", remedy.replace("/sys/fs/", f"{root}/sys/fs/"), cwd=self.work)
        self.assertEqual((root / "sys/fs/cgroup" / name / "cpu.max").read_text(), "max\n")
        self.assertEqual(list(self.work.iterdir()), [root])
