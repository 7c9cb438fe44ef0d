"""--help, the manual pages, completion and the docs agree with each other and with the programs."""

import re

from support.examples import PAGES
from support.frontend import FrontEndCase, xeon
from support.project import PROBE, PROJECT, SLICECTL, XEON, Case, recorded, run, tool

PROGRAMS = {"probe": PROBE, "slicectl": SLICECTL}
TOPICS = {"plan": "layout", "apply": "layout", "install": "install", "settings": "settings", "sync": "opennebula",
          "status": "monitoring", "exec": "exec", "pools": "exec", "vcpus": "exec"}


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]+", text)) - {"--help", "--version"}


def page(name):
    return (PROJECT / f"docs/{name}.md").read_text()


def manual_section(program, heading):
    return (PROJECT / f"packaging/man/{program}.1").read_text().replace("\\-", "-").split(f".SH {heading}\n")[1].split(".SH")[0]


class Manual(Case):
    def completed(self, program, *words):
        return self.output("bash", "-c", f'. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _{program}; echo "${{COMPREPLY[@]}}"',
                           PROJECT / "packaging/completion" / program, PROGRAMS[program], *words)

    def commands(self, program):
        return re.findall(r"^  ([a-z]+)  ", self.output(PROGRAMS[program], "--help"), re.M)

    def test_each_command_is_everywhere(self):
        for program in PROGRAMS:
            self.assertEqual([word for word in self.completed(program, "").split() if word[0] != "-"], self.commands(program))
        self.assertEqual(self.commands("slicectl"), list(TOPICS))
        self.assertEqual(re.findall(r"\.TP\n\.B (\w+)", manual_section("probe", "COMMANDS")), self.commands("probe"))
        for command in self.commands("probe"):
            self.assertIn(f"`probe {command}`", page("settings"))

    def test_each_option_is_everywhere(self):
        for program, sub, topic in [("probe", [], "settings"), *(("slicectl", [name], topic) for name, topic in TOPICS.items())]:
            with self.subTest(sub):
                text = self.output(PROGRAMS[program], *sub, "--help")
                options = options_in(" ".join(re.findall(r"^  (--\S+)", text, re.M)))
                self.assertGreater(len(options), 2)
                self.assertIn("Examples:", text)
                self.assertLessEqual(max(map(len, text.splitlines())), 80)

                section = manual_section(program, sub[0].upper() if sub else "OPTIONS")
                self.assertEqual(options_in(" ".join(re.findall(r"\.TP\n(.*)", section))), options)
                self.assertEqual(options_in(self.completed(program, *sub, "--")), options)
                self.assertLessEqual(options, options_in(page(topic)))
                for option, choices in re.findall(r"^  (--\S+) ([a-z-]+(?:\|[a-z-]+)+)", text, re.M):
                    self.assertEqual(self.completed(program, *sub, option, "").split(), choices.split("|"))

    def test_manual_pages_format_without_warnings(self):
        for path in PROJECT.glob("packaging/man/*"):
            self.assertEqual(self.output("sh", "-c", '"$0" -man -ww -z "$1" 2>&1', tool("groff"), path), "")

    def test_the_manual_and_completion_have_the_findings_of_the_table(self):
        listed = [tuple(line.split()) for line in self.output(PROBE, "--list-findings").splitlines()]
        rows = re.findall(r"^\| `([a-z-]+)`(?: \((\w+)\))? (?:\| [^|]+){3}\|$", page("findings"), re.M)
        self.assertEqual(sorted((name, severity or "warning") for name, severity in rows), listed)
        for words in (["probe"], ["slicectl", "status"]):
            self.assertEqual(self.completed(*words, "--ignore", "").split(), [name for name, _ in listed])

    def test_the_manual_is_short(self):
        self.assertLessEqual(len(list(PROJECT.glob("docs/*.md"))), 17)

    def test_links_lead_somewhere(self):
        for path in PAGES:
            for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
                file = path.parent / target if target else path
                self.assertTrue(file.exists(), f"{path}: {target}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], path)


class Fields(FrontEndCase):
    def test_each_field_metric_and_attribute_is_documented(self):
        self.hosts(xeon("occupied", 1, SLICEPROBE_TIME="1"))
        reports = [["--root", XEON], ["--slice", "/", "--section", "monitor", "--interval", "0.01"]]
        for words in [*([PROBE, *each] for each in reports), [PROBE, "check", "--root", XEON], [SLICECTL, "status"],
                      [PROBE, "vms", "--root", recorded("systemd-two-vms")], [SLICECTL, "plan", "--root", XEON]]:
            with self.subTest(words):
                names = re.findall(r'"(\w+)":', run(*words, "--format", "json", env=self.live).stdout)
                names += re.findall(r"# TYPE sliceprobe_(\w+)", run(*words, "--format", "prometheus", env=self.live).stdout)
                self.assertGreater(len(names), 4)
                self.assertEqual([name for name in names if f"`{name}`" not in page("formats")], [])
        for words in reports:
            self.assertEqual([name for name in re.findall(r"([A-Z_]+) = ", self.output(PROBE, *words)) if f"`{name}`" not in page("report")], [])
