"""The packages, the arm64 probe, and a clone."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.frontend import FrontEndCase, xeon
from support.oned import Report
from support.project import BUILD, HOSTS, PROBE, PROJECT, XEON, Case, run, slice_of, tool, write

ARM64 = BUILD / "bin/probe-aarch64"

# A throwaway layer over this machine's files, in which the package managers and our scripts run for real.
# dpkg gets an empty database, since apt may be changing the machine's own.
OVERLAY = """set -e; mount -t tmpfs tmpfs "$0"; cd "$0"; mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
for folder in /proc /dev; do mount --rbind $folder root$folder; done
for folder in /run /var/lib/one /var/lib/dpkg; do mkdir -p root$folder; mount -t tmpfs -o mode=755 tmpfs root$folder; done
for folder in "$2" "$3"; do mkdir -p "root$folder"; mount --bind "$folder" "root$folder"; done
exec chroot root sh -ec "$1" """
STOCK_PROBE = "/var/lib/one/remotes/im/kvm-probes.d/host/system/linux_host.rb"
OWN_THE_TREE = "chown -R 65534:65534 /var/lib/one"
# Each step prints the stock probe's mode, the canary and the settings.
LIFE = """tree=/var/lib/one/remotes; settings=$tree/etc/im/kvm-probes.d/sliceprobe.conf
show() {{ echo "@ $(stat -c %a {probe}) $(cat $tree/im/sliceprobe/hosts 2>/dev/null) $(grep -sv '^#' $settings | xargs)"; }}
printf '#!/bin/sh\\nexec %s/path/onehost "$@"\\n' "$PWD" > /usr/bin/onehost; chmod 755 /usr/bin/onehost
{install} {one[1]}; show
{install} {ours}; show
echo 'isolate = 3' > /tmp/mine; /usr/lib/sliceprobe/packaging/install --only 'kvm*' --settings /tmp/mine; show
mv pool.xml down.xml
{install} {one[2]}; show
rm -r $tree; {install} {one[3]}; show
mv down.xml pool.xml
{again} {ours}; test -h /etc/libvirt/hooks/qemu.d/sliceprobe; show
{remove} sliceprobe sliceprobe-tools; test ! -h /etc/libvirt/hooks/qemu.d/sliceprobe; show
echo "@ $(ls /var/lib/one | xargs) $(find $tree /usr/lib /usr/bin -maxdepth 2 -name '*sliceprobe*' -o -name slicectl)"
"""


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

    def opennebula_deb(self, version):
        root = self.work / f"one-{version}"
        write(root / STOCK_PROBE[1:], f"# {version}\n", 0o755)
        write(root / "DEBIAN/control", f"Package: opennebula\nVersion: {version}\nArchitecture: all\nMaintainer: none\nDescription: a stand-in\n")
        write(root / "DEBIAN/postinst", f"#!/bin/sh\n{OWN_THE_TREE}\n", 0o755)
        self.output("dpkg-deb", "--build", root, f"{root}.deb")
        return f"{root}.deb"

    def opennebula_rpm(self, version):
        spec = write(self.work / "one.spec", f"Name: opennebula\nVersion: {version}\nRelease: 1\nSummary: a stand-in\nLicense: none\n"
                     f"BuildArch: noarch\nAutoReq: no\n%description\n%install\nmkdir -p %{{buildroot}}{Path(STOCK_PROBE).parent}\n"
                     f"echo '# {version}' > %{{buildroot}}{STOCK_PROBE}\n%post\n{OWN_THE_TREE}\n%files\n%attr(755,root,root) {STOCK_PROBE}\n")
        self.output(tool("rpmbuild"), "-bb", "--define", f"_topdir {self.work}/rpm", spec)
        return self.work / f"rpm/RPMS/noarch/opennebula-{version}-1.noarch.rpm"

    def assert_lives_through_upgrades(self, opennebula, suffix, **commands):
        """oned is down during OpenNebula's two upgrades, and the second replaces the whole tree."""
        with tempfile.TemporaryDirectory() as layer:
            def in_overlay(script):
                return run("unshare", "--mount", "sh", "-c", OVERLAY, layer, f"cd {self.work}; {script}", self.work, self.made,
                           env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
            if os.geteuid() != 0 or in_overlay(":").returncode != 0:
                self.skipTest("it needs root and overlayfs")
            self.hosts(xeon("stock", 1, name="kvm1"))
            script = LIFE.format(probe=STOCK_PROBE, one={each: opennebula(each) for each in (1, 2, 3)}, ours=f"{self.made}/*.{suffix}", **commands)
            self.hand_over()
            result = in_overlay(script)
        self.assertEqual([" ".join(line.split()[1:]) for line in result.stdout.splitlines() if line.startswith("@")],
                         ["755", "644", *["644 kvm* isolate = 3"] * 4, "755 isolate = 3", "remotes"], result.stdout + result.stderr)

    def test_the_debs_live_through_upgrades_of_opennebula(self):
        self.assert_lives_through_upgrades(self.opennebula_deb, "deb", install="dpkg -i", again="dpkg -i", remove="dpkg -r")

    def test_the_rpms_live_through_upgrades_of_opennebula(self):
        # This machine's rpm knows no package that provides /bin/sh.
        self.assert_lives_through_upgrades(self.opennebula_rpm, "rpm", install="rpm -U --nodeps", again="rpm -U --nodeps --replacepkgs", remove="rpm -e")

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
class Clone(Case):
    def setUp(self):
        super().setUp()
        self.output("git", "-c", "safe.directory=*", "clone", "-q", "--depth=1", PROJECT.as_uri(), self.work)

    def test_it_is_configured_without_the_cross_compiler_and_says_so(self):
        said = self.output("cmake", "-S", self.work, "-B", self.work / "build", "-DSLICEPROBE_ARM64_COMPILER=/absent", "-DCMAKE_BUILD_TYPE=Quick")
        self.assertRegex(said, "will lack the (arm64|x86_64) probe")

    @unittest.skipUnless(os.environ.get("SLICEPROBE_RELEASE"), "scripts/test-release runs this")
    def test_the_readmes_command_builds_the_probe_and_runs_it(self):
        self.assertIn("OpenNebula gets", self.output(self.work / "scripts/run", timeout=1800))
        self.assertEqual(self.output(self.work / "build/bin/probe", "--root", XEON), self.output(PROBE, "--root", XEON))
