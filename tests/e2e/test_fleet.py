"""From the installer to oned's view, over real SSH to an unprivileged sshd on loopback."""

import os
import shlex
import subprocess

from support.frontend import RUNNER, UNPRIVILEGED, FrontEndCase, xeon
from support.oned import Report, ids
from support.project import XEON, documented_commands, write
from support.sshd import sshd_command


class Fleet(FrontEndCase):
    def start_sshd(self):
        """Puts an ssh that reaches it on the PATH. nss_wrapper gives it a user without adding one to this machine."""
        uid, gid = UNPRIVILEGED.get("user", os.getuid()), UNPRIVILEGED.get("group", os.getgid())
        users = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_GROUP": write(self.work / "group", f"oneadmin:x:{gid}:\n"),
                 "NSS_WRAPPER_PASSWD": write(self.work / "passwd", f"oneadmin:x:{uid}:{gid}::{self.work}:/bin/sh\n")}
        sshd, ssh = sshd_command(self.work, {"XDG_STATE_HOME": self.work / "state"})
        write(self.work / "path/ssh", f'#!/bin/sh\nexec {shlex.join(map(str, ssh))} -l oneadmin "$@"\n', 0o755)
        self.hand_over()
        server = self.start(*sshd, stderr=subprocess.PIPE, text=True, env=users, **UNPRIVILEGED)
        self.assertIn("listening", server.stderr.readline())

    def ssh(self, command):
        return self.output(self.work / "path/ssh", "kvm1", command, **UNPRIVILEGED)

    def test_a_host_follows_a_change_and_offers_a_node_once_sync_has_seen_it_free(self):
        self.install()
        host, copy = self.unpacked(XEON), self.work / "var/tmp/one"
        write(self.settings, f"[host kvm?]\nroot = {host}\n")
        write(self.work / "config", f"SCRIPTS_REMOTE_DIR={copy}\n")
        self.start_sshd()
        self.assertNotEqual(self.ssh("id -u"), "0\n")
        self.ssh(f"mkdir -p {copy} && cp -a {self.remotes}/. {copy}")

        def system():
            return Report(self.ssh(shlex.join(["sh", "-c", RUNNER, "runner", str(copy), "host/system", "kvm1"])))

        report = system()
        self.assertEqual((report["TOTALCPU"], report.offered(), report.hazards()), ("3300", ids("0-10,14-29,34-39"), []))

        # oned keeps the old reservations until the next update, and must not abort in between.
        cpus = host / "sys/fs/cgroup/cpuset/machine.slice/cpuset.effective_cpus"
        cpus.write_text("0-9,20-29\n")
        shrunk = system()
        self.assertEqual((shrunk["TOTALCPU"], shrunk.totals()[1]), ("2000", 0))
        cpus.write_text("0-39\n")
        grown = system()
        self.assertEqual((grown["ISOLCPUS"], grown.totals()[1]), ("", 0))
        self.assertIn("node-held", grown["CGROUP_STATUS"])

        self.hosts(xeon("applied", 7, name="kvm1", **{key: grown[key] for key in ("ISOLCPUS", "SLICEPROBE_ISOLCPUS", "SLICEPROBE_SHAPE", "SLICEPROBE_TIME")}))
        write(self.work / "fails-7", "")
        self.as_owner("sync", status=2)
        self.assertEqual(system().totals()[1], 0)
        (self.work / "fails-7").unlink()
        self.as_owner("sync")
        # The node has 160 GiB, and the offer keeps up to a tenth for the kernel and QEMU.
        self.assertTrue(144 << 20 <= system().totals()[1] < 160 << 20)

        line = documented_commands("docs/troubleshooting.md", "Ask one host")[0].splitlines()[0]
        self.assertIn("0-39 (40 of 40)", self.ssh(line.removeprefix("ssh kvm1 ").replace("/var/tmp/one", str(copy))))
