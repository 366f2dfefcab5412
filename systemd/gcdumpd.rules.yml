# Prometheus alert rules. List this file under rule_files.
groups:
  - name: gcdumpd
    rules:
      - alert: DotnetManagedLeak
        expr: >
          gcdumpd_leak_bytes_per_second * 3600 > 1024 * 1024
          and ignoring (holder) time() - gcdumpd_snapshot_timestamp_seconds < 86400
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.holder }} in {{ $labels.app }} grows by {{ $value | humanize1024 }}B an hour"
          description: "Run gcdump-cli leaks on {{ $labels.instance }}."

      - alert: DotnetNativeGrowth
        expr: >
          gcdumpd_leak_verdict{verdict="native"}
          and ignoring (verdict) time() - gcdumpd_snapshot_timestamp_seconds < 86400
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The memory of {{ $labels.app }} grows outside the managed heap"

      - alert: DotnetLeakNearsLimit
        expr: >
          (gcdumpd_snapshot_timestamp_seconds + gcdumpd_leak_time_to_limit_seconds - time()) < 4 * 3600 > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.app }} reaches its memory limit in about {{ $value | humanizeDuration }}"

      - alert: GcdumpdRuleFailing
        expr: gcdumpd_rule_failing_processes > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The rule {{ $labels.rule }} gets no snapshots; gcdump-cli status says why"

      - alert: GcdumpdCollectionsFailing
        expr: increase(gcdumpd_collections_total{outcome!="stored"}[6h]) > 2
        labels:
          severity: warning
        annotations:
          summary: "Collections on {{ $labels.instance }} end as {{ $labels.outcome }}; gcdump-cli status says why"

      - alert: GcdumpdPausesOften
        expr: rate(gcdumpd_pause_seconds_total[1h]) > 0.02
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Snapshots keep some process paused for {{ $value | humanizePercentage }} of the time"

      - alert: GcdumpdStoreFull
        expr: gcdumpd_store_bytes > gcdumpd_store_limit_bytes
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The store cannot be pruned to its limit; unpin or remove snapshots"

      - alert: GcdumpdConfigRejected
        expr: gcdumpd_config_valid == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "gcdumpd runs on its old configuration; see gcdumpd --check-config"
