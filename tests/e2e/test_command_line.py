"""The probe's options, settings and state file."""

import os

from support.oned import Report
from support.project import PROBE, SLICE, XEON, Case, recorded, write


class CommandLine(Case):
    def test_mistakes_are_named(self):
        for words, part in [(["--sli", "x"], "--sli"), (["explain", "more"], "'more'"), (["chek"], "'chek'"),
                            (["--cores", "all"], "mark, filter"), (["--isolate", "5-2"], "reversed"),
                            (["--slice", "a/../.."], "leave the cgroup tree"), (["--slice", "a--b.slice"], "dash"),
                            (["--against", "x"], "probe check"), (["--interval", "0"], "above 0"),
                            (["--slice", "/", "--slice", "/"], "twice"), (["check", "--format", "xml"], "xml")]:
            with self.subTest(words):
                self.refused([PROBE, "--root", XEON, *words], part)

    def test_a_mistyped_slice_lists_the_others(self):
        self.refused([PROBE, "--root", recorded("v2-four-slices"), "--slice", "machin.slice"], "machine.slice", "system.slice")

    def test_a_failed_write_is_trouble(self):
        with open("/dev/full", "w") as full:
            self.refused([PROBE, "--root", XEON], "No space left", stdout=full)
        reader, writer = os.pipe()
        os.close(reader)
        self.refused([PROBE, "--root", XEON], "Broken pipe", stdout=writer)
        os.close(writer)

    def test_this_machine_has_a_sound_report_and_its_use_adds_up(self):
        system = Report(self.output(PROBE, "--slice", "/"))
        self.assertEqual(system.hazards(), [])
        self.assertLessEqual(os.sched_getaffinity(0), system.offered())
        monitor = Report(self.output(PROBE, "--slice", "/", "--section", "monitor", "--interval", "0.05"))
        for kind in ("CPU", "MEMORY"):
            self.assertEqual(int(monitor[f"USED{kind}"]) + int(monitor[f"FREE{kind}"]), int(system[f"TOTAL{kind}"]))

    def test_colour_is_for_terminals_without_no_color(self):
        def on_terminal(**env):
            ours, theirs = os.openpty()
            self.output(PROBE, "explain", "--root", XEON, stdout=theirs, env={"TERM": "xterm", "NO_COLOR": "", **env})
            text = os.read(ours, 65536)
            os.close(ours), os.close(theirs)
            return text
        self.assertIn(b"\x1b[", on_terminal())
        self.assertNotIn(b"\x1b", on_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b", self.output(PROBE, "explain", "--root", XEON))


class Settings(Case):
    def isolated(self, text, *words):
        report = Report(self.output(PROBE, "--config", write(self.work / "conf", text), "--root", XEON, *words))
        return report["ISOLCPUS"].removesuffix("11,12,13,30,31,32,33")

    def test_a_section_overrides_the_top_and_the_command_line_both(self):
        text = "slice = /\nisolate = 39\n[host gpu-*]\nisolate = 38\n"
        for words, cpus in [([], "39"), (["--host", "kvm1"], "39"), (["--host", "GPU-1"], "38"),
                            (["--host", "gpu-1", "--isolate", "37"], "37")]:
            self.assertEqual(self.isolated(text, *words), cpus)

    def test_a_file_as_windows_saves_it_reads_as_the_clean_one(self):
        self.assertEqual(self.isolated('\ufeff; c\r\nSLICE="/"\r\n\r\n Isolate = 37 38, 39 # why\r\n'), "37,38,39")

    def test_a_mistake_names_the_file_the_line_and_the_key(self):
        for text, part in [("\nslise = a\n", "conf:2: slise"), ("[host other]\n\ncores = some\n", "conf:3: cores")]:
            self.refused([PROBE, "--config", write(self.work / "conf", text)], part)


class State(Case):
    def setUp(self):
        super().setUp()
        self.root, self.state = self.unpacked(recorded("v2-four-slices")), self.work / "state"

    def report(self, cpus, *words):
        write(self.root / SLICE[1:] / "cpuset.cpus.effective", cpus)
        return Report(self.output(PROBE, "--root", self.root, "--state", self.state, *words))

    def test_a_node_that_was_wholly_reserved_gets_its_cpus_first_and_its_memory_later(self):
        self.assertEqual(self.report("1,9").totals()[1], 0)
        grown = self.report("1,9,5,13")
        self.assertEqual((grown.offered(1), grown.totals()[1]), ({5, 13}, 0))
        self.assertEqual(self.report("1,9,5,13").totals()[1], 0)
        self.assertGreater(self.report("1,9,5,13", "--hold", "0").totals()[1], 0)

    def test_a_link_in_its_place_is_replaced_and_not_followed(self):
        victim = write(self.work / "victim", "node 0 reserved\n")
        self.state.symlink_to(victim)
        self.assertGreater(self.report("1,9").totals()[0], 0)
        self.assertEqual(victim.read_text(), "node 0 reserved\n")
        self.assertFalse(self.state.is_symlink())

    def test_a_damaged_file_is_harmless_and_an_unwritable_one_a_warning(self):
        write(self.state, "\0garbage")
        self.assertGreater(self.report("1,9,5,13").totals()[1], 0)
        self.state = self.work / "absent/state"
        self.assertIn("state-unwritable", self.report("1,9")["CGROUP_STATUS"])
