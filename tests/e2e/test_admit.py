"""probe admit, and the libvirt hook that calls it."""

import os
from concurrent.futures import ThreadPoolExecutor

from support.project import PROBE, PROJECT, SLICE, Case, recorded, run, write

HOST = recorded("v2-four-slices")  # Its limit is 512 MiB.


def domain(name, mebibytes):
    return f"<domain><name>{name}</name><memory unit='MiB'>{mebibytes}</memory></domain>"


class Admit(Case):
    def words(self, *more):
        return [PROBE, "admit", "--root", HOST, "--vm-overhead", "12M", *more]

    def test_the_exit_status(self):
        self.assertEqual(self.output(*self.words(), input=domain("a", 400)), "")
        self.assertRegex(self.output(*self.words(), input=domain("a", 501), status=1), r"^a does not fit in machine.slice: it needs 513 MiB[^\n]*\n$")
        self.output(*self.words("--overcommit"), input=domain("a", 501))
        self.refused(self.words(), "standard input", "truncated", input="<domain>")

    def test_the_slice_that_the_domain_names_decides_and_so_does_the_one_above_it(self):
        root = self.unpacked(HOST)
        write(root / SLICE[1:] / "machine-my\\x2dvms.slice/memory.max", f"{100 << 20}\n")
        write(root / "sys/fs/cgroup/other.slice/memory.max", f"{50 << 20}\n")

        def said(partition, mebibytes):
            xml = domain("a", mebibytes).replace("<name>", f"<resource><partition>{partition}</partition></resource><name>")
            return run(PROBE, "admit", "--root", root, "--vm-overhead", "12M", input=xml).stdout
        self.assertEqual(said("/machine/my-vms", 80) + said("/other", 30) + said("/machine/new", 400), "")
        self.assertIn("the limit of 100 MiB", said("/machine/my-vms", 90))
        self.assertIn("does not fit in other.slice", said("/other", 40))
        self.assertIn("does not fit in machine.slice", said("/machine/new", 501))

    def test_of_many_that_start_at_once_one_gets_the_last_room_until_its_note_lapses(self):
        words = self.words("--starts", self.work / "starts")
        with ThreadPoolExecutor(8) as racers:
            statuses = racers.map(lambda number: run(*words, input=domain(f"vm{number}", 300)).returncode, range(8))
        self.assertEqual(sorted(statuses), [0] + [1] * 7)
        (note,) = (self.work / "starts").iterdir()
        os.utime(note, (0, 0))
        self.output(*words, input=domain("late", 300))


class Hook(Case):
    def call(self, probe, *words):
        text = (PROJECT / "packaging/libvirt/libvirt-hook").read_text().replace("/run/sliceprobe-starts", str(self.work))
        write(self.work / "bin/logger", f'#!/bin/sh\nprintf "%s\\n" "$*" > {self.work}/log\n', 0o755)
        text = text.replace("PATH=", f"PATH={self.work}/bin:").replace("/run/sliceprobe-hook-waits", str(self.work / "waits"))
        hook = write(self.work / "hook", text.replace("/usr/bin/probe", str(write(self.work / "probe", f"#!/bin/sh\n{probe}\n", 0o755))), 0o755)
        result = run(hook, "one-7", *words, "-", input=domain("one-7", 600))
        return result.returncode, result.stdout, result.stderr

    def test_it_refuses_only_at_prepare_begin_and_only_on_exit_1(self):
        real = f'exec {PROBE} "$@" --root {HOST}'
        status, _, said = self.call(real, "prepare", "begin")
        self.assertEqual((status, said[:18]), (1, "one-7 does not fit"))
        for step in ("reconnect begin", "migrate begin", "restore begin", "start begin", "started begin", "stopped end", "release end", "prepare end"):
            self.assertEqual(self.call(real, *step.split()), (0, "", ""), step)
        self.assertFalse((self.work / "log").exists())

    def test_on_trouble_of_its_own_it_lets_the_vm_start_and_logs_why(self):
        typo = f'exec {PROBE} "$@" --config {write(self.work / "conf", "overcomit = yes")}'
        for broken, cause in ((typo, "overcomit: unknown key"), ("kill -KILL $$", "was killed"), ("exit 3", "exit 3"), ("no-such-program", "not found")):
            self.assertEqual(self.call(broken, "prepare", "begin"), (0, "", ""), broken)
            self.assertRegex((self.work / "log").read_text(), f"one-7 starts unchecked: .*{cause}")

    def test_a_start_that_is_over_frees_its_room(self):
        note = write(self.work / "one-7.start", "1 1\n")
        self.call("exit 0", "release", "end")
        self.assertFalse(note.exists())


class HookInThePackage(Case):
    def setUp(self):
        super().setUp()
        self.link, self.note = self.work / "etc/libvirt/hooks/qemu.d/sliceprobe", self.work / "run/sliceprobe-hook-waits"
        write(self.work / "run/libvirtd.pid", "77")

    def script(self, name, *words):
        return self.output(PROJECT / f"packaging/scripts/tools-{name}", *words, env={"DPKG_ROOT": str(self.work)})

    def test_an_installation_turns_it_on_and_only_a_removal_turns_it_off(self):
        self.assertIn("systemctl reload libvirtd", self.script("postinst", "configure"))
        self.assertEqual(self.note.read_text(), "libvirtd 77\n")
        self.note.unlink()
        for upgrade in ("upgrade", "1"):
            self.script("prerm", upgrade)
            self.assertEqual((self.script("postinst", "configure"), self.note.exists()), ("", False))
            self.assertEqual(os.readlink(self.link), "/usr/sbin/sliceprobe-libvirt-hook")
        self.script("prerm", "remove")
        self.assertFalse(self.link.is_symlink())

    def test_a_link_that_apparmor_denies_is_mended_and_another_is_left(self):
        self.link.parent.mkdir(parents=True)
        for before, after in (("/usr/share/sliceprobe/libvirt-hook", "/usr/sbin/sliceprobe-libvirt-hook"), ("/dev/null", "/dev/null")):
            self.link.unlink(missing_ok=True)
            self.link.symlink_to(before)
            self.script("postinst", "configure")
            self.assertEqual(os.readlink(self.link), after)
        self.script("prerm", "remove")
        self.assertTrue(self.link.is_symlink())
