apiVersion: 1
providers:
  - name: edged
    folder: edged
    type: file
    options:
      path: /etc/grafana/dashboards
