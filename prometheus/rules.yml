# Alerts about the service, for its operators. Alerts about posts go to Kafka.
groups:
  - name: streamstylo-health
    rules:
      - alert: StreamstyloWorkerDown
        # A stopped container leaves Compose's DNS, and so has no `up` series at all.
        expr: up{job="streamstylo"} == 0 or absent(up{job="streamstylo"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A worker does not answer, or none is running.
          action: Read the worker's log, then run `streamstylo doctor` with its settings.
          dashboard: /d/streamstylo-health

      - alert: StreamstyloWorkerStalled
        expr: |
          time() - streamstylo_last_progress_timestamp_seconds > 300
          and on (job, instance) sum by (job, instance) (streamstylo_consumer_lag_records) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker has records waiting and has finished none for five minutes.
          action: Check that Kafka accepts writes, then restart the worker. It resumes from its last checkpoint.
          dashboard: /d/streamstylo-health

      - record: job:streamstylo_consumer_lag_records:sum
        expr: sum by (job) (streamstylo_consumer_lag_records)

      - alert: StreamstyloLagGrowing
        expr: job:streamstylo_consumer_lag_records:sum > 10000 and deriv(job:streamstylo_consumer_lag_records:sum[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 10,000 records are waiting, and the backlog has grown for ten minutes.
          action: Add workers, up to one for each partition, or set `depth = "fast"`.
          dashboard: /d/streamstylo-health

      - alert: StreamstyloRecordsGoneUnread
        expr: sum by (job) (increase(streamstylo_offset_jumps_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted records before a worker read them.
          action: Lengthen the topic's retention or add workers, and send the missing posts again.
          dashboard: /d/streamstylo-health

      - alert: StreamstyloDeadLetters
        expr: |
          sum by (job) (rate(streamstylo_events_total{outcome="dead_letter"}[10m]))
          / sum by (job) (rate(streamstylo_events_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of records cannot be used.
          action: Read the cause in the dead letters' headers, mend the producer or `source`, then run `streamstylo replay`.
          dashboard: /d/streamstylo-health

      - alert: StreamstyloAnnotatorDown
        # One that was never set up is a choice, not a fault.
        expr: streamstylo_annotator_up == 0 and max_over_time(streamstylo_annotator_up[1d]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker has lost a closer reading, and scores with less evidence.
          action: Run `streamstylo doctor`, and restart LanguageTool if it is the one. The worker picks it up again.
          dashboard: /d/streamstylo-health

  - name: streamstylo-quality
    rules:
      - record: detector:streamstylo_alerts_sent:rate10m
        expr: sum by (job, detector) (rate(streamstylo_alerts_total{disposition="sent", detector!="probe"}[10m]))

      - alert: StreamstyloAlertStorm
        expr: |
          detector:streamstylo_alerts_sent:rate10m * 600 > 20
          unless detector:streamstylo_alerts_sent:rate10m
            <= 5 * avg_over_time(detector:streamstylo_alerts_sent:rate10m[1d] offset 1h)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A detector sends over 20 alerts in ten minutes, and five times its rate of the past day.
          action: Read a few. If they are wrong, label them so, and set the detector's `daily_cap` or `mode = "shadow"`.
          dashboard: /d/streamstylo-quality

      - alert: StreamstyloScoreDrift
        expr: sum by (job, detector) (increase(streamstylo_drifts_total[6h])) > 0
        labels: {severity: info}
        annotations:
          summary: A detector's scores on established accounts have moved.
          action: Look for a new language, channel or client, and label a sample of recent flagged and passed posts.
          dashboard: /d/streamstylo-quality

      - record: detector:streamstylo_labelled_flags:increase1d
        expr: sum by (job, detector) (increase(streamstylo_feedback_total{outcome=~"true_positive|false_positive"}[1d]))

      - record: detector:streamstylo_precision:ratio1d
        # Absent below 20 labels, where the ratio is mostly chance.
        expr: |
          sum by (job, detector) (increase(streamstylo_feedback_total{outcome="true_positive"}[1d]))
          / (detector:streamstylo_labelled_flags:increase1d >= 20)

      - alert: StreamstyloPrecisionFalling
        expr: |
          detector:streamstylo_precision:ratio1d < 0.5
          or detector:streamstylo_precision:ratio1d
            < avg_over_time(detector:streamstylo_precision:ratio1d[7d] offset 1d) - 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Moderators confirm under half of a detector's flags, or 20 points fewer than in the week before.
          action: Check recent labels with `streamstylo labels list`, then raise the detector's threshold or exempt the channel.
          dashboard: /d/streamstylo-quality

  - name: streamstylo-review
    rules:
      - alert: StreamstyloWebhookFailing
        expr: |
          sum by (job, webhook) (increase(streamstylo_webhooks_total{outcome="failed"}[1h])) > 0
          or (
            sum by (job, webhook) (increase(streamstylo_webhooks_total{outcome="retried"}[1h])) > 10
            unless sum by (job, webhook) (increase(streamstylo_webhooks_total{outcome="sent"}[1h])) > 0
          )
        labels: {severity: warning}
        annotations:
          summary: Moderators are not hearing of new cases.
          action: Read the review server's log for the status that the webhook got, and check its address.
          dashboard: /d/streamstylo-review

      - alert: StreamstyloSettingsRefused
        expr: streamstylo_settings_valid == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Changed settings were refused. The old ones are in force, and a restart would fail.
          action: Read the cause in the log, and mend the file.
          dashboard: /d/streamstylo-health
