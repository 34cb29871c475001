#!/usr/bin/env bash
# Install edged under a real systemd with no network, and put the service through its life. As root:
#
#   mmdebstrap --variant=apt --include=systemd,dbus,mosquitto trixie ROOT
#   deploy/bundle.sh generic --backbone small && tar xf edged-generic.tar
#   scripts/ops/systemd.sh ROOT edged-generic [ARGUMENTS FOR install.sh]
set -euo pipefail
system=$1 source=$2 copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

cp -a "$system/." "$copy"
cat >"$copy/etc/systemd/system/check.service" <<END
[Unit]
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
WorkingDirectory=/check
ExecStart=/source/deploy/install.sh ${*:3}
ExecStart=/opt/edged/current/bin/python -B -u -m scripts.ops.under_systemd ${*:3}
ExecStart=/bin/touch /passed
Type=oneshot
StandardOutput=append:/check.log
StandardError=inherit
END
mkdir -p "$copy/etc/systemd/system/graphical.target.wants"
ln -s ../check.service "$copy/etc/systemd/system/graphical.target.wants/"

systemd-nspawn --quiet --directory "$copy" --register=no --keep-unit --private-network \
    --console=pipe --bind-ro "$(realpath "$source"):/source" \
    --bind-ro "$(realpath "$(dirname "$0")/.."):/check/scripts" --boot </dev/null >/dev/null
cat "$copy/check.log"
[ -e "$copy/passed" ] || { journalctl --root "$copy" --unit edged --lines 40 --no-pager; exit 1; }
