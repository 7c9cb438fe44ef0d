"""probe check, on its own and against oned's documents, and probe record."""

import json
import re
import shutil

from support.frontend import UNPRIVILEGED, document
from support.project import EPYC, HOSTS, PROBE, SLICE, XEON, Case, recorded, run, slice_of, write


class Check(Case):
    def against(self, host, text, headroom="0"):
        """The documents have the totals that the kernel allows."""
        def findings(*words, **options):
            return json.loads(run(PROBE, "check", "--root", host, "--headroom", headroom, "--format", "json", *words, **options).stdout)["findings"]
        alone = [each["evidence"] for each in findings()]
        return [each for each in findings("--against", "-", input=text) if each["evidence"] not in alone]

    def test_a_sound_host_exits_0_and_a_warning_1(self):
        self.output(PROBE, "check", "--root", recorded("v2-four-slices"))
        self.assertIn("warning: split-core", self.output(PROBE, "check", "--root", XEON, status=1))

    def test_real_documents(self):
        for host, name, names, vms in [
            (XEON, "xeon-4114.applied", set(), []),
            (EPYC, "epyc-7251.fresh", set(), []),
            (XEON, "xeon-4114.pending", {"reservation-pending"}, []),
            (XEON, "xeon-4114.occupied", {"vm-on-forbidden-cpu"}, ["2", "4", "6"]),
            (XEON, "xeon-4114.stock", {"vm-on-forbidden-cpu", "reservation-pending", "totals-differ"}, ["2", "4", "6"]),
            (EPYC, "epyc-7251.stock", {"vm-on-forbidden-cpu", "totals-differ"}, ["12", "14"]),
        ]:
            with self.subTest(name):
                found = self.against(host, document(name))
                self.assertEqual({each["name"] for each in found}, names)
                self.assertEqual(re.findall(r"VM (\d+) is pinned", str(found)), vms)

    def test_oned_should_have_the_offer(self):
        (finding,) = self.against(XEON, document("xeon-4114.applied"), "auto")
        self.assertIn(f"TOTALMEMORY is 302034944 in oned and {273 << 20} here", finding["evidence"])

    def test_another_hosts_document(self):
        (hint,) = self.against(EPYC, document("xeon-4114.applied"))
        self.assertEqual((hint["name"], "delete" in str(hint)), ("other-host", False))
        self.refused([PROBE, "check", "--root", XEON, "--host", "kvm1", "--against", "-"], "'xeon-4114'", "another host than kvm1", input=document("xeon-4114.applied"))

    def test_bad_documents(self):
        for text, cause in [(document("xeon-4114.applied")[:900], "truncated"), (document("pool"), "wrong kind"),
                            (document("vm-pinned"), "wrong kind"), ("<a>" * 100000, "nested"), ("", "XML"),
                            (" " * (17 << 20), "too large")]:
            self.refused([PROBE, "check", "--root", XEON, "--against", write(self.work / "host.xml", text)], "host.xml", cause)


class Record(Case):
    def test_a_folder_and_its_recording_give_the_same_results(self):
        for host in HOSTS:
            with self.subTest(host.stem):
                folder, name = self.unpacked(host), slice_of(host)
                again = write(self.work / "again.json", self.output(PROBE, "record", "--names", "--root", folder, "--slice", name))
                for words in ([], ["explain"], ["check"], ["--section", "monitor"], ["record"]):
                    first, second = (run(PROBE, *words, "--root", root, "--slice", name) for root in (folder, again))
                    self.assertEqual(first.stderr, "")
                    self.assertEqual((first.returncode, first.stdout), (second.returncode, second.stdout))

    def test_a_recording_with_a_mistyped_slice_answers_for_the_right_one(self):
        host = recorded("systemd-two-vms")
        mistyped = write(self.work / "again.json", self.output(PROBE, "record", "--names", "--root", host, "--slice", "machin.slice"))
        for command in ("explain", "vms"):
            self.assertEqual(*(self.output(PROBE, command, "--root", root) for root in (host, mistyped)))

    def test_a_file_that_cannot_be_read_is_never_recorded_as_absent(self):
        probe = shutil.copy(PROBE, self.work)
        for name in ("machine.slice/memory.max", "system.slice/memory.max", "machine.slice/cpuset.cpus.effective"):
            path = self.unpacked(recorded("v2-four-slices")) / "sys/fs/cgroup" / name
            path.chmod(0)
            self.refused([probe, "record", "--root", self.work / "v2-four-slices"], name, "Permission denied", **UNPRIVILEGED)
            path.unlink()

    def test_this_machine_and_its_fresh_recording_agree(self):
        recording = write(self.work / "here.json", self.output(PROBE, "record", "--slice", "/"))

        def lasting(*words):
            report = self.output(PROBE, "--slice", "/", "--config", "/dev/null", *words)
            the_map = self.output(PROBE, "explain", "--slice", "/", "--config", "/dev/null", *words).split("\n\n")[-1]
            return re.sub(r'(FREE|USED) = "\d+"', "", report), the_map
        self.assertEqual(lasting(), lasting("--root", recording))

    def test_it_holds_nothing_private(self):
        root = self.unpacked(recorded("v2-four-slices"))
        write(root / "etc/hostname", "secret")
        write(root / "sys/class/dmi/id/product_serial", "secret")
        write(root / SLICE[1:] / r"machine-qemu\x2d1\x2dsecret.scope/memory.max", "max")
        write(root / "etc/systemd/system/machine.slice", "[Unit]\nDescription=secret\n[Slice]\n# secret\nMemoryMax=1G\n")
        with open(root / "proc/self/mountinfo", "a") as table:
            table.write("9 1 0:9 / /mnt/secret rw - nfs secret:/ rw\n")
        recording = self.output(PROBE, "record", "--root", root)
        self.assertIn("MemoryMax=1G", recording)
        self.assertNotIn("secret", recording)

    def test_bad_recordings(self):
        sound = XEON.read_text()
        for text, cause in [(sound[:5000], "truncated"), ("[" * 100000, "nested"), ('{"a": 1}', "not a recording"),
                            (document("pool"), "JSON"), (sound.replace('"version": 1', '"version": 2'), "newer probe"),
                            (" " * (33 << 20), "too large")]:
            self.refused([PROBE, "--root", write(self.work / "host.json", text)], "host.json", cause)
