# A broker, edged, Prometheus and Grafana. Start it with docker/up.sh, which makes the passwords.
name: edged

x-common: &common
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  mosquitto:
    <<: *common
    image: eclipse-mosquitto:2.0
    user: mosquitto
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        rm -f /tmp/passwords
        mosquitto_passwd -b -c /tmp/passwords edged "$$MQTT_PASSWORD"
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?run docker/up.sh}
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - mosquitto:/mosquitto/data

  edged:
    <<: *common
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        PIP_ARGUMENTS: ${PIP_ARGUMENTS:-}
    depends_on: [mosquitto]
    environment:
      EDGED_MQTT__URL: mqtt://mosquitto:1883
      EDGED_MQTT__USERNAME: edged
      EDGED_MQTT__PASSWORD: ${MQTT_PASSWORD:?run docker/up.sh}
      EDGED_HTTP__TOKEN: ${HTTP_TOKEN:?run docker/up.sh}
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 60s
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./edged.toml:/etc/edged/edged.toml:ro
      - state:/var/lib/edged
      - cache:/var/cache/edged

  prometheus:
    <<: *common
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=1GB
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../deploy/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    <<: *common
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run docker/up.sh}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
      PROMETHEUS_URL: http://prometheus:9090
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ../deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  mosquitto:
  state:
  cache:
  prometheus:
  grafana:
