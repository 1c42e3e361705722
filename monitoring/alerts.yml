# Prometheus alert rules for filterd. docs/operations.md says what to do when one fires.
groups:
  - name: filterd
    rules:
      - alert: FilterdDaemonDown
        expr: filterd_hook_daemon_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The broker {{ $labels.instance }} has no daemon that answers.

      - alert: FilterdUpkeepStalled
        expr: time() - filterd_hook_last_tick_timestamp_seconds > 120
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The plugin's task {{ $labels.task }} on {{ $labels.instance }} has stopped.

      - alert: FilterdSubscriptionHeld
        expr: filterd_hook_held_subscriptions > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Delivery is paused for {{ $labels.subscription }} on {{ $labels.topic }}.

      - alert: FilterdParkedNearHoleLimit
        expr: filterd_hook_parked_holes_ratio >= 0.8
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.subscription }} on {{ $labels.topic }} has nearly as many parked messages apart as Pulsar can keep track of."

      # A partition that no broker has loaded keeps its last count, since nothing is written to it or taken from it.
      - record: filterd:matching_backlog:partition
        expr: max by (topic, subscription) (filterd_hook_matching_backlog_messages)
      - record: filterd:matching_backlog
        expr: |
          sum by (topic, subscription) (
            label_replace(
              label_replace(last_over_time(filterd:matching_backlog:partition[1h]), "partition", "$1", "topic", "(.*)"),
              "topic", "$1", "topic", "(.*)-partition-[0-9]+"
            )
          )

      # A new series counts in full, since increase() misses a backlog that was swept before the first scrape.
      - record: filterd:missed:3m
        expr: |
          sum by (topic, subscription, cause) (
            (filterd_hook_dropped_messages_total{dry_run="false", cause=~"selector|absent"}
              unless filterd_hook_dropped_messages_total{dry_run="false", cause=~"selector|absent"} offset 3m)
            or increase(filterd_hook_dropped_messages_total{dry_run="false", cause=~"selector|absent"}[3m])
          )
      - record: filterd:selected:3m
        expr: |
          sum by (topic, subscription) (
            (filterd_hook_selected_messages_total{dry_run="false"}
              unless filterd_hook_selected_messages_total{dry_run="false"} offset 3m)
            or increase(filterd_hook_selected_messages_total{dry_run="false"}[3m])
          )
      - record: filterd:missed:6h
        expr: |
          sum by (topic, subscription, cause) (
            (filterd_hook_dropped_messages_total{dry_run="false", cause=~"selector|absent"}
              unless filterd_hook_dropped_messages_total{dry_run="false", cause=~"selector|absent"} offset 6h)
            or increase(filterd_hook_dropped_messages_total{dry_run="false", cause=~"selector|absent"}[6h])
          )
      - record: filterd:selected:6h
        expr: |
          sum by (topic, subscription) (
            (filterd_hook_selected_messages_total{dry_run="false"}
              unless filterd_hook_selected_messages_total{dry_run="false"} offset 6h)
            or increase(filterd_hook_selected_messages_total{dry_run="false"}[6h])
          )
      - record: filterd:selected_share:6h
        expr: filterd:selected:6h / (filterd:selected:6h + sum by (topic, subscription) (filterd:missed:6h) > 0)
      - record: filterd:absent_share:6h
        expr: |
          sum by (topic, subscription) (filterd:missed:6h{cause="absent"})
          / (filterd:selected:6h + sum by (topic, subscription) (filterd:missed:6h) > 0)

      - alert: FilterdDropsEverything
        expr: |
          (
            # Its earlier share would have given over 10 matches in 3 minutes,
            sum by (topic, subscription) (filterd:missed:3m) * (filterd:selected_share:6h offset 3m) > 10
            or
            # or in an hour with none,
            sum by (topic, subscription) (increase(filterd_hook_dropped_messages_total{dry_run="false", cause=~"selector|absent"}[1h]))
              * (filterd:selected_share:6h offset 1h) > 10
              unless sum by (topic, subscription) (increase(filterd_hook_selected_messages_total{dry_run="false"}[1h])) > 0
            or
            # or it is not known ever to have had one,
            sum by (topic, subscription) (filterd:missed:6h) > 100
              unless filterd:selected:6h + sum by (topic, subscription) (filterd_hook_selected_messages_total{dry_run="false"}) > 0
            or
            # or it fires already, since its share sinks as it goes on.
            sum by (topic, subscription) (ALERTS{alertname="FilterdDropsEverything", alertstate="firing"})
          )
          and sum by (topic, subscription) (max_over_time(filterd:missed:3m[12m])) > 0
          unless filterd:selected:3m > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.subscription }} on {{ $labels.topic }} drops every message. Its selector may be wrong."

      - alert: FilterdAbsentNamesJump
        expr: |
          sum by (topic, subscription) (filterd:missed:3m{cause="absent"} > 50)
            / (filterd:selected:3m + sum by (topic, subscription) (filterd:missed:3m))
            - (filterd:absent_share:6h offset 3m) > 0.2
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.subscription }} on {{ $labels.topic }} drops many more messages that lack a name. A producer may have changed."

      - alert: FilterdUndecidedEntries
        expr: increase(filterd_hook_undecided_total{reason!="plugin_fault"}[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The broker {{ $labels.instance }} keeps getting no verdict, for the reason {{ $labels.reason }}.

      - alert: FilterdSlowAnswers
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(filterd_hook_request_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The daemon of the broker {{ $labels.instance }} is slow to answer.

      - alert: FilterdInternalFault
        expr: |
          increase(filterd_hook_undecided_total{reason="plugin_fault"}[15m]) > 0
          or
          increase(filterd_daemon_failures_total{reason="panic"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: filterd has met a bug of its own on {{ $labels.instance }}.

      - alert: FilterdDaemonAtALimit
        expr: increase(filterd_daemon_failures_total{reason=~"rule_limit|schema_limit|session_limit|call_limit|connection_limit"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The daemon {{ $labels.instance }} refuses work, for the reason {{ $labels.reason }}.

      - alert: FilterdModelNotInUse
        expr: filterd_daemon_models{state=~"unusable|stale"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A model's file on {{ $labels.instance }} is {{ $labels.state }}; the daemon's log says why.

      - alert: FilterdLabelsOverflow
        expr: sum by (instance) (increase(filterd_hook_verdicts_total{subscription="__overflow__"}[1h])) > 0
        labels:
          severity: info
        annotations:
          summary: The broker {{ $labels.instance }} has more filtered subscriptions than it may label.

      - alert: FilterdDryRunLeftOn
        expr: sum by (topic, subscription) (increase(filterd_hook_verdicts_total{dry_run="true"}[1h])) > 0
        for: 1d
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.subscription }} on {{ $labels.topic }} has been in a dry run for a day."
