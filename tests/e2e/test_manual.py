"""--help, the manual pages, completion and the docs agree with each other and with the programs."""

import re

from support.project import PROBE, PROJECT, SLICECTL, XEON, Case, tool

PAGES = [PROJECT / "README.md", PROJECT / "fixtures/README.md", *PROJECT.glob("docs/*.md")]
COMMANDS = {"probe": "settings", "slicectl sync": "opennebula", "slicectl exec": "exec", "slicectl pools": "exec",
            "slicectl vcpus": "vcpus"}


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]+", text)) - {"--help", "--version"}


def page(name):
    return (PROJECT / f"docs/{name}.md").read_text()


class Manual(Case):
    def test_each_option_is_everywhere(self):
        for command, topic in COMMANDS.items():
            with self.subTest(command):
                program, *sub = command.split()
                text = self.output({"probe": PROBE, "slicectl": SLICECTL}[program], *sub, "--help")
                options = options_in(" ".join(re.findall(r"^  (--\S+)", text, re.M)))
                self.assertGreater(len(options), 2)
                self.assertIn("Examples:", text)
                self.assertLessEqual(max(map(len, text.splitlines())), 80)

                manual = (PROJECT / f"packaging/man/{program}.1").read_text().replace("\\-", "-")
                section = manual.split(f".SH {sub[0].upper() if sub else 'OPTIONS'}\n")[1].split(".SH")[0]
                self.assertEqual(options_in(" ".join(re.findall(r"\.TP\n(.*)", section))), options)

                offered = self.output("bash", "-c", f'. "$0"; COMP_WORDS=({command} --); COMP_CWORD={len(sub) + 1}; '
                                      f'_{program}; echo "${{COMPREPLY[@]}}"', PROJECT / "packaging/completion" / program)
                self.assertEqual(options_in(offered), options)
                self.assertLessEqual(options, options_in(page(topic)))

    def test_manual_pages_format_without_warnings(self):
        for path in PROJECT.glob("packaging/man/*"):
            self.assertEqual(self.output("sh", "-c", '"$0" -man -ww -z "$1" 2>&1', tool("groff"), path), "")

    def test_each_finding_has_a_row(self):
        sources = "".join(path.read_text() for path in [*PROJECT.glob("model/*/*.cpp"), *PROJECT.glob("probe/*.cpp")])
        self.assertEqual(set(re.findall(r'push_back\(\s*\{"([a-z]+(?:-[a-z]+)+)"', sources)),
                         set(re.findall(r"^\| `([a-z-]+)` \|", page("diagnostics"), re.M)))

    def test_each_field_and_metric_is_documented(self):
        for words in (["--root", XEON], ["--slice", "/", "--section", "monitor", "--interval", "0.01"]):
            names = re.findall(r'"(\w+)":', self.output(PROBE, *words, "--format", "json"))
            names += re.findall(r"# TYPE sliceprobe_(\w+)", self.output(PROBE, *words, "--format", "prometheus"))
            self.assertEqual([name for name in names if f"`{name}`" not in page("formats")], [])
            attributes = re.findall(r"([A-Z_]+) = ", self.output(PROBE, *words))
            self.assertEqual([name for name in attributes if name not in page("report")], [])

    def test_the_readme_shows_what_explain_prints(self):
        self.assertIn(self.output(PROBE, "explain", "--root", XEON), PAGES[0].read_text())

    def test_links_lead_somewhere(self):
        for path in PAGES:
            for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
                file = path.parent / target if target else path
                self.assertTrue(file.exists(), f"{path}: {target}")
                if anchor:
                    self.assertIn(anchor, [line.lstrip("# ").lower().replace(" ", "-") for line in file.read_text().splitlines()])
