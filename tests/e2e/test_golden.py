"""The programs print what the golden files and the docs say, and the golden files fit the fixtures' own figures."""

import re

from support.examples import fresh_texts, golden_path
from support.oned import Report, ids
from support.project import HOSTS, Case, expected_report


class Golden(Case):
    def test_each_kept_output_is_current(self):
        for path, text in fresh_texts():
            with self.subTest(path.name):
                self.assertEqual(path.read_text(), text, "if this is meant, run tests/refresh")

    def test_each_golden_file_has_the_figures_of_its_expected_report(self):
        for host in HOSTS:
            with self.subTest(host.stem):
                report = Report(expected_report(host))
                explained, checked, planned = re.split(r"^\$ .*\n", golden_path(host).read_text(), flags=re.M)[1:]
                self.assertRegex(explained, rf"TOTALCPU +{report['TOTALCPU']} = ")
                number, unit = re.search(r"Allowed memory ([\d.]+) ([KMG])iB", explained).groups()
                self.assertAlmostEqual(int(report["TOTALMEMORY"]) / 1024 ** "KMG".index(unit), float(number), delta=0.05)
                self.assertIn(f"Allowed CPUs   {report['CGROUP_ALLOWED']} ({len(ids(report['CGROUP_ALLOWED']))} of", explained)
                self.assertIn(f"Allowed nodes  {report['CGROUP_MEMS']}\n", explained)
                the_map = explained.split("\n\n")[-1]
                self.assertEqual(the_map.count("#") - the_map.count("\n  # "), len(report.offered()))
                named = re.findall(r"[a-z]+(?:-[a-z]+)+", explained.split("\n\n")[-2].partition("Findings")[2])
                self.assertEqual(set(named), set(re.findall(r"^(?:note|warning|error): (\S+)", checked, re.M)))
                self.assertTrue(checked.endswith("[exit 1]\n" if re.search("^(warning|error): ", checked, re.M) else "[exit 0]\n"))
                self.assert_plan_adds_up(planned)

    def assert_plan_adds_up(self, text):
        """Each figure is rounded to a tenth of its unit."""
        self.assertTrue(text.endswith("[exit 0]\n"), text)
        terms = re.findall(r"^  (.) +([\d.]+) ([KMG])iB  ", text.split("The VMs' limit\n")[1].split("\n\n")[0], re.M)
        sizes = [(-1 if sign in "-=" else 1, float(number), 1024 ** "KMG".index(unit)) for sign, number, unit in terms]
        self.assertGreater(len(sizes), 3)
        self.assertAlmostEqual(sum(sign * number * unit for sign, number, unit in sizes), 0, delta=sum(unit / 20 for *_, unit in sizes))
