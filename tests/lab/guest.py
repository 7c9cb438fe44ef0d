"""QEMU guests without KVM, each with a root shell on its second serial port."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support.project import BUILD, CACHE, PROJECT, write

SHORT = os.environ.get("SLICEPROBE_LAB") == "short"

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /run/lock
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
exec <>/dev/ttyS1 >&0 2>&0
stty raw -echo; echo READY; dd bs=4096 | sh
"""

V1_CONTROLLERS = ["cpuset", "memory", "cpu,cpuacct", "hugetlb"]
V1 = "mount -t tmpfs tmpfs /sys/fs/cgroup\n" + "".join(
    f"mkdir /sys/fs/cgroup/{name}; mount -t cgroup -o {name} cgroup /sys/fs/cgroup/{name}\n" for name in V1_CONTROLLERS)
MOUNTS = {
    "v1": V1,
    "hybrid": V1 + "mkdir /sys/fs/cgroup/unified; mount -t cgroup2 cgroup2 /sys/fs/cgroup/unified",
    "v2": "mount -t cgroup2 cgroup2 /sys/fs/cgroup\n"
          "echo +cpuset +memory +cpu +hugetlb > /sys/fs/cgroup/cgroup.subtree_control",
}
# Debian builds 6.12 without the v1 cpuset and memory controllers.
SYSTEMS = [("6.1", "v1"), ("6.1", "hybrid"), ("6.1", "v2"), ("6.12", "v2")]


def fetched(part):
    subprocess.run([PROJECT / "tests/lab/fetch", CACHE / "lab", part], check=True)
    return CACHE / "lab" / part


def new_qemu():
    """The words that run the QEMU of Debian's backports."""
    new = fetched("qemu-new")
    return ["env", f"LD_LIBRARY_PATH={new}/usr/lib/x86_64-linux-gnu", f"QEMU_MODULE_DIR={new}/usr/lib/x86_64-linux-gnu/qemu",
            new / "usr/bin/qemu-system-x86_64", "-L", new / "usr/share/qemu", "-L", new / "usr/share/seabios", "-L", "/usr/share/seabios"]


def machine(nodes, cores, mebibytes):
    """Each node has that many cores of two adjacent threads, and that much memory."""
    words = ["-smp", f"{nodes * cores * 2},sockets={nodes},cores={cores},threads=2", "-m", str(nodes * mebibytes)]
    for node in range(nodes):
        words += ["-object", f"memory-backend-ram,id=m{node},size={mebibytes}M",
                  "-numa", f"node,memdev=m{node},cpus={node * cores * 2}-{(node + 1) * cores * 2 - 1}"]
    return words


class Guest:
    def __init__(self):
        self.work = Path(tempfile.mkdtemp())
        self.files = self.work / "files"
        self.process = self.serial = None

    def add_programs(self, folder):
        (self.files / folder).mkdir(parents=True, exist_ok=True)
        for name in ("probe", "slicectl", "oracle"):
            shutil.copy(BUILD / "bin" / name, self.files / folder)

    def boot(self, words, qemu=("qemu-system-x86_64",), threads="single"):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.work / "shell"))
            listener.listen()
            listener.settimeout(30)
            # With several TCG threads QEMU 7.2 sometimes hangs. Under TCG only an Intel CPU shows its threads.
            self.process = subprocess.Popen(
                [*qemu, "-accel", f"tcg,thread={threads}", "-cpu", "qemu64,vendor=GenuineIntel", "-nodefaults",
                 "-display", "none", "-serial", f"file:{self.work}/console", "-serial", f"unix:{self.work}/shell", *words])
            self.serial = listener.accept()[0]
        self.read_until("READY\n", 600)

    def read_until(self, pattern, seconds):
        text, end = "", time.monotonic() + seconds
        while not re.search(pattern, text[-200:]):
            self.serial.settimeout(max(end - time.monotonic(), 0.01))
            try:
                more = self.serial.recv(65536)
            except TimeoutError:
                more = b""
            console = "" if more else (self.work / "console").read_text(errors="replace")[-3000:]
            assert more, f"the guest hangs or has died. It said:\n{text[-3000:]}\nIts console:\n{console}"
            text += more.decode(errors="replace")
        return text

    def attempt(self, script, seconds=180):
        """The status and the output of a script."""
        self.serial.sendall(f"(\n{script}\n) </dev/null 2>&1; echo \"@@$?\"\n".encode())
        output, status = self.read_until(r"@@\d+\n$", seconds).rsplit("@@", 1)
        return int(status), output

    def sh(self, script, seconds=180):
        """The output of a script in which every command must succeed."""
        assert not re.search(r"(^|[;\n])\s*! [^;\n|]*[;\n]\s*\S", script), f"set -e passes over a command after '!':\n{script}"
        status, output = self.attempt(f"set -e\n{script}", seconds)
        assert status == 0, f"exit {status} from:\n{script}\n{output}"
        return output

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        if self.serial:
            self.serial.close()
        shutil.rmtree(self.work)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


class SmallGuest(Guest):
    """A Debian kernel, busybox and our programs."""

    def __init__(self, kernel, cgroups, words, **options):
        super().__init__()
        self.add_programs("bin")
        shutil.copy(fetched("busybox") / "busybox", self.files / "bin")
        write(self.files / "init", INIT, 0o755)
        subprocess.run("find . | cpio --quiet -o -H newc -R 0:0 > ../initrd", shell=True, cwd=self.files, check=True)
        try:
            self.boot(["-kernel", fetched(f"linux-{kernel}") / "vmlinuz", "-initrd", self.work / "initrd", "-no-reboot",
                       "-append", "console=ttyS0 loglevel=3 panic=-1 mitigations=off transparent_hugepage=never",
                       *words], **options)
            self.sh(MOUNTS[cgroups])
        except BaseException:
            self.close()
            raise


def for_each_system(systems):
    """Turns a class with `check(self, kernel, cgroups)` into one test for each."""
    def decorate(case):
        for system in systems:
            name = "test_" + "_".join(system).replace(".", "_")
            setattr(case, name, lambda self, system=system: self.check(*system))
        return case
    return decorate
