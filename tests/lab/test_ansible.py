"""The collection, by the commands of its page, against one guest that is both a front-end and a host. The tests run in order."""

import json
import re
import subprocess
import unittest

from lab import test_packages as packages
from lab.hypervisor import Hypervisor
from support.project import BUILD, PROJECT, documented_commands, run, write
from support.sshd import free_port

PAGE = "packaging/ansible/README.md"
SET_UP, PLAYS = documented_commands(PAGE, "From an inventory to a divided fleet")
CHECK, APPLY = PLAYS.splitlines()
(REMOVE,) = documented_commands(PAGE, "Take it out")
STATE = packages.STATE + "; ls /etc; find /etc/libvirt/hooks ! -type d; dpkg -l | grep ^ii.*sliceprobe || :"
LAYOUT = packages.LAYOUT.replace("64M", "160M").format("96M")  # Ansible and the installer run in user.slice.
SETTINGS = "/var/lib/one/remotes/etc/im/kvm-probes.d/sliceprobe.conf"


class Ansible(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.guest = Hypervisor()
        cls.addClassCleanup(cls.guest.close)
        cls.guest.masked = [*Hypervisor.masked, "apparmor.service", "libvirt-guests.service"]
        cls.work, files, cls.port = cls.guest.work, cls.guest.files, free_port()
        cls.env = {"BUILD": str(cls.work / "build"), "LC_ALL": "C.UTF-8", "ANSIBLE_HOME": str(cls.work / "ansible"),
                   "ANSIBLE_PIPELINING": "1", "ANSIBLE_TIMEOUT": "300", "ANSIBLE_GATHER_TIMEOUT": "300"}
        packages.make_debs(BUILD, cls.work / "build")
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", cls.work / "key"], check=True)
        cls.on_controller(f'ansible-galaxy collection build --output-path "$BUILD" {PROJECT}/packaging/ansible && {SET_UP}')
        write(files / "root/.ssh/authorized_keys", (cls.work / "key.pub").read_text())
        packages.add_front_end(files)
        cls.guest.start(["-smp", "3", "-m", "1536", "-device", "virtio-net-pci,netdev=net,romfile=",
                         "-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{cls.port}-:22"])
        cls.sh("""rm /usr/local/bin/probe /usr/local/bin/slicectl
            useradd -d /var/lib/one oneadmin; touch /var/lib/one/calls; chown -R oneadmin /var/lib/one
            device=$(ls /sys/class/net | grep ^e); ip address add 10.0.2.15/24 dev $device; ip link set $device up
            systemctl stop irqbalance; systemctl start ssh; systemctl set-property machine.slice AllowedCPUs=1-2 MemoryMax=1G""")
        assert cls.guest.start_domain("pinned", 2, 0)[0] == 0
        cls.start = cls.sh(STATE)

    @classmethod
    def sh(cls, script):
        return cls.guest.sh(script, seconds=900)

    @classmethod
    def on_controller(cls, script, status=0):
        result = run("sh", "-ec", script, env=cls.env, cwd=cls.work, timeout=3600)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout

    def play(self, command, layout=LAYOUT, nodes=("kvm1",), **options):
        """What it prints, and how many tasks changed anything on each host."""
        write(self.work / "inventory.yml", json.dumps({
            "all": {"vars": {"ansible_host": "127.0.0.1", "ansible_port": self.port, "ansible_user": "root",
                             "ansible_python_interpreter": "/usr/bin/python3", "ansible_ssh_private_key_file": str(self.work / "key"),
                             "ansible_ssh_common_args": f"-o UserKnownHostsFile={self.work}/known -o StrictHostKeyChecking=accept-new"}},
            "frontend": {"hosts": {"fe1": None}, "vars": {"sliceprobe_settings": "headroom = 4G\n", "sliceprobe_only": ["xeon*"]}},
            "node": {"hosts": dict.fromkeys(nodes), "vars": {"sliceprobe_layout": layout}}}))
        said = self.on_controller(command, **options)
        return said, {host: int(count) for host, count in re.findall(r"(?m)^(\w+) +: ok=\d+ +changed=(\d+)", said)}

    def test_1_a_check_shows_the_plan_and_changes_nothing(self):
        said, changed = self.play(CHECK)
        for part in ("storage.slice", "+headroom = 4G", "+hugepages = 4 x 2M", "OpenNebula"):
            self.assertIn(part, said)
        self.assertTrue(changed["fe1"] and changed["kvm1"])
        self.assertEqual(self.sh(STATE), self.start)

    def test_2_it_stops_at_a_host_that_refuses(self):
        said, changed = self.play(APPLY.strip() + " --limit node", "[system.slice]\ncores = 1\nmemory = 500M\n[storage.slice]\ncpus = 2\nmemory = 64M\n",
                                  nodes=("kvm1", "kvm2"), status=2)
        self.assertRegex(said, "slicectl: .*pinned")
        self.assertEqual((changed, self.sh(STATE)), ({"kvm1": 0}, self.start))

    def test_3_it_divides_and_watches_and_a_second_run_changes_nothing(self):
        self.play(APPLY)
        packages.Packages.assert_divided(self, 96)
        self.assertEqual(self.sh(f"""cat {SETTINGS} /var/lib/one/remotes/im/sliceprobe/hosts; systemctl is-active sliceprobe-sync.timer
            grep -c 'oneadmin sync --force' /var/lib/one/calls""").splitlines(), ["headroom = 4G", "xeon*", "active", "1"])
        self.assertNotIn("hook-not-in-force", [each["name"] for each in self.guest.findings()])
        self.assertEqual(self.play(APPLY)[1], {"fe1": 0, "kvm1": 0})

    def test_4_absent_gives_the_host_of_the_start(self):
        self.play(REMOVE)
        self.assertEqual(self.sh(f"cat {SETTINGS}; rm -r /var/lib/one/remotes/etc"), "headroom = 4G\n")
        self.assertEqual((self.sh(STATE), self.guest.domains()), (self.start, {"pinned"}))
