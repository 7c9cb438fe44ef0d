"""slicectl exec, as far as it needs no cgroup of its own. The lab has the rest."""

import fcntl
import os
import signal
import subprocess
import unittest
from pathlib import Path

from support.oned import ids
from support.project import FIXTURES, SLICECTL, XEON, Case, recorded, run, wait_until, write

POOLS = FIXTURES / "pools/xeon-4114.yaml"
EXEC = [SLICECTL, "exec"]
CPU = str(max(os.sched_getaffinity(0)))


class Command(Case):
    def test_it_runs_on_final(self):
        self.assertEqual(self.output(*EXEC, "--vm-slice", "/", "--final", CPU, "--", "grep", "Cpus_allowed_list", "/proc/self/status").split()[1], CPU)

    def test_arguments_status_and_signals_pass_through(self):
        self.assertEqual(self.output(*EXEC, "--", "printf", "%s|", "$HOME;", "--help", "", "--"), "$HOME;|--help||--|")
        self.output(*EXEC, "--", "sh", "-c", "exit 42", status=42)
        self.output(*EXEC, "--", "sh", "-c", "kill -PIPE $$", status=-signal.SIGPIPE)

    def test_failures_have_the_statuses_of_env(self):
        self.refused([*EXEC, "--", "no-such-command"], "no-such-command", status=127)
        self.refused([*EXEC, "--", write(self.work / "plain", "#!/bin/sh\n")], "Permission denied", status=126)
        self.refused([*EXEC, "--", write(self.work / "bare", "echo a shell ran\n", 0o755)], "Exec format", status=126)
        for words, part in [(["--final", f"{CPU},9999"], "CPU 9999"), (["--initial", "9999"], "CPU 9999"),
                            (["--final", ""], "no CPU"), (["--quota", "2"], "--slice"), (["--nonsense"], "--nonsense"),
                            (["--root", XEON], "--dry-run"), (["--count", "1"], "--slice or --pool"),
                            (["--slice", "a.slice", "--node", "0"], "--count")]:
            self.refused([*EXEC, *words, "--", "echo", "ran"], part, status=125)


class DryRun(Case):
    def words(self, *words, pools=POOLS, root=XEON):
        return [*EXEC, "--dry-run", "--root", root, "--pools", pools, *words, "--", "testpmd"]

    def variables(self, *words, **options):
        return dict(line.split("=", 1) for line in self.output(*self.words(*words, **options)).splitlines())

    def test_the_xeons_pools(self):
        for words, name, cpus in [(["exclusive_dpdk"], "EXCLUSIVE_CPUS", "11,31"),
                                  (["exclusive_dpdk", "--count", "2"], "EXCLUSIVE_CPUS", "11,12,31,32"),
                                  (["exclusive_dpdk", "--threads", "singleThreaded"], "EXCLUSIVE_CPUS", "11"),
                                  (["shared_storage"], "SHARED_CPUS", "30")]:
            variables = self.variables("--pool", *words)
            self.assertEqual((variables[name], ids(variables["FINAL"])), (cpus, ids(cpus)))
            self.assertEqual(variables["CPU_POOLS"], words[0].split("_")[0])
        self.assertEqual(self.variables("--pool", "default"), {"FINAL": "0-1", "CPU_POOLS": "default", "COMMAND": "testpmd"})

    def test_any_line_ending_will_do(self):
        for ending in ("\r\n", "\r"):
            pools = write(self.work / "pools.yaml", "\ufeff" + POOLS.read_text().replace("\n", ending))
            self.assertEqual(self.variables("--pool", "exclusive_dpdk", pools=pools)["EXCLUSIVE_CPUS"], "11,31")

    def test_refusals_say_which_cpus_and_why(self):
        for text, parts in [('{exclusive: {cpus: "30"}}', ["CPU 30", "CPU 10 of machine.slice"]),
                            ('{exclusive: {cpus: "11,31"}}', ["11,31", "one core"]),
                            ('{exclusive: {cpus: "11"}, shared: {cpus: "31"}}', ["overlap on CPU 31"]),
                            ('{exclusive: {cpus: "11", hyperThreadingPolicy: both}}', ["'both'", "pools.yaml:1"]),
                            ("[", ["malformed YAML"]), ("{}\n---\n,", ["pools.yaml:3", "stray comma"])]:
            pools = write(self.work / "pools.yaml", f"pools: {text}")
            self.refused(self.words("--pool", "exclusive", pools=pools), *parts, status=125)

    def test_a_line_that_has_lost_its_indentation_is_named(self):
        for text, part in [("hyperThreadingPolicy: multiThreaded\n", "pools.yaml:4: hyperThreadingPolicy: stands outside"),
                           ("shared:\n  cpus: 30\n", "pools.yaml:4: shared: a pool outside")]:
            pools = write(self.work / "pools.yaml", "pools:\n  exclusive:\n    cpus: 11\n" + text)
            self.refused(self.words("--pool", "exclusive", pools=pools), part, status=125)

    def test_the_cpus_of_the_vms_are_refused(self):
        listed = [*EXEC, "--dry-run", "--root", XEON, "--final", "10-11"]
        self.refused([*listed, "--", "fio"], "--final: CPU 10 is in machine.slice", status=125)
        self.output(*listed, "--vm-slice", "/", "--", "fio")
        pools = write(self.work / "pools.yaml", 'pools: {shared: {cpus: "9-11"}, default: {cpus: "0"}}')
        self.refused(self.words("--pool", "shared", pools=pools), "pool shared: CPU 9-10 is in machine.slice", status=125)
        self.assertEqual(self.variables("--pool", "shared", "--final", "11", pools=pools)["FINAL"], "11")
        self.assertIn("warning: pool default: CPU 0 is in machine.slice", run(*self.words("--pool", "default", pools=pools)).stderr)

    def test_the_steps_with_a_slice(self):
        words = [*EXEC, "--dry-run", "--root", recorded("v2-four-slices"), "--slice", "machine.slice", "--initial", "0"]
        self.assertEqual(self.output(*words, "--quota", "5.5", "--", "echo", "a b").splitlines(),
                         ["INITIAL=0", "SLICE=/machine.slice", "GROUP=cgroup", "QUOTA=5.5", "FINAL=1-3,5-7,9-11,13-15", "COMMAND=echo 'a b'"])
        self.refused([*words, "--final", "3-4", "--", "true"], "CPU 4", status=125)

    def test_a_slice_is_a_pool(self):
        root = self.unpacked(XEON)
        for name in ("cpuset.cpus", "cpuset.effective_cpus"):
            write(root / "sys/fs/cgroup/cpuset/pollers.slice" / name, "11-12,30-32\n")
        words = ["--root", root, "--slice", "pollers.slice"]
        self.assertEqual(self.output(*EXEC, "--dry-run", *words, "--count", "2", "--threads", "multiThreaded", "--", "testpmd").splitlines()[2:],
                         ["CPUSET=11-12,31-32", "FINAL=11-12,31-32", "CPU_POOLS=exclusive", "EXCLUSIVE_CPUS=11,12,31,32", "COMMAND=testpmd"])
        self.assertRegex(self.output(SLICECTL, "pools", *words), r"\npollers.slice +exclusive +11-12 +11-12\n")
        self.refused([SLICECTL, "pools", *words, "--pools", POOLS], "pool exclusive_dpdk: CPU 13,33 is not among the slice's CPUs")

    def test_pools_refuses_and_warns_as_exec_does(self):
        root = self.unpacked(XEON)
        write(root / "sys/devices/system/cpu/isolated", "11-12\n")
        for name, cpus, status in [("exclusive", "30", 2), ("exclusive", "99", 2), ("shared", "9-11", 2), ("shared", "11-12", 0), ("default", "0", 0)]:
            pools = write(self.work / "pools.yaml", f"pools: {{{name}: {{cpus: '{cpus}'}}}}")
            said = run(*self.words("--pool", name, pools=pools, root=root)).stderr.removeprefix("slicectl: ")
            self.assertIn("CPU", said)
            listed = run(SLICECTL, "pools", "--root", root, "--pools", pools)
            self.assertEqual(listed.returncode, status)
            self.assertIn(said, listed.stderr)


class Claims(Case):
    def test_a_core_is_held_until_its_workload_is_killed(self):
        files = ["--pools", write(self.work / "pools.yaml", f"pools: {{exclusive: {{cpus: {CPU}}}}}"), "--claims", self.work / "claims"]
        take = [*EXEC, *files, "--pool", "exclusive", "--vm-slice", "/", "--"]
        holder = self.start(*take, "sh", "-c", "echo $EXCLUSIVE_CPUS; exec sleep 600 >&- 3>&- 4>&-", stdout=subprocess.PIPE, text=True)
        self.assertEqual(holder.stdout.readline(), f"{CPU}\n")
        self.assertRegex(self.output(SLICECTL, "pools", *files), rf"\nexclusive +{holder.pid} +{CPU} +sh\b")
        self.refused([*take, "true"], "0 free cores", status=125)
        holder.kill()
        holder.wait()
        self.output(*take, "true")
        self.assertIn("No exclusive cores are held", self.output(SLICECTL, "pools", *files))

    def taking(self):
        pools = write(self.work / "pools.yaml", f"pools: {{exclusive: {{cpus: {CPU}}}}}")
        return [*EXEC, "--pools", pools, "--claims", self.work / "claims", "--pool", "exclusive", "--vm-slice", "/", "--"]

    def test_a_daemon_that_forks_and_drops_its_environment_keeps_its_core_and_a_stranger_does_not(self):
        self.start("taskset", "-c", CPU, "env", "-i", f"EXCLUSIVE_CPUS={CPU}", "sleep", "600")
        daemon = int(self.output(*self.taking(), "sh", "-c", "env -i TITLE=worker sleep 600 <&- >&- 2>&- & echo $!"))
        try:
            wait_until(lambda: b"TITLE" in Path(f"/proc/{daemon}/environ").read_bytes())
            self.refused([*self.taking(), "true"], "0 free cores", status=125)
            self.assertRegex(self.output(SLICECTL, "pools", "--claims", self.work / "claims"), rf"\nexclusive +{daemon} +{CPU} +sh\b")
        finally:
            os.kill(daemon, signal.SIGKILL)
        self.start("taskset", "-c", CPU, "env", "-i", "sleep", "600")
        wait_until(lambda: run(*self.taking(), "true").returncode == 0)

    def test_a_claimed_core_is_refused_to_all_but_its_holder(self):
        other = [*EXEC, "--claims", self.work / "claims", "--vm-slice", "/"]
        holder = self.start(*self.taking(), *other, "--final", CPU, "--", "sh", "-c", "echo in; exec sleep 600", stdout=subprocess.PIPE, text=True)
        self.assertEqual(holder.stdout.readline(), "in\n")
        takers = [["--final", CPU], *(["--pools", write(self.work / name, f"pools: {{{name}: {{cpus: {CPU}}}}}"), "--pool", name] for name in ("shared", "default"))]
        for words in takers:
            self.refused([*other, *words, "--", "echo", "ran"], f"CPU {CPU} is on an exclusive core", status=125)
        holder.kill()
        holder.wait()
        for words in takers:
            self.assertEqual(self.output(*other, *words, "--", "echo", "ran"), "ran\n")

    def test_neither_a_held_lock_nor_a_dead_mans_damaged_claim_blocks_it(self):
        write(self.work / "claims/slicectl-999999999-1", "x\ny\nz\n\n")
        (self.work / "claims/slicectl-999999998-1").mkdir()
        (self.work / "claims/slicectl-999999997-1").symlink_to("slicectl-999999997-1")
        lock = os.open(self.work / "claims", os.O_RDONLY)
        self.addCleanup(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX)
        take = self.taking()
        racers = [self.start(*take, "sh", "-c", "echo in; exec sleep 600", stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(8)]
        self.assertEqual(sorted(racer.stdout.readline() for racer in racers), [""] * 7 + ["in\n"])
        self.assertIn(f"process {os.getpid()} ", racers[0].stderr.readline())

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "it needs two CPUs")
    def test_a_damaged_claim_puts_only_its_own_core_in_doubt(self):
        other = min(os.sched_getaffinity(0))
        if int(CPU) in ids(Path(f"/sys/devices/system/cpu/cpu{other}/topology/thread_siblings_list").read_text()):
            self.skipTest("it needs two cores")
        holder = self.start(*self.taking(), "sh", "-c", "echo; exec env -i sleep 600", stdout=subprocess.PIPE)
        holder.stdout.readline()
        (claim,) = (self.work / "claims").iterdir()
        take = self.taking()
        write(self.work / "pools.yaml", f"pools: {{exclusive: {{cpus: '{other},{CPU}'}}}}")
        for text in ("x\ny\nz\n\n", "", "\0" * 40):
            write(claim, text)
            self.assertEqual(self.output(*take, "printenv", "EXCLUSIVE_CPUS"), f"{other}\n")
            self.refused([*take[:-1], "--count", "2", "--", "true"], "1 free cores", status=125)

    def test_a_mistyped_folder_and_a_missing_double_dash_are_named(self):
        self.refused([SLICECTL, "pools", "--claims", self.work / "typo"], "typo", "absent")
        self.refused([*EXEC, "--final", CPU, "ls", "-l"], "put -- before the command", status=125)
