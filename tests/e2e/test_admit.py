"""probe admit, and the libvirt hook that calls it."""

import os
from concurrent.futures import ThreadPoolExecutor

from support.project import PROBE, PROJECT, Case, recorded, run, write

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
        hook = write(self.work / "hook", text.replace("/usr/bin/probe", str(write(self.work / "probe", f"#!/bin/sh\n{probe}\n", 0o755))), 0o755)
        result = run(hook, "one-7", *words, "-", input=domain("one-7", 600))
        return result.returncode, result.stdout, result.stderr

    def test_it_refuses_only_at_prepare_begin_and_only_on_exit_1(self):
        real = f'exec {PROBE} "$@" --root {HOST}'
        status, _, said = self.call(real, "prepare", "begin")
        self.assertEqual((status, said[:18]), (1, "one-7 does not fit"))
        for step in ("reconnect begin", "migrate begin", "restore begin", "start begin", "started begin", "stopped end", "release end", "prepare end"):
            self.assertEqual(self.call(real, *step.split()), (0, "", ""), step)
        for broken in ("echo noise; exit 2", "kill -SEGV $$", "no-such-program"):
            self.assertEqual(self.call(broken, "prepare", "begin"), (0, "", ""), broken)

    def test_a_start_that_is_over_frees_its_room(self):
        note = write(self.work / "one-7.start", "1 1\n")
        self.call("exit 0", "release", "end")
        self.assertFalse(note.exists())
