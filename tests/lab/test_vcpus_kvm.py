"""slicectl vcpus on a plain QEMU under KVM. The Debian 13 guest gets /dev/kvm from an emulated AMD-V."""

import shutil
import unittest

from lab.guest import fetched, new_qemu
from lab.hypervisor import Hypervisor
from support.project import PROJECT, write

# Less the features that the emulation would warn of.
CPU = "EPYC,+svm,+npt,-fxsr-opt,-misalignsse,-osvw,-topoext,-nrip-save,-xsavec"
RULE = "80-sliceprobe-cpu-online.rules"
# The inner guest is Debian's initramfs, which has udev. Only our rule brings a new CPU online there.
INNER_INIT = """#!/bin/sh
mkdir -p /proc /sys /run; mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
/usr/lib/systemd/systemd-udevd --daemon --resolve-names=never; udevadm control --ping --timeout 300
while sleep 1; do echo "online $(cat /sys/devices/system/cpu/online)"; done
"""


class KvmHost(Hypervisor):
    image = "neighbours"
    masked = ["libvirt-guests.service", "libvirtd.service", "tuned.service", "openvswitch-switch.service", "ovs-vswitchd.service",
              "ovsdb-server.service", "dpdk.service"]

    # Under QEMU 7.2 an inner Linux hangs.
    def boot(self, words):
        super().boot(words, qemu=new_qemu(), threads="multi")


class UnderKvm(unittest.TestCase):
    def test_a_vm_grows_and_shrinks_and_our_rule_brings_its_cpus_online(self):
        with KvmHost() as host:
            write(host.files / "srv/inner/lab-init", INNER_INIT, 0o755)
            write(host.files / "srv/inner/etc/udev/rules.d" / RULE, (PROJECT / "packaging/guest" / RULE).read_text())
            shutil.copy(fetched(host.image) / "initrd", host.files / "srv")
            host.start(["-machine", "q35", "-cpu", CPU, "-smp", "3", "-m", "2048"])
            host.sh("""modprobe kvm_amd; cd /srv; truncate -s %4 initrd; (cd inner; find . | cpio --quiet -o -H newc) >> initrd
                qemu-system-x86_64 -accel kvm -cpu host -smp 1,maxcpus=4 -m 512 -nodefaults -display none -daemonize \\
                    -serial file:/srv/console -qmp unix:/srv/qmp,server=on,wait=off -kernel /boot/vmlinuz-* -initrd initrd \\
                    -append 'console=ttyS0 quiet mitigations=off rdinit=/lab-init'""", seconds=600)

            def reaches(cpus):
                host.sh(f"""for try in $(seq 500); do tail -n 1 /srv/console | tr -d '\\r' | grep -qx 'online {cpus}' && exit; sleep 1; done
                    tail /srv/console; false""", seconds=1800)

            reaches("0")
            for quota, change, cpus in [("--quota 1.5", "from 1 to 3", "0-2"), ("", "from 3 to 1", "0")]:
                self.assertIn(change, host.sh(f"slicectl vcpus --qmp /srv/qmp --timeout 300 {quota}", seconds=900))
                reaches(cpus)
