#!/usr/bin/env bash
# docker/up.sh             start a broker, edged, Prometheus and Grafana
# docker/up.sh dashboard   start only Prometheus and Grafana, for an edged that systemd runs
set -euo pipefail
cd "$(dirname "$0")"

case ${1:-} in
"") arguments=(up --detach --build) ;;
dashboard) arguments=(-f compose.yaml -f compose.dashboard.yaml up --detach prometheus grafana) ;;
*) sed -n '2,3s/^# //p' up.sh >&2; exit 2 ;;
esac

(umask 077 && touch .env)
for name in MQTT_PASSWORD HTTP_TOKEN GRAFANA_PASSWORD; do
    grep -q "^$name=" .env ||
        printf '\n%s=%s\n' "$name" "$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done

docker compose "${arguments[@]}"
echo "Grafana is at http://127.0.0.1:3000. Log in as admin, with GRAFANA_PASSWORD from $PWD/.env"
