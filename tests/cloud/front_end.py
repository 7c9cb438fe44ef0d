"""OpenNebula with its real qemu drivers, and a lab guest that is set up as one of its hosts."""

import os
import shutil
import subprocess
from pathlib import Path

from lab.guest import machine
from lab.hypervisor import Hypervisor
from opennebula.cloud import INSTALLATION, Cloud
from support.project import write

DEBS = Path(os.environ["SLICEPROBE_DEBS"])
FRONT_END, HOST = "192.0.2.1", "192.0.2.2"
HALTING_FIRMWARE = "/usr/share/seabios/halt.bin"  # A real one takes a minute under two emulators.
QEMU_DRIVER = """VM_MAD = [ NAME = "qemu", EXECUTABLE = "one_vmm_exec", ARGUMENTS = "-t 15 -r 0 kvm -p",
    DEFAULT = "vmm_exec/vmm_exec_kvm.conf", TYPE = "qemu" ]
"""


class FrontEnd(Cloud):
    def lay_out(self):
        """Under emulation everything is slow, so the timeouts and the probes' periods are longer."""
        super().lay_out()
        for name in ("pci.rb", "machines_models.rb"):  # One needs lspci, and the other is slow.
            (self.remotes / "im/qemu-probes.d/host/system" / name).unlink()
        self.configure("oned.conf", {r"MONITORING_INTERVAL_DATASTORE *= \d+": "MONITORING_INTERVAL_DATASTORE = 300"}, QEMU_DRIVER)
        self.configure("monitord.conf", {
            '"127.0.0.1"': f'"{FRONT_END}"', "-w 90": "-w 900", r"BEACON_HOST *= \d+": "BEACON_HOST = 60",
            r"\bSTATE_VM *= \d+": "STATE_VM = 20", r"(EXEC_VM|MONITOR_VM|MONITOR_HOST|SYNC_STATE_VM) *= \d+": r"\1 = 3600"},
            "MONITORING_INTERVAL_HOST = 900\n")
        self.configure("../var/remotes/etc/vmm/kvm/kvmrc", {r"VIRSH_TIMEOUT=\d+": "VIRSH_TIMEOUT=900", "SYNC_TIME=yes": "SYNC_TIME=no"})

    def start_sshd(self):
        """The host has the server."""
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.work / "key"], check=True)
        config = write(self.work / "ssh", f"HostName {HOST}\nUser oneadmin\nIdentityFile {self.work}/key\nBatchMode yes\n"
                                          f"UserKnownHostsFile {self.work}/known\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n"
                                          f"KexAlgorithms curve25519-sha256\nControlMaster auto\nControlPath {self.work}/master\nControlPersist yes\n")
        write(self.work / "path/ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {config} "$@"\n', 0o755)

    def install_package(self):
        (package,) = DEBS.glob("sliceprobe_*.deb")
        subprocess.run(["dpkg-deb", "-x", package, self.work / "package"], check=True)
        self.program = self.work / "package/usr/lib/sliceprobe/bin/slicectl"
        self.run(self.program.parents[1] / "packaging/install")
        self.start_timer(self.program)


class Node(Hypervisor):
    """Two nodes of 2 GiB, each with two cores of two threads."""

    def add_programs(self, folder):
        """They come from the package."""

    def join(self, front_end):
        (package,) = DEBS.glob("sliceprobe-tools_*.deb")
        write(self.files / "root/tools.deb", package.read_bytes())
        write(self.files / "var/lib/one/.ssh/authorized_keys", (front_end.work / "key.pub").read_text())
        write(self.files / "etc/sudoers.d/oneadmin", "oneadmin ALL = NOPASSWD: /usr/sbin/sysctl\n", 0o440)
        # Debian 12's profile denies QEMU the file that it needs to allocate a bound guest at its start.
        write(self.files / "etc/apparmor.d/local/abstractions/libvirt-qemu", "/sys/devices/system/node/node*/cpumap r,\n")
        write(self.files / HALTING_FIRMWARE[1:], b"\xf4" * 65536)
        write(self.files / "etc/ssh/sshd_config.d/lab.conf", "MaxSessions 100\n")
        shutil.copytree(Path(INSTALLATION) / "lib/ruby", self.files / "usr/lib/one/ruby", ignore=shutil.ignore_patterns("cli", "cloud", "vendors"))
        write(self.files / "usr/lib/ruby/vendor_ruby/load_opennebula_paths.rb", "$LOAD_PATH << '/usr/lib/one/ruby'\n")  # The host's gems are Debian's.
        self.start([*machine(2, 2, 2048), "-netdev", "tap,id=net,ifname=cloud0,script=no,downscript=no", "-device", "virtio-net-pci,netdev=net,romfile="])
        self.sh(f"""useradd -d /var/lib/one -s /bin/bash -p '*' -G libvirt oneadmin; chown -R oneadmin /var/lib/one
            install -d -o oneadmin {front_end.work}; ln -s qemu-system-x86_64 /usr/bin/qemu-kvm-one; echo '127.0.0.1 localhost hypervisor' > /etc/hosts
            device=$(ls /sys/class/net | grep ^e); ip address add {HOST}/24 dev $device; ip link set $device up
            systemctl stop irqbalance; systemctl start ssh; virsh capabilities > /dev/null; dpkg -i /root/tools.deb""", seconds=900)
