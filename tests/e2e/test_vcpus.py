"""slicectl vcpus against a scripted QMP socket."""

import contextlib
import json
import socket
import threading

from support.project import SLICECTL, Case, recorded

EVENT = b'{"event": "RTC_CHANGE", "data": {}}\r\n'


class Vm:
    """One vCPU at boot and room for 16. `fault(command)` may return the bytes to send instead; empty ones hang up."""

    def __init__(self, path):
        self.plugged, self.changes = {0: "/machine/unattached/device[0]"}, []
        self.fault, self.consents, self.piece = lambda command: None, True, 1 << 30
        self.kvm, self.major, self.threads = True, 7, [70, 71]
        self.name, self.sockets = "vm", ["compat_monitor0"]
        self.greeting = b'{"QMP": {"capabilities": []}}\r\n'
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen()
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def stop(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                with client, client.makefile("rb") as lines, contextlib.suppress(OSError):
                    client.sendall(self.greeting)
                    for request in map(json.loads, lines):
                        reply = self.fault(request["execute"])
                        if reply is None:
                            reply = EVENT + json.dumps({"return": self.answer(**request)}).encode() + b"\r\n"
                        if not reply:
                            break
                        for start in range(0, len(reply), self.piece):
                            client.sendall(reply[start:start + self.piece])

    def answer(self, execute, arguments=None):
        if execute == "query-hotpluggable-cpus":
            return [{"type": "some-cpu", "vcpus-count": 1, "props": {"core-id": core, "node-id": 3},
                     **({"qom-path": self.plugged[core]} if core in self.plugged else {})} for core in reversed(range(16))]
        if execute == "device_add":
            assert (arguments["driver"], arguments["node-id"]) == ("some-cpu", 3)
            self.plugged[arguments["core-id"]] = f"/machine/peripheral/{arguments['id']}"
            self.changes.append(arguments["core-id"])
        if execute == "device_del" and self.consents:
            core = next(core for core, path in self.plugged.items() if path.endswith(f"/{arguments['id']}"))
            del self.plugged[core]
            self.changes.append(-core)
        return {"query-kvm": {"enabled": self.kvm}, "query-version": {"qemu": {"major": self.major, "minor": 2}},
                "query-chardev": [{"label": each} for each in self.sockets], "query-name": {"name": self.name},
                "query-cpus-fast": [{"thread-id": each} for each in self.threads]}.get(execute, {})


class Vcpus(Case):
    def setUp(self):
        super().setUp()
        self.vm = Vm(self.work / "qmp")
        self.addCleanup(self.vm.stop)
        self.vcpus = [SLICECTL, "vcpus", "--qmp", self.work / "qmp"]

    def fail_third_add(self, reply):
        self.vm.fault = lambda command: reply if command == "device_add" and len(self.vm.plugged) == 3 else None

    def test_it_grows_stays_and_shrinks_last_first(self):
        self.vm.piece = 7
        self.assertIn("would go from 1 to 7", self.output(*self.vcpus, "--quota", "5.5", "--dry-run"))
        self.assertEqual(self.vm.changes, [])
        for quotas in (["5.5"], ["5.5"], ["2.1", "0.1"], []):
            self.output(*self.vcpus, *(f"--quota={quota}" for quota in quotas))
        self.assertEqual(self.vm.changes, [1, 2, 3, 4, 5, 6, -6, -5, -4, -3, -2, -1])

    def test_what_others_added_stays(self):
        self.vm.plugged[1] = "/machine/peripheral/theirs"
        self.output(*self.vcpus, "--quota", "1")
        self.output(*self.vcpus)
        self.assertEqual(self.vm.changes, [2, -2])

    def test_past_a_bound_nothing_changes(self):
        self.refused([*self.vcpus, "--quota", "15.01"], "17 vCPUs", "maximum is 16")
        self.refused([*self.vcpus, "--quota", "12", "--slice", "machine.slice", "--root", recorded("v2-four-slices")], "13 vCPUs", "12 CPUs")
        for quota in ("0", "-1", "five", "1e3", "5,5"):
            self.refused([*self.vcpus, f"--quota={quota}"], f"'{quota}'")
        self.assertEqual(self.vm.changes, [])

    def test_a_fault_midway_says_the_size_reached_and_the_next_call_finishes(self):
        for reply, cause in [(b"", "closed the connection"), (b'{"error": {"desc": "no room"}}\n', "no room"),
                             (b'{"return": \n', "JSON"), (b"x" * (5 << 20), "too large"), (b"[" * 9999 + b"\n", "nested"),
                             (b"7\n", "not a QMP reply"), (EVENT, "no reply to device_add")]:
            self.fail_third_add(reply)
            self.refused([*self.vcpus, "--quota", "4", "--timeout", "2"], cause, "size reached: 3 vCPUs")
        self.fail_third_add(None)
        self.output(*self.vcpus, "--quota", "4")
        self.assertEqual(self.vm.changes, [1, 2, 3, 4])

    def test_no_vcpu_is_removed_where_emulation_would_crash(self):
        self.vm.kvm = False
        self.output(*self.vcpus, "--quota", "1")
        self.refused([*self.vcpus, "--dry-run"], "older than 10.0", "size reached: 2 vCPUs")
        self.vm.major, self.vm.threads = 10, [70, 70]
        self.refused(self.vcpus, "in one thread")
        self.assertEqual(self.vm.changes, [1])
        self.vm.threads = [70, 71]
        self.assertIn("from 2 to 1", self.output(*self.vcpus))

    def test_a_vm_of_libvirt_is_left_to_libvirt(self):
        self.vm.sockets.append("charmonitor")
        for self.vm.name, command in [("one-7", "onevm resize 7 --vcpu 3"), ("one-7; x", "virsh setvcpus --domain 'one-7; x' --count 3 --live")]:
            self.refused([*self.vcpus, "--quota", "1.5"], f"run: {command}\n")
        self.assertEqual(self.vm.changes, [])

    def test_a_guest_that_keeps_its_vcpus(self):
        self.output(*self.vcpus, "--quota", "2")
        self.vm.consents = False
        self.refused([*self.vcpus, "--timeout", "1"], "still pending", "size reached: 3 vCPUs")

    def test_a_socket_that_is_not_plain_qmp(self):
        for self.vm.greeting in (b"QEMU 7.2.0 monitor - type 'help' for more information\r\n(qemu) ", b'{\r\n    "QMP": {\r\n'):
            self.refused(self.vcpus, "not plain QMP")

    def test_a_missing_or_busy_socket(self):
        self.refused([SLICECTL, "vcpus", "--qmp", self.work / "absent"], "absent", "No such file")
        with socket.socket(socket.AF_UNIX) as other:
            other.connect(str(self.work / "qmp"))
            self.refused([*self.vcpus, "--timeout", "0.3"], "busy")
