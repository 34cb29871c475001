groups:
  - name: edged
    rules:
      - alert: EdgedDown
        expr: up{job="edged"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "edged at {{ $labels.instance }} does not answer. See journalctl -u edged."

      - alert: EdgedUnhealthy
        expr: edged_model_healthy == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.model }} is not working. systemctl status edged says why."

      # The second line keeps a daemon that has only just started from counting as deaf.
      - alert: EdgedDeaf
        expr: |
          changes(edged_model_received_total[1h]) == 0
          and edged_model_received_total offset 1h
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.model }} has had no message for an hour. Check its publishers and topics."

      - alert: EdgedWorseThanBaseline
        expr: |
          (
            edged_model_mae > 1.1 * edged_model_baseline_mae
            or edged_model_accuracy < edged_model_baseline_accuracy - 0.05
          )
          and edged_model_learned >= 500
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.model }} is worse than repeating the last label. Check its features and labels."

      - alert: EdgedDrifting
        expr: delta(edged_model_drift_events_total[1h]) > 0 or min_over_time(edged_model_drift[30m]) > 0.8
        labels: { severity: info }
        annotations:
          summary: "The target of {{ $labels.device }}/{{ $labels.model }} behaves differently. The model is following; check the sensors."

      - alert: EdgedHot
        expr: |
          edged_throttled == 1
          or max without (cause, model) (edged_model_governor{cause="heat"}) == 2
          or edged_temperature_celsius > 90
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} is throttled, or too hot to train. Check its cooling and power supply."

      - alert: EdgedDiskFilling
        expr: |
          edged_disk_free_bytes < 200e6
          or (
            predict_linear(edged_disk_free_bytes[6h], 24 * 3600) < 0
            and edged_disk_free_bytes < 0.25 * edged_disk_total_bytes
          )
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.device }} is nearly full, or will be within a day."
