"""Three front-ends, each with its timer, while the leader dies. The tests run in order, on one zone."""

import time

from opennebula.case import NODE_0, NODE_1, RealCase
from opennebula.zone import Zone
from support.oned import ids
from support.project import figure, wait_until

# From docs/dev/oned.md, counted from the moment that the new leader serves.
WINDOW = 30


class Failover(RealCase):
    kind = Zone

    def setUp(self):
        self.addCleanup(self.cloud.revive)

    def differences(self):
        return [each["evidence"] for each in self.status() if each["name"] == "front-ends-differ"]

    def assert_timers_rest(self):
        before = self.cloud.updates()
        time.sleep(25)
        self.assertEqual(self.cloud.updates(), before)

    def test_1_status_tells_when_the_front_ends_differ(self):
        first, second, third = self.cloud.servers
        for server in (first, third):
            server.install()
            server.slicectl("sync")
        self.assertEqual(self.differences(), ["no timer of ours has been heard from front-end fe1"])
        second.install()
        for text, said in (("\r\n# only a comment\r\n", []),
                           ("headroom = 4G\n", ["the settings or the canary differ between front-end fe0, fe2 and front-end fe1"])):
            second.add_settings(text)
            second.slicectl("sync")
            self.assertEqual(self.differences(), said)
        second.install("--uninstall")
        self.assertEqual(self.differences(), ["no timer of ours has been heard from front-end fe1"])
        second.install("--settings", first.settings)
        for server in self.cloud.servers:
            server.start_timer()
        wait_until(lambda: not self.differences())

    def test_2_an_encrypted_early_report_arrives(self):
        (host,) = self.pinned_hosts(early="0-39")
        figure(f"oned heard of a shrink after {self.change_slice(host, '0-28,30-39'):.0f} s")
        self.assertEqual(self.settle(host).reserved(), {29})

    def test_3_the_leader_dies_while_a_slice_shrinks(self):
        # One report is lost with the leader. The other has arrived, and may or may not have been acted on.
        unheard, heard = self.pinned_hosts(unheard="0-39", heard="0-39")
        self.change_slice(heard, "1-2,21-22")
        unheard.set_cpuset("cpus", "1-2,21-22")
        self.cloud.kill_leader()
        forbidden = ids("0-39") - ids("1-2,21-22")
        took = self.wait(unheard, lambda: all(not any(host.totals().values()) or host.reserved() == forbidden for host in (unheard, heard)))
        figure(f"no pin on a lost CPU from {took:.0f} s after the new leader served")
        self.assertLess(took, WINDOW)
        for host in (unheard, heard):
            self.assertEqual({cpu for cpu, _ in self.settle(host).fill("THREAD", 128)}, ids("1-2,21-22"))
        self.assert_timers_rest()

    def test_4_the_leader_dies_while_a_slice_grows(self):
        (host,) = self.pinned_hosts(growing=NODE_0)
        self.change_slice(host, "0-39")
        self.cloud.kill_leader()

        def has_grown():
            self.assertFalse(host.aborts_oned())
            return host.totals()[1] > 0
        self.tempt_abort(host, 1)
        figure(f"the node offers memory {self.wait(host, has_grown) + 5:.0f} s after the new leader served")
        self.assertFalse(self.settle(host).reserved() & ids(NODE_1))
        self.cloud.revive()
        self.assert_timers_rest()
        self.assertEqual(self.differences(), [])
