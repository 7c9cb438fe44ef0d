"""--help, the manual pages, completion and the docs agree with each other and with the programs."""

import re
import shutil

from support.examples import PAGES
from support.frontend import UNPRIVILEGED, FrontEndCase, reported, xeon
from support.oned import Report
from support.project import PROBE, PROJECT, SLICECTL, XEON, Case, documented_commands, recorded, run, snapshot, tool, write

PROGRAMS = {"probe": PROBE, "slicectl": SLICECTL}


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
        manual = "".join(path.read_text() for path in PROJECT.glob("docs/*.md"))
        for program in PROGRAMS:
            self.assertEqual([word for word in self.completed(program, "").split() if word[0] != "-"], self.commands(program))
            self.assertEqual([command for command in self.commands(program) if f"`{program} {command}" not in manual], [])
        self.assertEqual(re.findall(r"fBslicectl (\w+)", manual_section("slicectl", "SYNOPSIS")), self.commands("slicectl"))
        self.assertEqual(re.findall(r"\.TP\n\.B (\w+)", manual_section("probe", "COMMANDS")), self.commands("probe"))

    def test_each_option_is_in_its_manual_page_and_in_completion(self):
        for program, *sub in [["probe"], *(["slicectl", command] for command in self.commands("slicectl"))]:
            with self.subTest(sub):
                text = self.output(PROGRAMS[program], *sub, "--help")
                options = options_in(" ".join(re.findall(r"^  (--\S+)", text, re.M)))
                self.assertGreater(len(options), 2)
                self.assertIn("Examples:", text)
                self.assertLessEqual(max(map(len, text.splitlines())), 80)

                section = manual_section(program, sub[0].upper() if sub else "OPTIONS")
                self.assertEqual(options_in(" ".join(re.findall(r"\.TP\n(.*)", section))), options)
                self.assertEqual(options_in(self.completed(program, *sub, "--")), options)
                for option, choices in re.findall(r"^  (--\S+) ([a-z-]+(?:\|[a-z-]+)+)", text, re.M):
                    self.assertEqual(self.completed(program, *sub, option, "").split(), choices.split("|"))

    def test_manual_pages_format_without_warnings(self):
        for path in PROJECT.glob("packaging/man/*"):
            self.assertEqual(self.output("sh", "-c", '"$0" -man -ww -z "$1" 2>&1', tool("groff"), path), "")

    def test_the_manual_and_completion_have_the_findings_of_the_table(self):
        listed = [tuple(line.split()) for line in self.output(PROBE, "--list-findings").splitlines()]
        # A finding has either a section or a line.
        rows = re.findall(r"^(?:###|-) `([a-z-]+)`(?: \((\w+)\))?(?:\n\n|: )\S", page("findings"), re.M)
        self.assertEqual(sorted((name, severity or "warning") for name, severity in rows), listed)
        for words in (["probe"], ["slicectl", "status"]):
            self.assertEqual(self.completed(*words, "--ignore", "").split(), [name for name, _ in listed])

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


# apt runs the front-end package's own scripts, with their paths moved below the test's folder.
APT = """#!/bin/sh
case $1 in install) shift; ls "$@" && exec sh postinst configure ;; remove) exec sh prerm remove ;; *) exit 9 ;; esac
"""


class Guide(FrontEndCase):
    """The commands that the manual has its reader paste, on a scratch front-end with the hosts kvm1 and kvm2."""

    def setUp(self):
        super().setUp()
        self.checkout = self.installer().parents[1]
        self.hosts(xeon("stock", 1, name="kvm1"), xeon("stock", 2, name="kvm2"))
        write(self.settings, f"root = {self.unpacked(XEON)}\n")

        # The files lie as the packages put them, since slicectl finds the installer's files from its own place.
        shutil.copytree(self.checkout / "build/bin", self.work / "usr/bin")
        shutil.copytree(self.checkout / "build/bin", self.work / "usr/lib/sliceprobe/bin")
        packaged = shutil.copytree(self.checkout / "packaging", self.work / "usr/lib/sliceprobe/packaging")
        for installer in (self.checkout / "packaging/install", packaged / "install"):
            write(installer, installer.read_text().replace('"$@"', f'--remotes {self.remotes} "$@"'), 0o755)
        for name in ("postinst", "prerm"):
            script = re.sub(r"(?<=[ =])/(usr|var|etc|run)/", rf"{self.work}/\1/", (packaged / "scripts" / name).read_text())
            write(self.checkout / name, script.replace("/var/lib/one/remotes", "/remotes"))

        write(self.checkout / "scripts/package", "#!/bin/sh\ntouch build/sliceprobe_1_all.deb build/sliceprobe-tools_1_all.deb\n", 0o755)
        write(self.work / "path/apt", APT, 0o755)
        write(self.work / "path/runuser", '#!/bin/sh\n[ "$1 $2 $3" = "-u oneadmin --" ] && shift 3 && exec "$@"\n', 0o755)
        write(self.work / "path/slicectl", f'#!/bin/sh\nexec {self.work}/usr/bin/slicectl "$@" --remotes {self.remotes}\n', 0o755)
        write(self.work / "path/ssh", f'#!/bin/sh\nshift $(($# - 1)); TMPDIR={self.checkout} exec sh -c "$1"\n', 0o755)

    def paste(self, commands, status=0):
        self.hand_over()
        return self.output("sh", "-ec", commands, cwd=self.checkout, env=self.live, status=status, **UNPRIVILEGED)

    def cpus(self):
        return [Report(self.section(host=host))["TOTALCPU"] for host in ("kvm1", "kvm2")]

    def test_preview_install_verify_and_back_out(self):
        (preview,), (install,), (verify, widen), (back_out,) = (
            documented_commands("docs/install.md", heading) for heading in ("Preview", "Install", "Verify", "Back out"))
        before = snapshot(self.remotes)
        self.assertRegex(self.paste(preview), r"\nkvm1 +40 +318.7 GiB +33 +273 GiB\n")
        self.assertEqual(snapshot(self.remotes), before)

        self.paste(install)
        self.assertEqual(self.cpus(), ["3300", "4000"])
        self.hosts(reported(Report(self.section()), 1), xeon("stock", 2, name="kvm2"))
        # The Xeon's slice splits a core, which is a warning.
        self.assertRegex(self.paste(verify, status=1), r"\nkvm1 +machine.slice +33 +273 GiB ")
        self.paste(widen)
        self.assertEqual(self.cpus(), ["3300", "3300"])

        self.paste(back_out)
        self.assertEqual(snapshot(self.remotes), before)

    def test_the_readme_gets_from_nothing_to_status(self):
        # Since no host of this oned ever reports, status warns of each.
        said = self.paste(*documented_commands("README.md", "Put it on a fleet"), status=1)
        self.assertIn("warning: probe-missing on 2 hosts", said)
        self.assertEqual(self.cpus(), ["3300", "3300"])

    def test_a_host_is_compared_with_what_oned_believes(self):
        self.paste("packaging/install")
        write(self.work / "path/onehost", f"#!/bin/sh\ncat {write(self.work / 'kvm1.xml', xeon('occupied', 1, name='kvm1'))}\n", 0o755)
        write(self.work / "path/ssh", '#!/bin/sh\nshift; exec "$@"\n', 0o755)
        (commands,) = documented_commands("docs/troubleshooting.md", "Ask one host")
        said = self.paste(commands.replace("/var/tmp/one", str(self.remotes)), status=1)
        self.assertRegex(said, r"(?s)= 273 GiB, the usual total.*\nerror: vm-on-forbidden-cpu\n")
