"""From the installer to oned's view, over real SSH to an unprivileged sshd on loopback."""

import os
import shlex
import shutil
import socket
import subprocess

from support.frontend import RUNNER, UNPRIVILEGED, FrontEndCase
from support.oned import Report, ids
from support.project import CACHE, XEON, documented_commands, tool, write


class Fleet(FrontEndCase):
    def start_sshd(self):
        """Returns the ssh command that reaches it. nss_wrapper gives it a user without adding one to this machine."""
        keys = self.work / "ssh"
        uid, gid = UNPRIVILEGED.get("user", os.getuid()), UNPRIVILEGED.get("group", os.getgid())
        write(keys / "passwd", f"oneadmin:x:{uid}:{gid}::{self.work}:/bin/sh\n")
        write(keys / "group", f"oneadmin:x:{gid}:\n")
        for name in ("host", "user"):
            self.output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name)
        write(keys / "known", f"kvm1 {(keys / 'host.pub').read_text()}")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        config = (f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\n"
                  "PasswordAuthentication no\nStrictModes no\nPidFile none\n")
        for helper in (CACHE / "servers/usr/lib/openssh").glob("sshd-*"):  # Since OpenSSH 9.8.
            config += f"{helper.name.replace('-', '')}Path {shutil.copy(helper, keys)}\n"
        write(keys / "config", config)
        sshd = shutil.copy(tool("sshd"), keys)
        shutil.copy(keys / "user", self.work / "key")
        self.hand_over()
        server = self.start(sshd, "-D", "-e", "-f", keys / "config", stderr=subprocess.PIPE, text=True, **UNPRIVILEGED,
                            env={"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_PASSWD": keys / "passwd", "NSS_WRAPPER_GROUP": keys / "group"})
        self.assertIn("listening", server.stderr.readline())
        return ["ssh", "-F", "none", "-p", str(port), "-i", self.work / "key", "-o", "BatchMode=yes", "-o", "HostKeyAlias=kvm1",
                "-o", "IdentityAgent=none", "-o", f"UserKnownHostsFile={keys}/known", "oneadmin@127.0.0.1"]

    def test_a_synced_host_reports_its_slice_and_follows_a_change(self):
        self.install()
        host, copy = self.unpacked(XEON), self.work / "var/tmp/one"
        write(self.settings, self.settings.read_text().replace("/var/tmp/", f"{self.work}/") + f"[host kvm?]\nroot = {host}\n")
        ssh = self.start_sshd()
        self.assertNotEqual(self.output(*ssh, "id -u"), "0\n")
        self.output("sh", "-c", 'tar -chC "$0" . | "$@"', self.remotes, *ssh, f"mkdir -p {copy} && tar -xC {copy}")
        shutil.rmtree(self.remotes)

        def system():
            return Report(self.output(*ssh, shlex.join(["sh", "-c", RUNNER, "runner", str(copy), "system", "kvm1"])))

        report = system()
        self.assertEqual((report["TOTALCPU"], report.offered(), report.hazards()), ("3300", ids("0-10,14-29,34-39"), []))

        # oned keeps the old reservations until the next update, and must not abort in between.
        cpus = host / "sys/fs/cgroup/cpuset/machine.slice/cpuset.effective_cpus"
        cpus.write_text("0-9,20-29\n")
        shrunk = system()
        self.assertEqual((shrunk["TOTALCPU"], shrunk.totals()[1]), ("2000", 0))
        cpus.write_text("0-39\n")
        grown = system()
        self.assertEqual(grown["ISOLCPUS"], "")
        grown.attributes["ISOLCPUS"] = shrunk["ISOLCPUS"]
        self.assertEqual(grown.hazards(), [])

        line = documented_commands("docs/setup.md", "See the result")[0].splitlines()[0]
        self.assertIn("0-39 (40 of 40)", self.output(*ssh, line.removeprefix("ssh kvm1 ").replace("/var/tmp/one", str(copy))))
