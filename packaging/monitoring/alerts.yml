# Alert rules for Prometheus, on the metrics of sliceprobe-metrics.timer and sliceprobe-fleet-metrics.timer.
groups:
  - name: sliceprobe
    rules:
      - alert: SliceprobeVmKilled
        expr: increase(sliceprobe_oom_kills_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "The kernel killed a process in {{ $labels.slice }} on {{ $labels.instance }} for lack of memory."

      - alert: SliceprobeServiceKilled
        expr: increase(sliceprobe_slice_oom_kills_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "The kernel killed a process in {{ $labels.slice }} on {{ $labels.instance }} for lack of memory. Run 'probe check' there."

      - alert: SliceprobeVmRefused
        expr: increase(sliceprobe_hook_refusals_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The hook refused a VM on {{ $labels.instance }}. Run 'slicectl status'."

      # It must come before the kill, so it does not wait.
      - alert: SliceprobeNearLimit
        expr: sliceprobe_finding{name=~"(slice-)?near-limit"} == 1 or sliceprobe_fleet_finding{name="near-limit"} == 1
        labels:
          severity: warning
        annotations:
          summary: "Memory is running out on {{ or $labels.host $labels.instance }}. Run 'probe check' there."

      # The two findings about kills last long after the kill, so they raise no alert of their own.
      - alert: SliceprobeFinding
        expr: sliceprobe_finding{severity!="note", name!~"oom-kills.*"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }}. Run 'probe check' there."

      - alert: SliceprobeFleetError
        expr: sliceprobe_fleet_finding{severity="error"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.name }} on {{ or $labels.host $labels.instance }}. Run 'slicectl status'."

      - alert: SliceprobeFleetWarning
        expr: sliceprobe_fleet_finding{severity="warning"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ or $labels.host $labels.instance }}. Run 'slicectl status'."

      - alert: SliceprobeMetricsStale
        expr: time() - sliceprobe_check_timestamp_seconds > 600 or time() - sliceprobe_fleet_timestamp_seconds > 600
        labels:
          severity: warning
        annotations:
          summary: "The metrics on {{ $labels.instance }} are over ten minutes old. Its timer has stopped, or fails."

      # OpenNebula's own Prometheus gives each hypervisor the label one_host_id.
      - alert: SliceprobeMetricsAbsent
        expr: >
          up{job="node_exporter", one_host_id!=""} == 1 unless on (instance) sliceprobe_check_timestamp_seconds
          or absent(sliceprobe_check_timestamp_seconds or sliceprobe_fleet_timestamp_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "No metrics of ours come from {{ or $labels.instance \"any host\" }}. Look at the timer, and at node_exporter's textfile folder."
