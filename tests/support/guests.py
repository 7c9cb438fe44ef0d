"""Running VMs in a host's folder, on cgroup v1 or v2, as libvirt lays them out."""

import shutil

from support.project import write

GIB = 1 << 30


def memory_group(root):
    """The slice's folder, and the names of its files for the charge and the limit."""
    if (v1 := root / "sys/fs/cgroup/memory/machine.slice").exists():
        return v1, "memory.usage_in_bytes", "memory.limit_in_bytes"
    return root / "sys/fs/cgroup/machine.slice", "memory.current", "memory.max"


def charge(group, name, size):
    write(group / "memory.stat", f"anon {size}\ntotal_rss {size}\n")
    write(group / "new", f"{size}\n").rename(group / name)


def scopes(root, number):
    return [slice / f"machine-qemu\\x2d{number + 1}\\x2done\\x2d{number}.scope" for slice in
            [*root.glob("sys/fs/cgroup/machine.slice"), *root.glob("sys/fs/cgroup/*/machine.slice")]]


def add_up(root):
    group, name, _ = memory_group(root)
    charge(group, name, sum(int(each.read_text()) for each in group.glob(f"*.scope/{name}")))


def add_vm(root, number, size, held=0):
    """Or gives one that runs another charge. The slice then holds just what its VMs hold."""
    group, name, _ = memory_group(root)
    pid = 100_000 + number
    write(root / f"proc/{pid}/cmdline", "\0".join(["/usr/bin/qemu-kvm", "-name", f"guest=one-{number}", "-m", str(size >> 20), "-smp", "2", ""]))
    write(root / f"proc/{pid}/status", "Name:\tqemu-kvm\nHugetlbPages:\t0 kB\n")
    for scope in scopes(root, number):
        write(scope / "libvirt/cgroup.procs", f"{pid}\n")
        if scope.parent == group:
            charge(scope, name, held)
    add_up(root)


def end_vm(root, number):
    for scope in scopes(root, number):
        shutil.rmtree(scope)
    add_up(root)
