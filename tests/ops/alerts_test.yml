# promtool test rules tests/ops/alerts_test.yml
# Each case has series that must raise its alert, beside near misses that must not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: down and unhealthy
    interval: 1m
    input_series:
      - { series: 'up{job="edged", instance="a"}', values: 0x20 }
      - { series: 'up{job="edged", instance="rebooted"}', values: 1x16 0x3 }
      - { series: 'up{job="other", instance="b"}', values: 0x20 }
      - { series: 'edged_model_healthy{device="d", model="stopped"}', values: 0x20 }
      - { series: 'edged_model_healthy{device="d", model="loading"}', values: 1x14 0x5 }
    promql_expr_test:
      - expr: count by (alertname, instance, model) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EdgedDown", instance="a"}', value: 1 }
          - { labels: '{alertname="EdgedUnhealthy", model="stopped"}', value: 1 }

  - name: deaf
    interval: 1m
    input_series:
      - { series: 'edged_model_received_total{device="d", model="deaf"}', values: 0+5x10 50x80 }
      - { series: 'edged_model_received_total{device="d", model="slow"}', values: 1x44 2x45 }
      - { series: 'edged_model_received_total{device="d", model="new"}', values: _x60 0x30 }
    alert_rule_test:
      - alertname: EdgedDeaf
        eval_time: 90m
        exp_alerts:
          - exp_labels: { device: d, model: deaf, severity: warning }
            exp_annotations:
              summary: d/deaf has had no message for an hour. Check its publishers and topics.

  - name: worse than the baseline
    interval: 1m
    input_series:
      - { series: 'edged_model_mae{model="bad"}', values: 3x70 }
      - { series: 'edged_model_baseline_mae{model="bad"}', values: 2x70 }
      - { series: 'edged_model_learned{model="bad"}', values: 900x70 }
      - { series: 'edged_model_mae{model="level"}', values: 2.1x70 }
      - { series: 'edged_model_baseline_mae{model="level"}', values: 2x70 }
      - { series: 'edged_model_learned{model="level"}', values: 900x70 }
      - { series: 'edged_model_mae{model="young"}', values: 3x70 }
      - { series: 'edged_model_baseline_mae{model="young"}', values: 2x70 }
      - { series: 'edged_model_learned{model="young"}', values: 50x70 }
      - { series: 'edged_model_accuracy{model="confused"}', values: 0.6x70 }
      - { series: 'edged_model_baseline_accuracy{model="confused"}', values: 0.8x70 }
      - { series: 'edged_model_learned{model="confused"}', values: 900x70 }
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="EdgedWorseThanBaseline", model="bad"}', value: 1 }
          - { labels: '{alertname="EdgedWorseThanBaseline", model="confused"}', value: 1 }

  - name: drifting
    interval: 1m
    input_series:
      - { series: 'edged_model_drift_events_total{model="changed"}', values: 3x50 4x20 }
      - { series: 'edged_model_drift_events_total{model="rolled_back"}', values: 3x50 2x20 }
      - { series: 'edged_model_drift{model="lasting"}', values: 0x30 0.9x40 }
      - { series: 'edged_model_drift{model="brief"}', values: 0x60 0.9x10 }
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="EdgedDrifting", model="changed"}', value: 1 }
          - { labels: '{alertname="EdgedDrifting", model="lasting"}', value: 1 }

  - name: hot
    interval: 1m
    input_series:
      - { series: 'edged_throttled{device="throttled"}', values: 1x20 }
      - { series: 'edged_temperature_celsius{device="throttled"}', values: 95x20 }
      - { series: 'edged_temperature_celsius{device="burning"}', values: 95x20 }
      - { series: 'edged_model_governor{device="paused", model="a", cause="heat"}', values: 2x20 }
      - { series: 'edged_model_governor{device="paused", model="b", cause="heat"}', values: 2x20 }
      - { series: 'edged_model_governor{device="warm", model="a", cause="heat"}', values: 1x20 }
      - { series: 'edged_model_governor{device="warm", model="a", cause="memory"}', values: 2x20 }
    promql_expr_test:
      - expr: count by (alertname, device) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EdgedHot", device="throttled"}', value: 1 }
          - { labels: '{alertname="EdgedHot", device="burning"}', value: 1 }
          - { labels: '{alertname="EdgedHot", device="paused"}', value: 1 }

  - name: disk filling
    interval: 1m
    input_series:
      - { series: 'edged_disk_free_bytes{device="filling"}', values: 4000000000-5000000x60 }
      - { series: 'edged_disk_total_bytes{device="filling"}', values: 32000000000x60 }
      - { series: 'edged_disk_free_bytes{device="steady"}', values: 4000000000-10000x60 }
      - { series: 'edged_disk_total_bytes{device="steady"}', values: 32000000000x60 }
      - { series: 'edged_disk_free_bytes{device="full"}', values: 1000000x60 }
    promql_expr_test:
      - expr: count by (alertname, device) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - { labels: '{alertname="EdgedDiskFilling", device="filling"}', value: 1 }
          - { labels: '{alertname="EdgedDiskFilling", device="full"}', value: 1 }
