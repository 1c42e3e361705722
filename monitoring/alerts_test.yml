# Run with: promtool test rules monitoring/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="swept", dry_run="false", cause="selector"}
        values: _x20 5000x40
      - series: filterd_hook_selected_messages_total{topic="t", subscription="swept", dry_run="false"}
        values: _x20 0x40
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="swept-with-matches", dry_run="false", cause="selector"}
        values: _x20 5000x40
      - series: filterd_hook_selected_messages_total{topic="t", subscription="swept-with-matches", dry_run="false"}
        values: _x20 3x40
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="steady", dry_run="false", cause="selector"}
        values: 0+50x60
      - series: filterd_hook_selected_messages_total{topic="t", subscription="steady", dry_run="false"}
        values: 7x60
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="healthy", dry_run="false", cause="selector"}
        values: 0+50x60
      - series: filterd_hook_selected_messages_total{topic="t", subscription="healthy", dry_run="false"}
        values: 0+1x60
    alert_rule_test:
      - eval_time: 27m
        alertname: FilterdDropsEverything
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, subscription: swept}
            exp_annotations: {summary: swept on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: steady}
            exp_annotations: {summary: steady on t drops every message. Its selector may be wrong.}
      - eval_time: 40m
        alertname: FilterdDropsEverything
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, subscription: steady}
            exp_annotations: {summary: steady on t drops every message. Its selector may be wrong.}

  # Whatever changes does so after minute 120.
  - interval: 1m
    input_series:
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="broken", dry_run="false", cause="selector"}
        values: 0+990x120 119800+1000x179
      - series: filterd_hook_selected_messages_total{topic="t", subscription="broken", dry_run="false"}
        values: 0+10x120 1200x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="renamed", dry_run="false", cause="selector"}
        values: 0+500x120 60000x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="renamed", dry_run="false", cause="absent"}
        values: 0x120 1000+1000x179
      - series: filterd_hook_selected_messages_total{topic="t", subscription="renamed", dry_run="false"}
        values: 0+500x120 60000x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="mended", dry_run="false", cause="selector"}
        values: 0+500x120 61000+1000x9 70500+500x169
      - series: filterd_hook_selected_messages_total{topic="t", subscription="mended", dry_run="false"}
        values: 0+500x120 60000x9 60500+500x169
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="slow", dry_run="false", cause="selector"}
        values: 0+99x120 11980+100x179
      - series: filterd_hook_selected_messages_total{topic="t", subscription="slow", dry_run="false"}
        values: 0+1x120 120x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="typo", dry_run="false", cause="absent"}
        values: _x121 50+50x179
      - series: filterd_hook_selected_messages_total{topic="t", subscription="typo", dry_run="false"}
        values: _x121 0x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="rare", dry_run="false", cause="selector"}
        values: 0+10000x300
      - series: filterd_hook_selected_messages_total{topic="t", subscription="rare", dry_run="false"}
        values: 1x39 2x39 3x39 4x39 5x39 6x39 7x39 8x20
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="rare-and-moved", dry_run="false", cause="selector"}
        values: 0+10000x120 stale
      - series: filterd_hook_selected_messages_total{topic="t", subscription="rare-and-moved", dry_run="false"}
        values: 1x59 2x60 stale
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="rare-and-moved", dry_run="false", cause="selector", instance="second"}
        values: _x121 0+10000x179
      - series: filterd_hook_selected_messages_total{topic="t", subscription="rare-and-moved", dry_run="false", instance="second"}
        values: _x121 0x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="idle", dry_run="false", cause="selector"}
        values: 0+500x120 60000x179
      - series: filterd_hook_selected_messages_total{topic="t", subscription="idle", dry_run="false"}
        values: 0+500x120 60000x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="sparse", dry_run="false", cause="absent"}
        values: 0+990x300
      - series: filterd_hook_selected_messages_total{topic="t", subscription="sparse", dry_run="false"}
        values: 0+10x300
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="partly-renamed", dry_run="false", cause="selector"}
        values: 0+500x120 60300+300x179
      - series: filterd_hook_dropped_messages_total{topic="t", subscription="partly-renamed", dry_run="false", cause="absent"}
        values: 0x120 400+400x179
      - series: filterd_hook_selected_messages_total{topic="t", subscription="partly-renamed", dry_run="false"}
        values: 0+500x120 60300+300x179
    alert_rule_test:
      - eval_time: 120m
        alertname: FilterdDropsEverything
        exp_alerts: []
      - eval_time: 120m
        alertname: FilterdAbsentNamesJump
        exp_alerts: []
      - eval_time: 125m
        alertname: FilterdDropsEverything
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, subscription: broken}
            exp_annotations: {summary: broken on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: renamed}
            exp_annotations: {summary: renamed on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: mended}
            exp_annotations: {summary: mended on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: typo}
            exp_annotations: {summary: typo on t drops every message. Its selector may be wrong.}
      - eval_time: 125m
        alertname: FilterdAbsentNamesJump
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, subscription: renamed}
            exp_annotations: {summary: renamed on t drops many more messages that lack a name. A producer may have changed.}
          - exp_labels: {severity: warning, topic: t, subscription: partly-renamed}
            exp_annotations: {summary: partly-renamed on t drops many more messages that lack a name. A producer may have changed.}
      - eval_time: 140m
        alertname: FilterdDropsEverything
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, subscription: broken}
            exp_annotations: {summary: broken on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: renamed}
            exp_annotations: {summary: renamed on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: typo}
            exp_annotations: {summary: typo on t drops every message. Its selector may be wrong.}
      - eval_time: 300m
        alertname: FilterdDropsEverything
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, subscription: broken}
            exp_annotations: {summary: broken on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: renamed}
            exp_annotations: {summary: renamed on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: typo}
            exp_annotations: {summary: typo on t drops every message. Its selector may be wrong.}
          - exp_labels: {severity: warning, topic: t, subscription: slow}
            exp_annotations: {summary: slow on t drops every message. Its selector may be wrong.}

  # Partition 1 moves to another broker at minute 3, and is not loaded from minute 6.
  - interval: 1m
    input_series:
      - series: filterd_hook_matching_backlog_messages{topic="persistent://public/default/orders-partition-0", subscription="billing", instance="a"}
        values: 0 0 5 5 0x10
      - series: filterd_hook_matching_backlog_messages{topic="persistent://public/default/orders-partition-1", subscription="billing", instance="a"}
        values: 0 0 40 stale
      - series: filterd_hook_matching_backlog_messages{topic="persistent://public/default/orders-partition-1", subscription="billing", instance="b"}
        values: _ _ _ 0 0 0 stale
      - series: filterd_hook_matching_backlog_messages{topic="persistent://public/default/returns", subscription="billing", instance="a"}
        values: 7 7 stale
      - series: filterd_hook_parked_holes_ratio{topic="t", subscription="filling"}
        values: 0.5+0.1x10
      - series: filterd_hook_parked_holes_ratio{topic="t", subscription="few"}
        values: 0.7x10
    promql_expr_test:
      - expr: &keda filterd:matching_backlog{topic="persistent://public/default/orders", subscription="billing"}
        eval_time: 1m
        exp_samples: [{labels: *keda, value: 0}]
      - {expr: *keda, eval_time: 2m, exp_samples: [{labels: *keda, value: 45}]}
      - {expr: *keda, eval_time: 4m, exp_samples: [{labels: *keda, value: 0}]}
      - {expr: *keda, eval_time: 10m, exp_samples: [{labels: *keda, value: 0}]}
      - expr: &unloaded filterd:matching_backlog{topic="persistent://public/default/returns", subscription="billing"}
        eval_time: 10m
        exp_samples: [{labels: *unloaded, value: 7}]
    alert_rule_test:
      - eval_time: 7m
        alertname: FilterdParkedNearHoleLimit
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, subscription: filling}
            exp_annotations: {summary: filling on t has nearly as many parked messages apart as Pulsar can keep track of.}
