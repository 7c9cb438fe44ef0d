"""A recorded host as plain files, with a stand-in for systemd. Root runs slicectl there through chroot."""

import re
import shutil
import subprocess
from pathlib import Path

from support.project import SLICECTL, run, snapshot, unpack, write

# Like systemd, it leaves a slice alone when no unit file names the setting. Like systemd 257, it changes no slice at a reload,
# but all of them when another one starts. /fails makes one verb fail.
SYSTEMCTL = r"""#!/bin/sh
echo "$*" >> /calls
[ ! -e "/fails/$1" ] || { echo "Failed to $1: Connection timed out" >&2; exit 1; }
cd /sys/fs/cgroup
read -r all < cpuset.cpus.effective
read -r nodes < cpuset.mems.effective
verb=$1
case $verb in
    start | restart) shift 2; for name; do mkdir -p "$name"; echo "populated 0" > "$name/cgroup.events"; done ;;
    stop) shift 2; rm -r "$@"; exit ;;
    realize) ;;
    *) exit 0 ;;
esac
for name in *.slice init.scope; do
    cpus= mems= max=max
    [ ! -e "$name/cpuset.cpus" ] || read -r cpus < "$name/cpuset.cpus"
    [ ! -e "$name/cpuset.mems" ] || read -r mems < "$name/cpuset.mems"
    [ ! -e "$name/memory.max" ] || read -r max < "$name/memory.max"
    for file in /etc/systemd/system.control/"$name".d/*.conf /etc/systemd/system/"$name".d/*.conf; do
        [ ! -e "$file" ] || while IFS== read -r key value; do
            case $key in AllowedCPUs) cpus=$value ;; AllowedMemoryNodes) mems=$value ;; MemoryMax) max=$value ;; esac
        done < "$file"
    done
    [ "$max" != infinity ] || max=max
    echo "$cpus" > "$name/cpuset.cpus"; echo "${cpus:-$all}" > "$name/cpuset.cpus.effective"
    echo "$mems" > "$name/cpuset.mems"; echo "${mems:-$nodes}" > "$name/cpuset.mems.effective"
    echo "$max" > "$name/memory.max"
done
"""


class FolderHost:
    def __init__(self, recording, root, slicectl=SLICECTL):
        self.root = unpack(recording, root)
        for name in ("sh", "mkdir", "rm"):
            program = shutil.which(name) or name
            libraries = re.findall(r"/\S+", subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout)
            for source, target in [(program, f"/bin/{name}"), *zip(libraries, libraries)]:
                self.write(target, Path(source).read_bytes(), 0o755)
        self.write("/usr/bin/systemctl", SYSTEMCTL, 0o755)
        self.write("/dev/null", "")
        self.install(slicectl)
        (root / "proc/self/exe").symlink_to("/usr/bin/slicectl")
        for folder in ("run/systemd/system", "etc/systemd/system", "etc/sliceprobe", "usr/local/lib", "sys/fs/cgroup/init.scope"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for interrupt in root.glob("proc/irq/*"):
            write(interrupt / "smp_affinity_list", self.read("/sys/devices/system/cpu/online"))
        self.write("/proc/irq/default_smp_affinity", self.read("/sys/devices/virtual/workqueue/cpumask"))
        self.attempt("systemctl", "realize")

    def install(self, slicectl):
        self.write("/usr/bin/slicectl", slicectl.read_bytes(), 0o755)

    def write(self, path, text, mode=0o644):
        return write(self.root / path[1:], text, mode)

    def read(self, path):
        return (self.root / path[1:]).read_text()

    def attempt(self, *words):
        return run(shutil.which("chroot", path="/usr/sbin:/usr/bin:/sbin") or "chroot", self.root, *words, env={"PATH": "/usr/bin:/bin"})

    def state(self):
        """All that apply may touch."""
        return {f"{top}/{name}": entry for top in ("etc", "proc/irq", "sys", "usr/local", "run")
                for name, entry in snapshot(self.root / top).items() if not name.endswith(".lock")}
