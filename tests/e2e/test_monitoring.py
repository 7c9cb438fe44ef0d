"""The formats of probe check, the metrics' timers and the alert rules, with promtool and a real node_exporter."""

import json
import re
import socket
import subprocess
import urllib.request

from support.frontend import FrontEndCase, xeon
from support.project import PROBE, PROJECT, SLICE, SLICECTL, documented_commands, recorded, run, tool, wait_until, write
from support.sshd import free_port

FOLDER = PROJECT / "packaging/monitoring"


class Monitoring(FrontEndCase):
    def setUp(self):
        super().setUp()
        self.root = self.unpacked(recorded("v2-four-slices"))
        write(self.root / SLICE[1:] / "memory.events", "max 4\noom_kill 2\n")

    def check(self, *words):
        return run(PROBE, "check", "--root", self.root, *words)

    def test_an_ignored_finding_no_longer_counts_and_the_counter_stays(self):
        series, counter = 'sliceprobe_finding{name="oom-kills",severity="warning"', 'sliceprobe_oom_kills_total{slice="machine.slice"} 2\n'
        for words, status in (([], 1), (["--ignore", "OOM-kills"], 0), (["--config", write(self.work / "conf", "ignore = lost-cpus, oom-kills")], 0)):
            result = self.check("--format", "prometheus", *words)
            self.assertEqual((result.returncode, series in result.stdout, counter in result.stdout), (status, status == 1, True))
        self.refused([PROBE, "check", "--ignore", "oom-kill"], "'oom-kill'", "no such finding")

    def test_the_plugin_conventions(self):
        result = self.check("--format", "nagios")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"^SLICEPROBE WARNING - machine.slice: oom-kills \| errors=0;.* oom_kills=2c;;;0\n$")
        self.assertEqual(self.check("--format", "nagios", "--ignore", "oom-kills").returncode, 0)
        for mistake in (["--slice", "absent.slice"], ["--nonsense"]):
            result = self.check("--format", "nagios", *mistake)
            self.assertEqual((result.returncode, result.stdout[:20]), (3, "SLICEPROBE UNKNOWN -"))

    def test_node_exporter_serves_what_the_timers_write_and_trouble_keeps_the_old_file(self):
        folder, port = self.work / "textfiles", free_port()
        folder.mkdir()
        self.hosts(xeon("pending", 1, name="kvm1"))
        self.output(FOLDER / "write-metrics", folder / "host.prom", "host", PROBE, "--root", self.root)
        self.output(FOLDER / "write-metrics", folder / "fleet.prom", "fleet", SLICECTL, env=self.live)
        written = (folder / "host.prom").read_text()
        self.output(tool("promtool"), "check", "metrics", input=written)
        self.output(FOLDER / "write-metrics", folder / "host.prom", "host", PROBE, "--root", "/absent", status=2)
        self.assertEqual(((folder / "host.prom").read_text(), len(list(folder.iterdir()))), (written, 2))

        # The manual's steps, below a folder and with a systemctl that does nothing.
        write(self.work / "usr/share/sliceprobe/opennebula-node-exporter.conf", (FOLDER / "opennebula-node-exporter.conf").read_text())
        steps = documented_commands("docs/monitoring.md", "Prometheus")[1]
        self.output("sh", "-ec", "systemctl() { :; }\n" + steps.replace(" /", f" {self.work}/"))
        (drop_in,) = self.work.glob("etc/systemd/system/opennebula-node-exporter.service.d/*.conf")
        (timers_folder,) = set(re.findall(r"FOLDER=(\S+)", "".join(path.read_text() for path in PROJECT.glob("packaging/systemd/*.service"))))
        options = drop_in.read_text().splitlines()[-1].replace(timers_folder, str(folder)).split()[1:]
        self.start(tool("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{port}", *options, stderr=subprocess.DEVNULL)

        def listens():
            with socket.socket() as attempt:
                return attempt.connect_ex(("127.0.0.1", port)) == 0
        wait_until(listens)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as answer:
            scraped = answer.read().decode()
        for line in ("node_textfile_scrape_error 0", 'sliceprobe_oom_kills_total{slice="machine.slice"} 2',
                     'sliceprobe_fleet_finding{host="kvm1",name="reservation-pending",severity="warning"} 1'):
            self.assertIn(line + "\n", scraped)

    def test_the_alerts_fire_when_they_should_and_no_longer(self):
        def firing(series, values, expectations, beside='sliceprobe_check_timestamp_seconds{instance="kvm1"}'):
            fresh = [{"series": beside, "values": "0+60x60"}] if beside else []
            return {"interval": "1m", "input_series": [{"series": series, "values": values}, *fresh], "promql_expr_test": [
                {"eval_time": f"{minute}m", "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                 "exp_samples": [{"labels": f'{{alertname="Sliceprobe{name}"}}', "value": 1}] if name else []} for minute, name in expectations.items()]}
        tests = [
            firing("sliceprobe_oom_kills_total", "3x20 4x40", {19: None, 22: "VmKilled", 50: None}),
            firing('sliceprobe_finding{name="oom-kills",severity="warning"}', "1x30", {20: None}),
            firing('sliceprobe_finding{name="no-headroom",severity="note"}', "1x30", {20: None}),
            firing('sliceprobe_finding{name="split-core",severity="warning"}', "1x30", {5: None, 20: "Finding"}),
            firing('sliceprobe_fleet_finding{name="host-closed",severity="error"}', "1x30", {1: None, 5: "FleetError"}),
            firing('sliceprobe_fleet_finding{name="report-stale",severity="warning"}', "1x30", {5: None, 20: "FleetWarning"}),
            firing("sliceprobe_check_timestamp_seconds", "0+60x20 1200x30", {20: None, 35: "MetricsStale"}),
            firing("sliceprobe_fleet_timestamp_seconds", "0x30", {5: None, 15: "MetricsStale"}),
            firing('up{job="node_exporter",one_host_id="1",instance="kvm1"}', "1x30", {20: None}),
            firing('up{job="node_exporter",one_host_id="2",instance="kvm2"}', "1x30", {10: None, 20: "MetricsAbsent"}),
            firing('up{job="another"}', "1x30", {20: "MetricsAbsent"}, beside=None),
        ]
        self.output(tool("promtool"), "test", "rules", write(self.work / "test.yml", json.dumps({"rule_files": [str(FOLDER / "alerts.yml")], "tests": tests})))

    def test_alerts_fire_on_metrics_that_the_probe_wrote(self):
        def series():
            lines = [line.rsplit(" ", 1) for line in self.check("--format", "prometheus").stdout.splitlines() if not line.startswith("#")]
            return {name: value for name, value in lines if "timestamp" not in name}

        def alerts_after(change):
            before = series()
            change()
            after = series()
            inputs = [{"series": name, "values": " ".join([before.get(name, "_")] * 5 + [value] * 3)} for name, value in after.items()]
            return {"interval": "1m", "input_series": inputs}

        def holds(name, size):
            write(self.root / f"sys/fs/cgroup/{name}/memory.current", f"{size}\n")
            write(self.root / f"sys/fs/cgroup/{name}/memory.stat", f"anon {size}\n")

        def refuse():
            run(PROBE, "admit", "--root", self.root, "--hook", write(self.root / "run/sliceprobe-refusals.json", ""),
                input="<domain><name>one-9</name><memory unit='GiB'>400</memory></domain>")

        write(self.root / "sys/fs/cgroup/system.slice/memory.max", f"{100 << 20}\n")
        write(self.root / "sys/fs/cgroup/system.slice/memory.events", "max 0\noom_kill 0\n")
        holds("system.slice", 90 << 20)
        tests = []
        for name, change in (("ServiceKilled", lambda: write(self.root / "sys/fs/cgroup/system.slice/memory.events", "max 9\noom_kill 1\n")),
                             ("VmRefused", refuse), ("NearLimit", lambda: holds("system.slice", 91 << 20))):
            tests.append({**alerts_after(change), "promql_expr_test": [
                {"eval_time": f"{minute}m", "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "exp_samples": samples}
                for minute, samples in ((4, []), (7, [{"labels": f'{{alertname="Sliceprobe{name}"}}', "value": 1}]))]})
        self.output(tool("promtool"), "test", "rules", write(self.work / "test.yml", json.dumps({"rule_files": [str(FOLDER / "alerts.yml")], "tests": tests})))
        self.assertEqual(series()['sliceprobe_slice_held_bytes{slice="system.slice"}'], str(91 << 20))
        self.assertRegex(" ".join(self.check().stdout.split()), r"oom-kills-elsewhere .* choice: Raise the MemoryMax of system.slice")
        self.assertRegex(self.output(PROBE, "explain", "--root", self.root), r"system.slice +91 MiB of 100 MiB +\[#########\.\]")
