"""packaging/install, from a built checkout."""

from support.frontend import FrontEndCase, document
from support.oned import Report, ids
from support.project import PROBE, XEON, write


class Install(FrontEndCase):
    def tree(self):
        return {str(path.relative_to(self.remotes)): path.is_file() and path.read_bytes() for path in self.remotes.rglob("*")}

    def test_it_adds_to_the_folders_there_are_and_removes_all_of_it(self):
        before = self.tree()
        self.install()
        once = self.tree()
        self.assertEqual({name: once[name] for name in before}, before)
        self.assertEqual(sorted(name.split("/")[1] for name in once if name.endswith("-sliceprobe.sh")),
                         ["kvm-probes.d"] * 3 + ["lxc-probes.d"] * 3)
        self.assertRegex(self.settings.read_text(), r"(?m)^state = /")
        self.install()
        self.assertTrue(self.tree() == once)
        self.install("--uninstall")
        self.assertEqual(self.tree(), before)

    def test_it_keeps_the_administrators_settings(self):
        write(self.settings, "slice = vm.slice\n")
        self.install()
        self.install("--uninstall")
        self.assertEqual(self.settings.read_text(), "slice = vm.slice\n")

    def test_a_hand_kept_list_is_carried_once(self):
        self.hosts(document("xeon-4114.stock").replace("<TEMPLATE>", "<TEMPLATE><ISOLCPUS>2,22</ISOLCPUS>"),
                   document("epyc-7251.fresh"))
        self.install()
        self.install()
        self.assertEqual(self.settings.read_text().count("\n[host "), 1)
        report = Report(self.output(PROBE, "--config", self.settings, "--state", "", "--root", XEON, "--host", "xeon-4114-stock"))
        self.assertEqual(ids(report["ISOLCPUS"]), ids("2,22,11-13,30-33"))

    def test_nothing_is_installed_while_oned_does_not_answer(self):
        before = self.tree()
        (self.work / "pool.xml").unlink()
        self.install(status=2)
        self.assertEqual(self.tree(), before)

    def test_reservations_are_released_before_the_hosts_lose_the_probe(self):
        self.hosts(document("xeon-4114.applied"), document("epyc-7251.stock"))
        self.install()
        self.install("--uninstall")
        release = 'update 2 ISOLCPUS = "" CGROUP_SLICE = ""'
        self.assertEqual(self.calls(), [release, "sync with 0 shims", release])

    def test_nothing_is_removed_if_a_release_fails(self):
        self.hosts(document("xeon-4114.applied"))
        self.install()
        installed = self.tree()
        write(self.work / "fails-2", "")
        self.install("--uninstall", status=2)
        self.assertTrue(self.tree() == installed)
