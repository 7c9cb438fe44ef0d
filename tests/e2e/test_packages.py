"""The packages, the arm64 probe, and a clone."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.frontend import FrontEndCase
from support.oned import Report
from support.project import BUILD, HOSTS, PROBE, PROJECT, XEON, slice_of, tool, write

ARM64 = BUILD / "bin/probe-aarch64"


class Packages(FrontEndCase):
    @classmethod
    def setUpClass(cls):
        cls.made = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.made)
        subprocess.run(["cpack", "-B", cls.made], cwd=BUILD, check=True, stdout=subprocess.DEVNULL)

    def package(self, pattern):
        (found,) = self.made.glob(pattern)
        return found

    def assert_does_the_main_job(self, installer):
        self.install(installer=installer)
        write(self.settings, f"root = {self.unpacked(XEON)}\n")
        self.assertEqual(Report(self.section())["TOTALCPU"], "3300")

    def test_both_debs_install_on_one_machine(self):
        root = self.work / "root"
        write(root / "var/lib/dpkg/status", "")
        # Unpacking runs no script of ours, which would act on this machine's own remotes tree.
        self.output("dpkg", f"--root={root}", "--force-not-root", "--force-bad-path", "--log=/dev/null", "--unpack",
                    self.package("sliceprobe_*.deb"), self.package("sliceprobe-tools_*.deb"))
        self.assertEqual(Report(self.output(root / "usr/bin/probe", "--root", XEON))["TOTALCPU"], "3300")
        for path in ("bin/slicectl", "share/man/man1/probe.1", "share/man/man5/sliceprobe.conf.5",
                     "share/bash-completion/completions/slicectl", "lib/systemd/system/sliceprobe-sync.timer",
                     "share/doc/sliceprobe/NOTICE.md"):
            self.assertTrue((root / "usr" / path).is_file(), path)
        self.assert_does_the_main_job(root / "usr/lib/sliceprobe/packaging/install")

    def test_the_rpms_have_the_files_of_the_debs(self):
        for name in ("sliceprobe", "sliceprobe-tools"):
            rpm = self.output(tool("rpm"), "--dbpath", self.work / "db", "-qlp", self.package(f"{name}-[0-9]*.rpm")).split()
            deb = [line.split()[-1][1:] for line in self.output("dpkg-deb", "-c", self.package(f"{name}_*.deb")).splitlines()]
            self.assertLessEqual({path for path in deb if not path.endswith("/")}, set(rpm))

    def test_the_tarball_installs(self):
        self.output("tar", "-xf", self.package("*.tar.gz"), "-C", self.work)
        (installer,) = self.work.glob("sliceprobe-*/packaging/install")
        self.assert_does_the_main_job(installer)

    @unittest.skipUnless(ARM64.exists(), "this build has no arm64 probe")
    def test_an_arm64_host_gets_its_own_probe(self):
        self.test_the_tarball_installs()
        shipped = self.remotes / "im/sliceprobe/probe-aarch64"
        for host in HOSTS:
            words = ["--root", host, "--slice", slice_of(host)]
            self.assertEqual(self.output(tool("qemu-aarch64"), shipped, *words), self.output(PROBE, *words))
        write(shipped, f'#!/bin/sh\nexec qemu-aarch64 {shipped.rename(self.work / "arm64")} "$@"\n', 0o755)
        write(self.work / "path/uname", "#!/bin/sh\necho aarch64\n", 0o755)
        (self.remotes / "im/sliceprobe/probe-x86_64").unlink()
        self.assertEqual(Report(self.section())["TOTALCPU"], "3300")

    @unittest.skipUnless((PROJECT / ".git").exists(), "not a git checkout")
    def test_a_clone_is_set_up_without_the_cross_compiler_and_says_so(self):
        clone = self.work / "clone"
        self.output("git", "-c", "safe.directory=*", "clone", "-q", "--depth=1", PROJECT.as_uri(), clone)
        said = self.output("cmake", "-S", clone, "-B", clone / "build", "-DSLICEPROBE_ARM64_COMPILER=/absent", "-DCMAKE_BUILD_TYPE=Quick")
        self.assertRegex(said, "will lack the (arm64|x86_64) probe")
