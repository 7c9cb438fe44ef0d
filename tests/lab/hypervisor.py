"""A Debian guest with systemd and libvirt."""

import json
import re
import subprocess

from lab.guest import Guest, fetched

RAM_MIB = 22  # A size that no other mapping of QEMU's has.


class Hypervisor(Guest):
    """What is put below `files` before `start` is in the guest's root."""

    image = "hypervisor"
    masked = ["nginx.service"]

    def start(self, words):
        image = fetched(self.image)
        self.add_programs("usr/local/bin")
        # No folders: tar closes each to other users while it unpacks there, and D-Bus starts at that moment.
        subprocess.run("find . ! -type d -print0 | tar --owner=0 --group=0 -cf ../files.tar --null -T -", shell=True, cwd=self.files, check=True)
        subprocess.run(["cp", "--sparse=always", image / "disk", self.work], check=True)
        self.power_on(words)
        # The guest unpacks the archive at each boot, and would rewrite programs that the boot is running.
        with open(self.work / "files.tar", "r+b") as archive:
            archive.write(bytes(10240))

    def power_on(self, words):
        image = fetched(self.image)
        # On a busy machine, tuned and Open vSwitch miss systemd's usual 90 seconds.
        options = "console=ttyS0 root=/dev/vda rw quiet mitigations=off systemd.default_timeout_start_sec=600"
        self.boot(["-kernel", image / "vmlinuz", "-initrd", image / "initrd",
                   "-append", options + "".join(f" systemd.mask={unit}" for unit in self.masked),
                   "-drive", f"file={self.work}/disk,format=raw,if=none,id=root,cache=unsafe", "-device", "virtio-blk-pci,drive=root",
                   "-drive", f"file={self.work}/files.tar,format=raw,if=none,id=files", "-device", "virtio-blk-pci,drive=files", *words])
        self.settle()

    def settle(self):
        self.attempt("systemctl is-system-running --wait", seconds=900)

    def reboot(self, words=None):
        """With `words`, it comes back as that machine."""
        if words:
            self.serial.sendall(b"sync; systemctl poweroff\n")
            self.process.wait(600)
            self.serial.close()
            (self.work / "shell").unlink()
            return self.power_on(words)
        self.serial.sendall(b"sync; systemctl reboot\n")
        self.read_until("READY\n", 900)
        self.settle()

    def start_domain(self, name, cpus, node):
        """One vCPU, pinned as OpenNebula does it. Returns virsh's status and output."""
        return self.attempt(f"""cat > /tmp/domain.xml <<XML
<domain type='qemu'><name>{name}</name><memory unit='MiB'>{RAM_MIB}</memory><vcpu>1</vcpu>
<cputune><vcpupin vcpu='0' cpuset='{cpus}'/></cputune>
<numatune><memory mode='strict' nodeset='{node}'/></numatune>
<os><type arch='x86_64' machine='pc'>hvm</type></os><seclabel type='none'/></domain>
XML
virsh -c qemu:///system create /tmp/domain.xml""", seconds=900)

    def start_filled(self, name, mebibytes, extra=""):
        """A paused domain that has touched all its memory. Returns virsh's status and output."""
        backing = "" if "memoryBacking" in extra else "<memoryBacking><allocation mode='immediate'/></memoryBacking>"
        return self.attempt(f"""cat > /tmp/{name}.xml <<XML
<domain type='qemu'><name>{name}</name><memory unit='MiB'>{mebibytes}</memory><vcpu>1</vcpu>{backing}{extra}
<os><type arch='x86_64' machine='pc'>hvm</type></os><seclabel type='none'/></domain>
XML
virsh -c qemu:///system create --paused /tmp/{name}.xml""", seconds=900)

    def domains(self):
        return set(self.sh("virsh list --name").split())

    def findings(self, *options):
        return json.loads(self.attempt(f"probe check --format json {' '.join(options)}")[1])["findings"]

    def warnings(self, *options):
        return [each for each in self.findings(*options) if each["severity"] != "note"]

    def vcpu_status(self, name):
        """The CPUs that the domain's vCPU may run on, the one it last ran on, and its cgroup."""
        return self.sh(f"""task=$(dirname "$(grep -l 'CPU 0' /proc/$(cat /run/libvirt/qemu/{name}.pid)/task/*/comm)")
            awk '/Cpus_allowed_list/ {{ print $2 }}' $task/status
            sed 's/.*) //' $task/stat | cut -d ' ' -f 37; cut -d : -f 3 $task/cgroup""").split()

    def memory_nodes(self, name):
        """The nodes that hold the pages of the domain's RAM."""
        line = self.sh(f"""cd /proc/$(cat /run/libvirt/qemu/{name}.pid)
            start=$(awk '/^[0-9a-f]+-/ {{ split($1, range, "-") }} /^Size: +{RAM_MIB * 1024} kB/ {{ print range[1] }}' smaps)
            grep "^$start " numa_maps""")
        return {int(node) for node in re.findall(r" N(\d+)=", line)}
