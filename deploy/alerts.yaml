# Example Prometheus alerts. They assume that the scrape job is named chronos.
groups:
  - name: chronos
    rules:
      - alert: ChronosDown
        expr: up{job="chronos"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: ChronosQueryFailed
        expr: chronos_query_state{state="failed"} == 1
        labels: {severity: page}
        annotations:
          summary: "Query {{ $labels.query }} has failed. SHOW QUERIES gives the cause and the way on."

      - alert: ChronosFallingBehind
        expr: >-
          sum by (query) (chronos_consumer_lag) > 100000
          and sum by (query) (deriv(chronos_consumer_lag[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of {{ $labels.query }} is growing. EXPLAIN ANALYZE shows where its time goes."

      - alert: ChronosWatermarkStuck
        expr: chronos_watermark_lag_seconds > 900 and delta(chronos_watermark_lag_seconds[10m]) > 540
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No window of {{ $labels.query }} is closing. chronos.watermarks names the partition that blocks it."

      - alert: ChronosRejectingRows
        expr: rate(chronos_rows_rejected_total[10m]) > 0.01 * rate(chronos_rows_in_total[10m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.query }} sets aside over 1% of its input. See chronos.rejects."

      - alert: ChronosSinkBehind
        expr: min_over_time(chronos_sink_backlog_bytes[5m]) > 100e6
        labels: {severity: warning}
        annotations:
          summary: "Output of {{ $labels.query }} waits for its sink. At 1 GiB the query stops reading."

      - alert: ChronosSlowCheckpoints
        expr: rate(chronos_checkpoint_duration_seconds_sum[10m]) / rate(chronos_checkpoint_duration_seconds_count[10m]) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Checkpoints of {{ $labels.query }} take over 5 seconds. Check the disk."
