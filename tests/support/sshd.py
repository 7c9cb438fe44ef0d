"""An sshd on loopback, which needs no privileges and lets its own user in."""

import shutil
import socket
import subprocess

from support.project import CACHE, tool, write


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def sshd_command(work, environment):
    """The server's command, and that of an ssh for which every host name leads to it."""
    keys, port = work / "ssh", free_port()
    keys.mkdir(exist_ok=True)
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    write(keys / "known", f"loopback {(keys / 'host.pub').read_text()}")
    config = (f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\nMaxStartups 100\n"
              "PasswordAuthentication no\nStrictModes no\nPidFile none\n"
              f"SetEnv {' '.join(f'{name}={value}' for name, value in environment.items())}\n")
    for helper in (CACHE / "servers/usr/lib/openssh").glob("sshd-*"):  # Since OpenSSH 9.8.
        config += f"{helper.name.replace('-', '')}Path {shutil.copy(helper, keys)}\n"
    client = write(keys / "client", f"HostName 127.0.0.1\nPort {port}\nIdentityFile {keys}/user\nBatchMode yes\nHostKeyAlias loopback\n"
                                    f"IdentityAgent none\nUserKnownHostsFile {keys}/known\nKexAlgorithms curve25519-sha256\n")
    return [shutil.copy(tool("sshd"), keys), "-D", "-e", "-f", write(keys / "config", config)], [tool("ssh"), "-F", client]
