"""slicectl sync, with a stand-in onehost and real documents."""

import json
import os
import re
import subprocess
from pathlib import Path

from support.frontend import UNPRIVILEGED, FrontEndCase, document, with_usage, xeon
from support.project import SLICECTL, run, snapshot, wait_until, write

# As OpenNebula's own: a Ruby program that loads the client library, and has a helper that connects it.
RUBY_ONEHOST = """#!/usr/bin/env ruby
Dir.chdir("#{__dir__}/..")
module OpenNebula
  Error = Struct.new(:message, :errno)
  Error::EXML_RPC_CALL = 0xF002
  def self.is_error?(result) = result.is_a?(Error)
end
module OpenNebulaHelper
  class OneHelper
    def self.get_client(*) = new.tap { File.write('calls', "connect\\n", mode: 'a') }
    def call(method, id, attributes, append)
      return OpenNebula::Error.new('Broken pipe', 0xF002) if (@calls = @calls.to_i + 1) > 30 || File.exist?('down')
      return OpenNebula::Error.new("Error getting\\nhost [#{id}].", 0x400) if File.exist?("fails-#{id}")
      File.write('calls', "#{[method, id, append, *attributes.split].join(' ')}\\n", mode: 'a')
    end
  end
end
print ARGV[0] == 'list' ? File.read('pool.xml') : 'OpenNebula 7.4.0'
exit ARGV[0] != 'update'
"""


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


class Sync(FrontEndCase):
    def sync(self, *words):
        return self.output(SLICECTL, "sync", *words, env=self.live)

    def test_only_hosts_that_are_ours_sound_and_due_are_updated(self):
        self.hosts(xeon("stock", 1).replace("<TEMPLATE>", "<TEMPLATE><ISOLCPUS>5</ISOLCPUS>"), xeon("applied", 2),
                   xeon("pending", 3), xeon("pending", 4, CGROUP_STATUS="error: no binary"), xeon("occupied", 5), document("epyc-7251.fresh"))
        self.assertIn("host 3 (xeon-4114): would be updated to reserve 11-13,30-33", self.sync("--dry-run"))
        self.assertEqual(self.calls(), [])
        said = self.sync()
        self.assertEqual(self.calls(), ["update 3"])
        self.assertEqual(re.findall(r"host 5 .*VM (\d+) holds forbidden CPU (\d+)", said), [("2", "30"), ("4", "11"), ("6", "31")])

    def test_a_reserved_cpu_that_left_the_list_is_freed(self):
        self.hosts(xeon("applied", 1, CGROUP_IGNORED="11-13,31-33").replace("[11,12,13,30,31,32,33]", "[11,12,13,31,32,33,9000]"))
        self.assertIn("updated to free 30\n", self.sync())

    def test_an_overwritten_list_is_restored_however_it_was_typed(self):
        for typed, displaced in (("5", ' SLICEPROBE_DISPLACED = "5"'), ("5-6, 11", ' SLICEPROBE_DISPLACED = "5-6"'),
                                 ("none", ""), ("", ""), ("11-13,30-33", "")):
            self.hosts(xeon("applied", 1, ISOLCPUS=typed, SLICEPROBE_ISOLCPUS="11-13,30-33"))
            said = self.sync()
            self.assertEqual(self.calls()[-1], f'update 1 ISOLCPUS = "11,12,13,30,31,32,33"{displaced}')
            self.assertEqual("'isolate = 5" in said, bool(displaced))

    def test_a_node_whose_usage_is_negative_keeps_one_cpu(self):
        others = [*range(10, 20), *range(30, 39)]
        host = xeon("grown", 1, SLICEPROBE_ISOLCPUS="10-19,30-39").replace("<TOTAL><![CDATA[167772160]]>", "<TOTAL>0")
        self.hosts(with_usage(host, 1, -73400320))
        self.assertIn("USAGE is negative", self.sync())
        self.assertEqual(self.calls(), [f'update 1 ISOLCPUS = "{",".join(map(str, others))}"'])

    def test_it_updates_every_host_when_it_cannot_print(self):
        self.hosts(*(xeon("pending", number) for number in range(20)))
        reader, writer = os.pipe()
        os.close(reader)
        with open("/dev/full", "w") as full, open(writer, "w") as closed:
            for output in (full, closed):
                write(self.work / "calls", "")
                result = run(SLICECTL, "sync", env=self.live, stdout=output)
                self.assertEqual((result.returncode, len(self.calls()), result.stderr.count("standard output")), (2, 20, 1))

    def test_rubys_warnings_hide_neither_a_list_nor_a_cause(self):
        self.hosts(xeon("pending", 1))
        write(self.work / "pool.xml", "Ignoring nokogiri-1.13 because its extensions are not built.\n" + (self.work / "pool.xml").read_text())
        self.assertIn("updated to", self.sync())
        write(self.work / "path/onehost", '#!/bin/sh\nfor _ in $(seq 50); do echo "x.rb:3: warning: constant X" >&2; done\n'
              "echo Connection refused; exit 255\n", 0o755)
        self.refused([SLICECTL, "sync"], "exit 255: Connection refused", env=self.live)

    def test_a_release_after_an_offline_uninstall_removes_our_attributes(self):
        self.hosts(xeon("applied", 1, SLICEPROBE_TOKEN="ab"), xeon("stock", 2))
        self.sync("--release", "--remotes", self.remotes)
        self.assertEqual(self.calls(), ['update 1 ISOLCPUS = "" SLICEPROBE_TOKEN = [] CGROUP_ALLOWED = [] CGROUP_IGNORED = [] '
                                        "CGROUP_MEMS = [] CGROUP_SLICE = []"])

    def test_it_goes_on_past_a_failing_or_unreadable_host(self):
        self.hosts(xeon("pending", 1), xeon("pending", 2).replace("0:-1,20:-1", "0:x"), xeon("pending", 3))
        write(self.work / "fails-1", "")
        result = run(SLICECTL, "sync", env=self.live)
        self.assertEqual((result.returncode, self.calls()), (2, ["update 3"]))
        self.assertIn("Error getting host [1]", result.stderr)
        self.assertIn("'x'", result.stderr)

    def test_hosts_to_re_create_are_named(self):
        self.hosts(xeon("applied", 1).replace("[9:-1,29:-1]", "[9:-1,28:-1]"))
        said = self.sync()
        self.assertIn("must be re-created: CPU 28 is in its cores twice", said)
        self.assertIn("must be re-created: allowed CPU 29 is in no core", said)

    def test_release_clears_ours_alone(self):
        write(self.work / "pool.xml", document("pool"))
        self.sync("--release")
        self.assertCountEqual(self.calls(), [f'update {host} ISOLCPUS = "" CGROUP_SLICE = ""' for host in (3, 2)])

    def test_a_thousand_hosts_take_one_call_for_each_that_is_due(self):
        self.hosts(*(xeon("applied" if number % 400 else "pending", number) for number in range(1000)))
        self.sync()
        self.assertCountEqual(self.calls(), ["update 0", "update 400", "update 800"])

    def test_a_onehost_that_is_missing_hangs_or_talks_nonsense(self):
        self.refused([SLICECTL, "sync"], "onehost", "No such file", env={"PATH": str(self.work)})
        write(self.work / "pool.xml", document("pool")[:3000])
        self.refused([SLICECTL, "sync"], "truncated", env=self.live)
        write(self.work / "path/onehost", "#!/bin/sh\nexec sleep 600\n", 0o755)
        self.refused([SLICECTL, "sync", "--timeout", "0.2"], "no answer within 0.2 s", env=self.live)

    def on_update(self, script):
        onehost = self.work / "path/onehost"
        write(onehost, onehost.read_text().replace("    update)\n", f"    update)\n{script}\n"), 0o755)

    def test_hosts_that_would_abort_oned_go_first(self):
        self.hosts(xeon("pending", 1), xeon("grown", 2), xeon("probe-gone", 3))
        self.assertRegex(self.sync("--parallel", "1"), r"host 3 .*our probe is gone")
        self.assertEqual([call.split()[1] for call in self.calls()], ["2", "3", "1"])

    def test_eight_updates_run_side_by_side(self):
        self.hosts(*(xeon("pending", number) for number in range(8)))
        self.on_update('touch "began-$2"; until [ "$(ls began-* | wc -l)" = 8 ]; do sleep 0.05; done')
        self.sync()
        self.assertEqual(len(self.calls()), 8)

    def test_it_stops_once_oned_has_gone(self):
        self.hosts(*(xeon("pending", number) for number in range(100)))
        self.on_update('echo tried >> calls; echo "Failed to open TCP connection"; exit 255')
        self.assertIn("left for the next run", run(SLICECTL, "sync", env=self.live).stderr)
        self.assertLess(len(self.calls()), 20)

    def test_many_updates_share_a_connection_for_as_long_as_oned_keeps_it(self):
        write(self.work / "path/onehost", RUBY_ONEHOST, 0o755)
        self.hosts(*(xeon("pending", number) for number in range(40)), xeon("applied", 40, ISOLCPUS="", SLICEPROBE_ISOLCPUS="11-13,30-33"))
        write(self.work / "fails-7", "")
        result = run(SLICECTL, "sync", env=self.live)
        self.assertEqual((result.returncode, result.stdout.count("updated to")), (2, 40))
        self.assertRegex(result.stderr, r"^slicectl: host 7 .*Error getting host \[7\].\n$")
        made = [f"host.update {number} 1" for number in range(40) if number != 7]
        self.assertEqual(self.calls(), ["connect", *made[:29], "connect", *made[29:], 'host.update 40 1 ISOLCPUS = "11,12,13,30,31,32,33"'])
        write(self.work / "down", "")
        self.assertIn("38 more hosts are left", run(SLICECTL, "sync", env=self.live).stderr)

    def test_one_of_several_front_ends_announces_each_change_of_its_settings(self):
        self.install()
        write(self.work / "path/onezone", f'#!/bin/sh\necho "$1 $2 $4" $(cat "$3") >> {self.work}/calls\n', 0o755)
        for server, settings, announces in ((-1, "", False), (2, "", True), (2, "isolate = 3\n", True), (2, "# Same\r\nISOLATE=3\r\n", False)):
            write(self.work / "config", f"FEDERATION=MASTER_ONED=,MODE=STANDALONE,SERVER_ID={server},ZONE_ID=100\n")
            write(self.settings, settings)
            write(self.work / "calls", "")
            self.as_owner("sync")
            self.assertRegex("".join(self.calls()), r'^update 100 --append SLICEPROBE_SERVER_2 = "\w{16}"$' if announces else "^$")
        os.utime(self.remotes / "im/sliceprobe/announced", (1e9, 1e9))
        for _ in range(2):
            self.as_owner("sync")
            self.assertEqual(len(self.calls()), 1)

    def test_onedrs_is_kept_off_the_vms_of_a_closed_host_until_it_opens(self):
        def sync(status, cluster, *attributes):
            self.hosts(re.sub(r"(?s)<VMS>.*</VMS>", "<VMS><ID>0</ID><ID>1</ID></VMS>", xeon("applied", 1, CGROUP_STATUS=status)))
            write(self.work / "onecluster.xml", f"<CLUSTER_POOL><CLUSTER><ID>0</ID><TEMPLATE>{cluster}</TEMPLATE></CLUSTER></CLUSTER_POOL>")
            write(self.work / "onevm.xml", "<VM_POOL>" + "".join(f"<VM><ID>{number}</ID><USER_TEMPLATE>{each}</USER_TEMPLATE></VM>"
                                                                 for number, each in enumerate(attributes)) + "</VM_POOL>")
            write(self.work / "calls", "")
            self.as_owner("sync")
            return self.calls()
        self.install()
        write(self.work / "path/onevm", f'#!/bin/sh\ncd {self.work}; [ "$1" = list ] && echo list >> calls && exec cat onevm.xml\n'
                                        'echo "$2" $(cat "$3") >> calls\n', 0o755)
        drs, theirs = "<ONE_DRS><AUTOMATION>full</AUTOMATION></ONE_DRS>", "<ONEDRS_BLOCKED>YES</ONEDRS_BLOCKED>"
        ours = theirs + "<SLICEPROBE_BLOCKED>YES</SLICEPROBE_BLOCKED>"
        self.assertEqual(sync("error: no binary", "", "", theirs, ""), [])
        self.assertEqual(sync("error: no binary", drs, "", theirs, ""), ["list", "0 ONEDRS_BLOCKED = YES SLICEPROBE_BLOCKED = YES"])
        self.assertEqual(sync("error: no binary", drs, ours, theirs, ""), [])
        self.assertEqual(sync("ok", drs, ours, theirs, ""), ["list", "0 ONEDRS_BLOCKED = [] SLICEPROBE_BLOCKED = []"])
        self.assertEqual(sync("ok", drs, "", theirs, ""), [])
        sync("error: no binary", drs, ours, theirs, "")
        self.install("--uninstall")
        self.assertIn("0 ONEDRS_BLOCKED = [] SLICEPROBE_BLOCKED = []", self.calls())

    def test_a_second_run_waits_and_a_stopped_one_leaves_no_process(self):
        self.hosts(xeon("pending", 1))
        self.on_update("sleep 600 & echo $! >> calls; wait")
        first = self.start(SLICECTL, "sync", env=self.live, stderr=subprocess.DEVNULL)
        wait_until(self.calls)
        self.refused([SLICECTL, "sync", "--timeout", "0.2"], "still running", env=self.live)
        first.terminate()
        wait_until(lambda: has_ended(self.calls()[0]))

    def test_a_bad_tmpdir_is_named(self):
        self.hosts(xeon("pending", 1))
        self.refused([SLICECTL, "sync"], "TMPDIR: /absent", env={**self.live, "TMPDIR": "/absent"})

    def test_no_file_of_the_tree_vanishes_or_shrinks_since_opennebula_may_be_copying_it(self):
        self.install()
        write(self.work / "path/ssh", "#!/bin/sh\n", 0o755)
        confirmation, seen = self.remotes / "im/sliceprobe/confirmed/7.json", []
        for name in ("a-long-name", "short"):
            self.hosts(xeon("applied", 7, name=name, SLICEPROBE_SHAPE="ab"))
            self.as_owner("sync")
            self.assertEqual(json.loads(confirmation.read_text())["content"]["name"], name)
            seen.append((confirmation.stat().st_ino, confirmation.stat().st_size, confirmation.parent.stat().st_mtime_ns))
        self.assertEqual(seen[0], seen[1])

    def test_hosts_that_ssh_did_not_reach_fail_the_run_go_last_and_are_named(self):
        self.install()
        self.hosts(*(xeon("applied", number, name=f"{'down' if number % 3 else 'up'}{number}", SLICEPROBE_SHAPE="ab") for number in range(12)))
        write(self.work / "path/ssh", f'#!/bin/sh\necho "$4" >> {self.work}/calls\ncase $4 in down*) echo No route >&2; exit 255; esac\n', 0o755)
        for _ in range(2):
            write(self.work / "calls", "")
            self.as_owner("sync", "--parallel", "1", status=2)
        self.assertEqual([name.rstrip("0123456789") for name in self.calls()], ["up"] * 4 + ["down"] * 8)

        found = json.loads(self.as_owner("status", "--format", "json", status=1))["findings"]
        self.assertEqual([(each["name"], each["host"][:4], "No route" in each["evidence"]) for each in found], [("host-unreachable", "down", True)] * 8)
        write(self.work / "path/ssh", "#!/bin/sh\n", 0o755)
        write(self.work / "path/slicectl", f'#!/bin/sh\nexec {self.work}/checkout/build/bin/slicectl "$@" --remotes {self.remotes}\n', 0o755)
        self.output("sh", "-c", found[0]["remedy"], env=self.live, **UNPRIVILEGED)
        self.as_owner("status")

    def with_every_chore_due(self):
        self.install()
        closed = re.sub(r"(?s)<VMS>.*</VMS>", "<VMS><ID>5</ID></VMS>", xeon("applied", 1, CGROUP_STATUS="error: no binary"))
        self.hosts(closed, xeon("pending", 2, SLICEPROBE_SHAPE="ab"))
        write(self.work / "onecluster.xml", "<CLUSTER_POOL><CLUSTER><ID>0</ID><TEMPLATE><ONE_DRS/></TEMPLATE></CLUSTER></CLUSTER_POOL>")
        write(self.work / "onevm.xml", "<VM_POOL><VM><ID>5</ID></VM></VM_POOL>")
        self.local_ssh()

    def test_a_dry_run_lists_every_write_and_makes_none(self):
        self.with_every_chore_due()
        write(self.work / "config", "FEDERATION=SERVER_ID=2,ZONE_ID=100\n")
        self.settings.unlink()
        self.installer()
        before = snapshot(self.work)
        said = self.as_owner("sync", "--dry-run")
        self.assertEqual(snapshot(self.work), before)
        for words in ("restore the settings", "host 2 (xeon-4114): would be updated", "over SSH", "confirmed/2.json", "VM 5: would be updated",
                      "sliceprobe/blocked", "zone 100: would be updated", "sliceprobe/announced"):
            self.assertIn(words, said)

    def test_a_chore_that_hangs_delays_no_guard(self):
        self.with_every_chore_due()
        write(self.work / "path/onevm", f"#!/bin/sh\necho $$ > {self.work}/onevm\nexec sleep 600\n", 0o755)
        self.hand_over()
        first = self.start(self.work / "checkout/build/bin/slicectl", "sync", "--remotes", self.remotes, env=self.live,
                           stdout=subprocess.DEVNULL, **UNPRIVILEGED)
        wait_until((self.work / "onevm").exists)
        self.assertIn("updated to", self.as_owner("sync", "--timeout", "5"))
        wait_until(lambda: self.calls().count("update 2") == 3, 30)  # systemd starts no other run meanwhile.
        first.terminate()
        wait_until(lambda: has_ended((self.work / "onevm").read_text().strip()))

    def test_the_debug_setting_traces_the_timer(self):
        self.with_every_chore_due()
        write(self.settings, "debug = yes\n")
        self.hand_over()
        said = run(self.work / "checkout/build/bin/slicectl", "sync", "--dry-run", "--remotes", self.remotes, env=self.live, **UNPRIVILEGED).stderr
        self.assertIn("debug: host xeon-4114 may open node '0-1', and must be told so", said)
