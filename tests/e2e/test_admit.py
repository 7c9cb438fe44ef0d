"""probe admit, and the libvirt hook that calls it."""

import os
from concurrent.futures import ThreadPoolExecutor

from support.guests import add_vm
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
    """On a host whose limit is 512 MiB, where one-1 runs with 300 and has touched 100."""

    def setUp(self):
        super().setUp()
        self.root = self.unpacked(HOST)
        (self.root / "run").mkdir(exist_ok=True)
        add_vm(self.root, 1, 300 << 20, 100 << 20)
        self.settings = write(self.work / "conf", "")
        self.real = f'exec {PROBE} "$@" --root {self.root} --vm-overhead 12M --config {self.settings}'

    def call(self, *words, probe=None, name="one-7", mebibytes=600, more=""):
        text = (PROJECT / "packaging/libvirt/libvirt-hook").read_text().replace("=/run/sliceprobe", f"={self.root}/run/sliceprobe")
        write(self.work / "bin/logger", f'#!/bin/sh\nprintf "%s\\n" "$*" >> {self.work}/log\n', 0o755)
        program = write(self.work / "probe", f"#!/bin/sh\n{probe or self.real}\n", 0o755)
        hook = write(self.work / "hook", text.replace("PATH=", f"PATH={self.work}/bin:").replace("/usr/bin/probe", str(program)), 0o755)
        result = run(hook, name, *words, "-", input=domain(name, mebibytes).replace("</domain>", more + "</domain>"))
        return result.returncode, result.stdout, result.stderr

    def starts(self, **options):
        status = self.call("prepare", "begin", **options)[0]
        self.call("release", "end", **options)
        return status == 0

    def log(self):
        return (self.work / "log").read_text()

    def test_it_refuses_only_at_prepare_begin_and_only_on_exit_1(self):
        for step in ("reconnect begin", "migrate begin", "restore begin", "start begin", "started begin", "stopped end", "prepare end"):
            self.assertEqual(self.call(*step.split()), (0, "", ""), step)
        self.assertFalse((self.work / "log").exists())
        status, _, said = self.call("prepare", "begin")
        self.assertEqual((status, said[:18]), (1, "one-7 does not fit"))
        self.assertEqual(self.call("release", "end"), (0, "", ""))

    def test_the_sum_is_left_to_oned_unless_the_host_or_the_domain_says_otherwise(self):
        for settings, name, starts in (("", "one-7", True), ("overcommit = no", "one-7", False), ("", "mine", False), ("overcommit = yes", "mine", True)):
            write(self.settings, settings)
            self.assertEqual(self.starts(name=name, mebibytes=450), starts, (settings, name))
        self.assertIn("one-7 overbooks the host: it needs 462 MiB", self.log())
        metrics = run(PROBE, "check", "--root", self.root, "--format", "prometheus").stdout
        self.assertRegex(metrics, r"(?s)hook_refusals_total\S* 2\n.*hook_overbookings_total\S* 2\n")

    def test_memory_that_is_taken_at_once_must_really_be_free(self):
        locked = "<memoryBacking><locked/></memoryBacking>"
        self.assertEqual([self.starts(mebibytes=size, more=locked) for size in (400, 401)], [True, False])  # 512 less 100, and 12 for QEMU
        self.assertIn("refused: one-7 does not fit in machine.slice: it takes 413 MiB of memory as it starts, and 412 MiB is really free", self.log())

    def test_a_vm_that_ran_a_moment_ago_starts_again_unless_it_has_grown(self):
        write(self.settings, "overcommit = no")
        self.assertEqual([self.starts(mebibytes=450) for _ in range(3)], [False] * 3)  # libvirt releases after a refusal too.
        self.call("release", "end", mebibytes=450)
        self.assertEqual([self.starts(mebibytes=size) for size in (451, 450)], [False, True])
        self.assertNotIn("vm-refused", run(PROBE, "check", "--root", self.root).stdout)
        os.utime(self.root / "run/sliceprobe-starts/one-7.ran", (0, 0))
        self.assertFalse(self.starts(mebibytes=450))
        self.assertIn("vm-refused", run(PROBE, "check", "--root", self.root).stdout)

    def test_it_goes_on_past_a_typo_in_its_settings(self):
        for typo, cause in (("overcomit = yes", "overcomit: unknown key"), ("slice = machin.slice", "does not exist"), (b"\xff\xfe\x00", "UTF")):
            write(self.settings, typo)
            self.assertEqual([self.starts(name="mine", mebibytes=size) for size in (450, 600)], [True, False], typo)
            self.assertRegex(self.log(), f"mine was judged without a setting: .*{cause}")

    def test_on_trouble_of_its_own_it_lets_the_vm_start_and_logs_why(self):
        for broken, cause in (("kill -KILL $$", "was killed"), ("exit 3", "exit 3"), ("no-such-program", "not found")):
            self.assertEqual(self.call("prepare", "begin", probe=broken), (0, "", ""), broken)
            self.assertRegex(self.log(), f"one-7 starts unchecked: .*{cause}")

    def test_a_start_that_is_over_frees_its_room(self):
        note = write(self.root / "run/sliceprobe-starts/one-7.start", "1 1\n")
        self.call("release", "end")
        self.assertFalse(note.exists())

    def test_only_the_reload_of_the_daemon_that_was_awaited_ends_the_wait(self):
        for pid, ends in ((1, False), (os.getpid(), True)):
            note = write(self.root / "run/sliceprobe-hook-waits", f"libvirtd {pid}\n")
            self.assertEqual((self.call("reload", "begin", name="-"), note.exists()), ((0, "", ""), not ends))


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
        self.assertEqual([path for path in self.work.rglob("sliceprobe*")], [])

    def test_a_link_that_apparmor_denies_is_mended_and_another_is_left(self):
        self.link.parent.mkdir(parents=True)
        for before, after in (("/usr/share/sliceprobe/libvirt-hook", "/usr/sbin/sliceprobe-libvirt-hook"), ("/dev/null", "/dev/null")):
            self.link.unlink(missing_ok=True)
            self.link.symlink_to(before)
            self.script("postinst", "configure")
            self.assertEqual(os.readlink(self.link), after)
        self.script("prerm", "remove")
        self.assertTrue(self.link.is_symlink())
