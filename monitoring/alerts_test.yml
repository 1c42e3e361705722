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
