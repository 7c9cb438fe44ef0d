"""The probe's options and settings."""

import os
import re

from support.oned import Report
from support.project import PROBE, XEON, Case, recorded, run, write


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

    def test_a_key_for_a_commands_own_option_is_its_default(self):
        file = write(self.work / "conf", f"root = {XEON}\nFormat = JSON\nsection = monitor\n")
        self.assertIn('"used_memory_kib"', self.output(PROBE, "--config", file))
        for name in ("text", "one"):
            self.assertRegex(self.output(PROBE, "--config", file, "--format", name), "^USEDMEMORY = ")
        self.assertRegex(self.output(PROBE, "explain", "--config", file), "^OpenNebula gets")

    def test_each_option_is_a_key(self):
        for option in set(re.findall(r"^  --([a-z-]+)", self.output(PROBE, "--help"), re.M)) - {"version", "list-findings"}:
            self.assertNotIn("unknown key", run(PROBE, "--root", XEON, "--config", write(self.work / "conf", f"{option} =")).stderr)

    def test_a_file_as_windows_saves_it_reads_as_the_clean_one(self):
        self.assertEqual(self.isolated('\ufeff; c\r\nSLICE="/"\r\n\r\n Isolate = 37 38, 39 # why\r\n'), "37,38,39")

    def test_a_mistake_names_the_file_the_line_and_the_key(self):
        for text, part in [("\nslise = a\n", "conf:2: slise"), ("[host other]\n\ncores = some\n", "conf:3: cores")]:
            self.refused([PROBE, "--config", write(self.work / "conf", text)], part)


class Retired(Case):
    def test_a_script_that_passes_a_retired_option_gets_no_report(self):
        for words in (["--state", self.work / "state"], ["--hold=900"], ["--part", "first"]):
            self.refused([PROBE, "--root", XEON, *words], words[0].split("=")[0])

    def test_a_retired_key_changes_nothing_and_is_named(self):
        file = write(self.work / "conf", "state = held\n[host other]\nhold = soon\n")
        result = run(PROBE, "--root", XEON, "--config", file)
        self.assertEqual((result.returncode, result.stdout), (0, self.output(PROBE, "--root", XEON)))
        self.assertRegex(result.stderr, r"conf:1: state: retired.* abort oned.*slicectl install.*\n.*conf:3: hold: retired")
        self.assertEqual(list(self.work.iterdir()), [file])
