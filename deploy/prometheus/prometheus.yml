global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: edged
    static_configs:
      - targets: ["127.0.0.1:9464"] # Add each further board here.
