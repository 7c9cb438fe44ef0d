"""What the libvirt hook moves into the cgroup of a VM that has started, on a made-up /proc. The lab has the real one."""

from support.project import PROJECT, Case, run, write

GROUP = "/machine.slice/machine-qemu\\x2d1\\x2done\\x2d7.scope/libvirt/emulator"


class Helpers(Case):
    def setUp(self):
        super().setUp()
        text = (PROJECT / "packaging/libvirt/libvirt-hook").read_text()
        for folder in ("/run/", "/proc/", "/sys/fs/cgroup"):
            text = text.replace(folder, f"{self.work}{folder}")
        # The kernel's file takes one id after another.
        self.hook = write(self.work / "hook", text.replace('>"$group/', '>>"$group/'), 0o755)
        self.moved = write(self.work / f"sys/fs/cgroup{GROUP}/cgroup.procs", "")
        write(self.moved.parent / "cgroup.threads", "700\n701\n690\n")
        write(self.work / "run/libvirt/qemu/one-7.pid", "700")
        write(self.work / "proc/700/cgroup", f"0::{GROUP}\n")
        for pid, name, children in ((2, "kthreadd", "30 31 32 "), (30, "kvm-pit/70", ""), (31, "kvm-pit/700", ""), (690, "virtiofsd", "691 "),
                                    (700, "qemu-system-x86", "702 "), (900, "kvm-pit/700", "")):
            write(self.work / f"proc/{pid}/comm", f"{name}\n")
            write(self.work / f"proc/{pid}/task/{pid}/children", children)

    def moves(self, name, *step):
        result = run(self.hook, name, *step, "-")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))
        return self.moved.read_text().split()

    def test_it_moves_the_worker_and_the_kernels_timer_of_that_vm_alone(self):
        self.assertEqual(self.moves("one-7", "started", "begin"), ["691", "31"])

    def test_it_moves_nothing_at_other_steps_or_for_a_vm_without_a_cgroup(self):
        for words in (("one-7", "release", "end"), ("one-7", "reconnect", "begin"), ("gone", "started", "begin")):
            self.assertEqual(self.moves(*words), [])
        write(self.work / "proc/700/cgroup", "0::/system.slice/libvirtd.service\n")
        self.assertEqual(self.moves("one-7", "started", "begin"), [])
