# promtool test rules prometheus/rules.test.yml
# Each case holds a series that must fire and a near miss that must not.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a worker that does not answer
    interval: 1m
    input_series:
      - {series: 'up{job="streamstylo", instance="dead"}', values: 0x10}
      - {series: 'up{job="streamstylo", instance="restarted"}', values: 1x6 0 0 0 0}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamstyloWorkerDown", instance="dead"}', value: 1}]

  - name: no worker at all
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamstyloWorkerDown"}', value: 1}]

  - name: stalled, but not idle or busy
    interval: 1m
    input_series:
      - {series: 'streamstylo_last_progress_timestamp_seconds{job="s", instance="stuck"}', values: 0x10}
      - {series: 'streamstylo_consumer_lag_records{job="s", instance="stuck", topic="posts"}', values: 5x10}
      - {series: 'streamstylo_last_progress_timestamp_seconds{job="s", instance="idle"}', values: 0x10}
      - {series: 'streamstylo_consumer_lag_records{job="s", instance="idle", topic="posts"}', values: 0x10}
      - {series: 'streamstylo_last_progress_timestamp_seconds{job="s", instance="busy"}', values: 0+60x10}
      - {series: 'streamstylo_consumer_lag_records{job="s", instance="busy", topic="posts"}', values: 5x10}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing", alertname="StreamstyloWorkerStalled"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="stuck"}', value: 1}]

  - name: lag that grows, but not lag that drains or is small
    interval: 1m
    input_series:
      - {series: 'streamstylo_consumer_lag_records{job="growing", instance="a"}', values: 0+600x25}
      - {series: 'streamstylo_consumer_lag_records{job="growing", instance="b"}', values: 0+300x25}
      - {series: 'streamstylo_consumer_lag_records{job="draining"}', values: 90000-1000x25}
      - {series: 'streamstylo_consumer_lag_records{job="small"}', values: 0+10x25}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertstate="firing", alertname="StreamstyloLagGrowing"})
        eval_time: 25m
        exp_samples: [{labels: '{job="growing"}', value: 1}]

  - name: records gone unread
    interval: 1m
    input_series:
      - {series: 'streamstylo_offset_jumps_total{job="losing"}', values: 0x5 1x5}
      - {series: 'streamstylo_offset_jumps_total{job="sound"}', values: 0x11}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertstate="firing", alertname="StreamstyloRecordsGoneUnread"})
        eval_time: 10m
        exp_samples: [{labels: '{job="losing"}', value: 1}]

  - name: many dead letters, but not a trickle
    interval: 1m
    input_series:
      - {series: 'streamstylo_events_total{job="broken", outcome="dead_letter"}', values: 0+50x15}
      - {series: 'streamstylo_events_total{job="broken", outcome="scored"}', values: 0+1000x15}
      - {series: 'streamstylo_events_total{job="trickle", outcome="dead_letter"}', values: 0+5x15}
      - {series: 'streamstylo_events_total{job="trickle", outcome="scored"}', values: 0+1000x15}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertstate="firing", alertname="StreamstyloDeadLetters"})
        eval_time: 15m
        exp_samples: [{labels: '{job="broken"}', value: 1}]

  - name: an annotator lost, but not one never set up
    interval: 1m
    input_series:
      - {series: 'streamstylo_annotator_up{annotator="languagetool"}', values: 1 0x15}
      - {series: 'streamstylo_annotator_up{annotator="encoder"}', values: 0x16}
    promql_expr_test:
      - expr: count by (annotator) (ALERTS{alertstate="firing", alertname="StreamstyloAnnotatorDown"})
        eval_time: 15m
        exp_samples: [{labels: '{annotator="languagetool"}', value: 1}]

  - name: a storm, but not a steady load, a handful, or alerts held back
    interval: 1m
    input_series:
      - {series: 'streamstylo_alerts_total{detector="storm", disposition="sent"}', values: 0+1x180 200+20x20}
      - {series: 'streamstylo_alerts_total{detector="steady", disposition="sent"}', values: 0+20x201}
      - {series: 'streamstylo_alerts_total{detector="handful", disposition="sent"}', values: 0x180 1+1x20}
      - {series: 'streamstylo_alerts_total{detector="shadowed", disposition="shadow"}', values: 0x180 20+20x20}
    promql_expr_test:
      - expr: count by (detector) (ALERTS{alertstate="firing", alertname="StreamstyloAlertStorm"})
        eval_time: 200m
        exp_samples: [{labels: '{detector="storm"}', value: 1}]

  - name: drift
    interval: 1m
    input_series:
      - {series: 'streamstylo_drifts_total{detector="moved"}', values: 0x5 1x5}
      - {series: 'streamstylo_drifts_total{detector="still"}', values: 0x11}
    promql_expr_test:
      - expr: count by (detector) (ALERTS{alertstate="firing", alertname="StreamstyloScoreDrift"})
        eval_time: 10m
        exp_samples: [{labels: '{detector="moved"}', value: 1}]

  - name: precision that is low or has fallen, but not steady or on few labels
    interval: 1h
    input_series:
      - {series: 'streamstylo_feedback_total{detector="low", outcome="true_positive"}', values: 0+2x60}
      - {series: 'streamstylo_feedback_total{detector="low", outcome="false_positive"}', values: 0+8x60}
      - {series: 'streamstylo_feedback_total{detector="fallen", outcome="true_positive"}', values: 0+6x60}
      - {series: 'streamstylo_feedback_total{detector="fallen", outcome="false_positive"}', values: 0x35 4+4x24}
      - {series: 'streamstylo_feedback_total{detector="steady", outcome="true_positive"}', values: 0+6x60}
      - {series: 'streamstylo_feedback_total{detector="steady", outcome="false_positive"}', values: 0+4x60}
      - {series: 'streamstylo_feedback_total{detector="few", outcome="true_positive"}', values: 0x60}
      - {series: 'streamstylo_feedback_total{detector="few", outcome="false_positive"}', values: 0x50 5x9}
    promql_expr_test:
      - expr: count by (detector) (ALERTS{alertstate="firing", alertname="StreamstyloPrecisionFalling"})
        eval_time: 60h
        exp_samples: [{labels: '{detector="low"}', value: 1}, {labels: '{detector="fallen"}', value: 1}]

  - name: a webhook that is refused or down, but not one that is only slowed
    interval: 1m
    input_series:
      - {series: 'streamstylo_webhooks_total{webhook="refused", outcome="failed"}', values: 0x5 1x15}
      - {series: 'streamstylo_webhooks_total{webhook="down", outcome="retried"}', values: 0+1x20}
      - {series: 'streamstylo_webhooks_total{webhook="slowed", outcome="retried"}', values: 0+1x20}
      - {series: 'streamstylo_webhooks_total{webhook="slowed", outcome="sent"}', values: 0+1x20}
    promql_expr_test:
      - expr: count by (webhook) (ALERTS{alertstate="firing", alertname="StreamstyloWebhookFailing"})
        eval_time: 20m
        exp_samples: [{labels: '{webhook="refused"}', value: 1}, {labels: '{webhook="down"}', value: 1}]

  - name: settings that stay wrong, but not a slip that is mended
    interval: 1m
    input_series:
      - {series: 'streamstylo_settings_valid{instance="wrong"}', values: 1 0x10}
      - {series: 'streamstylo_settings_valid{instance="mended"}', values: 1 0 1x9}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing", alertname="StreamstyloSettingsRefused"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="wrong"}', value: 1}]
