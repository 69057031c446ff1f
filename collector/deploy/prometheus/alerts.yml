# Alerts on a collector's /metrics/fleet. Change the thresholds to suit your fleet.
#
# Collectors on one database give the same figures, so each query first takes one collector's, with
# `max without (instance, pod)`. The windows hold three reports at the default interval of 10 minutes.
groups:
  - name: hushbeat-fleet
    rules:
      # `increase()` misses what a series begins with, which for a bad release may be all of its
      # failures. So a series that is younger than the window counts whole.
      - record: product_version:hushbeat_fleet_starts:increase30m
        expr: |
          sum by (product, version) (max without (instance, pod) (
            (hushbeat_fleet_starts_total and time() - hushbeat_fleet_counting_since_seconds < 1800)
              or increase(hushbeat_fleet_starts_total[30m])))
      - record: product_version:hushbeat_fleet_failed_starts:increase30m
        expr: |
          sum by (product, version) (max without (instance, pod) (
            (hushbeat_fleet_failed_starts_total and time() - hushbeat_fleet_counting_since_seconds < 1800)
              or increase(hushbeat_fleet_failed_starts_total[30m])))
      - record: product_version:hushbeat_fleet_failures_in_service:increase30m
        expr: |
          sum by (product, version) (max without (instance, pod) (
            (hushbeat_fleet_endings_total{outcome="failed"} and ignoring (outcome) time() - hushbeat_fleet_counting_since_seconds < 1800)
              or increase(hushbeat_fleet_endings_total{outcome="failed"}[30m])))

      - alert: HushbeatFleetUnseen
        expr: absent(hushbeat_fleet_live_sessions)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No collector shows any sessions, so the other alerts on the fleet cannot fire.

      # A rollout of engines that send no exit leaves half of the live sessions reporting.
      - alert: HushbeatSessionsStoppedReporting
        expr: |
          sum by (product, source) (max without (instance, pod) (hushbeat_fleet_reporting_sessions))
            < 0.25 * (sum by (product, source) (max without (instance, pod) (hushbeat_fleet_live_sessions)) >= 5)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Most live sessions of {{ $labels.product }} have missed a report.

      - alert: HushbeatStartsFailing
        expr: |
          (product_version:hushbeat_fleet_failed_starts:increase30m >= 3)
            / product_version:hushbeat_fleet_starts:increase30m
            > 0.2
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Over a fifth of the starts of {{ $labels.product }} {{ $labels.version }} fail.

      - alert: HushbeatSessionsFailing
        expr: |
          (product_version:hushbeat_fleet_failures_in_service:increase30m >= 3)
            > 0.05 * sum by (product, version) (max without (instance, pod) (hushbeat_fleet_live_sessions))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Over 5% of the sessions of {{ $labels.product }} {{ $labels.version }} failed in service in 30 minutes.

      # Errors of the kind `client` are the callers' own. With no request queued, the ratio is infinite.
      - alert: HushbeatErrorsHigh
        expr: |
          (sum by (product, version) (max without (instance, pod) (increase(hushbeat_fleet_errors_total{kind!="client"}[30m]))) >= 10)
            / sum by (product, version) (max without (instance, pod) (increase(hushbeat_fleet_requests_total[30m])))
            > 0.05
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.product }} {{ $labels.version }} has over 5 errors for each 100 requests."

      - alert: HushbeatFirstTokenSlow
        expr: |
          histogram_quantile(0.95, sum by (product, version, le) (max without (instance, pod) (rate(hushbeat_fleet_latency_seconds_bucket{phase="firstToken"}[30m])))) > 5
            and sum by (product, version) (max without (instance, pod) (increase(hushbeat_fleet_latency_seconds_count{phase="firstToken"}[30m]))) >= 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The p95 time to the first token of {{ $labels.product }} {{ $labels.version }} is over 5 s.

      - alert: HushbeatFindingOpen
        expr: max without (instance, pod) (hushbeat_fleet_open_findings) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: The collector has a finding of the kind {{ $labels.kind }}. Its Overview has the evidence.

      - alert: HushbeatVersionsFolded
        expr: sum by (product) (max without (instance, pod) (hushbeat_fleet_live_sessions{version="(rest)"})) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: Some live sessions of {{ $labels.product }} have no series of their own, and count as version (rest).
