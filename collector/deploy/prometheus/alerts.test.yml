# promtool test rules alerts.test.yml
# Each alert fires for the version 2 or the product `bad`, and for none of its near misses.
rule_files:
  - alerts.yml

tests:
  - name: the collector goes away
    interval: 1m
    input_series:
      - series: hushbeat_fleet_live_sessions{product="vllm"}
        values: 0x20 stale
    alert_rule_test:
      - { alertname: HushbeatFleetUnseen, eval_time: 20m }
      - alertname: HushbeatFleetUnseen
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No collector shows any sessions, so the other alerts on the fleet cannot fire.

  - name: an outage, a rollout and a few sessions
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_live_sessions{product="bad"}', values: 300x10 }
      - { series: 'hushbeat_fleet_reporting_sessions{product="bad"}', values: 20x10 }
      - { series: 'hushbeat_fleet_live_sessions{product="rollout",version="1"}', values: 300x10 }
      - { series: 'hushbeat_fleet_reporting_sessions{product="rollout",version="1"}', values: 0x10 }
      - { series: 'hushbeat_fleet_live_sessions{product="rollout",version="2"}', values: 300x10 }
      - { series: 'hushbeat_fleet_reporting_sessions{product="rollout",version="2"}', values: 300x10 }
      - { series: 'hushbeat_fleet_live_sessions{product="few",instance="a"}', values: 4x10 }
      - { series: 'hushbeat_fleet_live_sessions{product="few",instance="b"}', values: 4x10 }
      - { series: 'hushbeat_fleet_reporting_sessions{product="few"}', values: 0x10 }
    alert_rule_test:
      - alertname: HushbeatSessionsStoppedReporting
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, product: bad }
            exp_annotations:
              summary: Most live sessions of bad have missed a report.

  - name: failed starts that are many, a small share, and one seen by three collectors
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_starts_total{product="vllm",version="2"}', values: 0+2x40 }
      - { series: 'hushbeat_fleet_failed_starts_total{product="vllm",version="2"}', values: 0+1x40 }
      - { series: 'hushbeat_fleet_starts_total{product="vllm",version="1"}', values: 0+10x40 }
      - { series: 'hushbeat_fleet_failed_starts_total{product="vllm",version="1"}', values: 0+1x40 }
      - { series: 'hushbeat_fleet_starts_total{product="once"}', values: 0x20 1x19 }
      - { series: 'hushbeat_fleet_failed_starts_total{product="once",instance="a"}', values: 0x20 1x19 }
      - { series: 'hushbeat_fleet_failed_starts_total{product="once",instance="b"}', values: 0x20 1x19 }
      - { series: 'hushbeat_fleet_failed_starts_total{product="once",instance="c"}', values: 0x20 1x19 }
    alert_rule_test:
      - alertname: HushbeatStartsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, product: vllm, version: "2" }
            exp_annotations:
              summary: Over a fifth of the starts of vllm 2 fail.

  - name: a release that has failed before its first scrape, and an old one that is newly scraped
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_starts_total{product="vllm",version="2"}', values: _x30 300x10 }
      - { series: 'hushbeat_fleet_failed_starts_total{product="vllm",version="2"}', values: _x30 300x10 }
      - { series: 'hushbeat_fleet_counting_since_seconds{product="vllm",version="2"}', values: _x30 1790x10 }
      - { series: 'hushbeat_fleet_starts_total{product="vllm",version="1"}', values: _x30 300x10 }
      - { series: 'hushbeat_fleet_failed_starts_total{product="vllm",version="1"}', values: _x30 300x10 }
      - { series: 'hushbeat_fleet_counting_since_seconds{product="vllm",version="1"}', values: _x30 0x10 }
    alert_rule_test:
      - alertname: HushbeatStartsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, product: vllm, version: "2" }
            exp_annotations:
              summary: Over a fifth of the starts of vllm 2 fail.

  - name: failures in a small fleet and in a large one, and a scale-down
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_live_sessions{product="vllm",version="2"}', values: 100x40 }
      - { series: 'hushbeat_fleet_endings_total{product="vllm",version="2",outcome="failed"}', values: 0+1x40 }
      - { series: 'hushbeat_fleet_live_sessions{product="vllm",version="1"}', values: 1000x40 }
      - { series: 'hushbeat_fleet_endings_total{product="vllm",version="1",outcome="failed"}', values: 0+1x40 }
      - { series: 'hushbeat_fleet_endings_total{product="vllm",version="1",outcome="signal"}', values: 0+20x40 }
    alert_rule_test:
      - alertname: HushbeatSessionsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, product: vllm, version: "2" }
            exp_annotations:
              summary: Over 5% of the sessions of vllm 2 failed in service in 30 minutes.

  - name: timeouts, and the callers' own errors
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_requests_total{product="vllm",version="2"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_errors_total{product="vllm",version="2",kind="timeout"}', values: 0+6x40 }
      - { series: 'hushbeat_fleet_requests_total{product="vllm",version="1"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_errors_total{product="vllm",version="1",kind="timeout"}', values: 0+4x40 }
      - { series: 'hushbeat_fleet_errors_total{product="vllm",version="1",kind="client"}', values: 0+50x40 }
    alert_rule_test:
      - alertname: HushbeatErrorsHigh
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, product: vllm, version: "2" }
            exp_annotations:
              summary: vllm 2 has over 5 errors for each 100 requests.

  - name: a tenth of first tokens are slow, a hundredth are, and all of very few
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="vllm",version="2",phase="firstToken",le="5"}', values: 0+90x40 }
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="vllm",version="2",phase="firstToken",le="10"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="vllm",version="2",phase="firstToken",le="+Inf"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_latency_seconds_count{product="vllm",version="2",phase="firstToken"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="vllm",version="1",phase="firstToken",le="5"}', values: 0+99x40 }
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="vllm",version="1",phase="firstToken",le="10"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="vllm",version="1",phase="firstToken",le="+Inf"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_latency_seconds_count{product="vllm",version="1",phase="firstToken"}', values: 0+100x40 }
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="few",phase="firstToken",le="10"}', values: 0x40 }
      - { series: 'hushbeat_fleet_latency_seconds_bucket{product="few",phase="firstToken",le="+Inf"}', values: 0+1x40 }
      - { series: 'hushbeat_fleet_latency_seconds_count{product="few",phase="firstToken"}', values: 0+1x40 }
    alert_rule_test:
      - alertname: HushbeatFirstTokenSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, product: vllm, version: "2" }
            exp_annotations:
              summary: The p95 time to the first token of vllm 2 is over 5 s.

  - name: one finding, seen by two collectors
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_open_findings{kind="errors",instance="a"}', values: 0x20 }
      - { series: 'hushbeat_fleet_open_findings{kind="errors",product="bad",instance="a"}', values: 1x20 }
      - { series: 'hushbeat_fleet_open_findings{kind="errors",product="bad",instance="b"}', values: 1x20 }
    alert_rule_test:
      - alertname: HushbeatFindingOpen
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: info, kind: errors, product: bad }
            exp_annotations:
              summary: The collector has a finding of the kind errors. Its Overview has the evidence.

  - name: a tail with live sessions, and one without
    interval: 1m
    input_series:
      - { series: 'hushbeat_fleet_live_sessions{product="bad",version="(rest)"}', values: 7x70 }
      - { series: 'hushbeat_fleet_live_sessions{product="vllm",version="(rest)"}', values: 0x70 }
      - { series: 'hushbeat_fleet_live_sessions{product="vllm",version="1"}', values: 7x70 }
    alert_rule_test:
      - alertname: HushbeatVersionsFolded
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: info, product: bad }
            exp_annotations:
              summary: Some live sessions of bad have no series of their own, and count as version (rest).
