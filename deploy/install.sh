#!/usr/bin/env bash
# Install or upgrade edged as a systemd service. Running it again changes only what differs.
#
#   sudo deploy/install.sh [OPTIONS] [-- ARGUMENTS FOR PIP]
#
#   --config FILE   use these settings (default: keep the installed ones, or write an example)
#   --with-broker   also install mosquitto, open to this board only, unless it is there already
#   --board NAME    pi5, odroid-m1, jetson-nano or generic (default: what the device tree says)
#   --extras LIST   such as vision,tflite or vision-runtime (default: as before, or vision)
#   --python FILE   the Python to build on (default: the system's if it is 3.11 or newer)
#   --remove        remove the program and the service; keep the settings and all that was learned
#   --purge         remove those too
set -euo pipefail
umask 022
# shellcheck source=deploy/common.sh
source "$(dirname "$0")/common.sh"

config=/etc/edged/edged.toml
units=/etc/systemd/system
old_systemd_drop_in=$units/edged.service.d/before-247.conf
sensor_rule=/etc/tmpfiles.d/edged.conf
action=install_edged board='' extras='' python='' given_config='' with_broker='' changed=''
pip_arguments=()

read_arguments() {
    while [ $# -gt 0 ]; do
        case $1 in
        --config) needs_value "$@"; given_config=$2; shift ;;
        --board) needs_value "$@"; board=$2; shift ;;
        --extras) needs_value "$@"; extras=$2; shift ;;
        --python) needs_value "$@"; python=$2; shift ;;
        --with-broker) with_broker=yes ;;
        --remove) action=remove_edged ;;
        --purge) action=purge_edged ;;
        --) pip_arguments=("${@:2}"); return ;;
        -h | --help) usage; exit ;;
        *) fail "There is no option $1. See --help." ;;
        esac
        shift
    done
}

detect_board() {
    case $(tr -d '\0' 2>/dev/null </proc/device-tree/model) in
    *"Raspberry Pi 5"* | *"Compute Module 5"*) echo pi5 ;;
    *ODROID-M1*) echo odroid-m1 ;;
    *"Jetson Nano"*) echo jetson-nano ;;
    *) echo generic ;;
    esac
}

choose_profile() {
    if [ -f "$root/profile" ]; then
        [ -z "$board$extras" ] || fail "A bundle has its own board and extras. See bundle.sh --help."
        # shellcheck source=/dev/null
        source "$root/profile" # The board and extras that its wheels are for.
        pip_arguments+=(--no-index --find-links "$root/wheels")
    fi
    board=${board:-$(detect_board)}
    extras=${extras:-$(cat "$prefix/current/extras" 2>/dev/null || echo vision)}
    load_profile "$board"
    [ "$(getconf LONG_BIT)" = 64 ] || fail "This system is 32-bit. Install a 64-bit one."
    [ "$machine" = "$(uname -m)" ] || fail "This is for $machine ($board), not $(uname -m)."
}

is_new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

choose_python() {
    if [ -z "$python" ] && [ ! -d "$root/python" ] && is_new_enough /usr/bin/python3; then
        python=/usr/bin/python3
    elif [ -z "$python" ]; then
        rm -rf "$own_python.partial"
        if [ ! -d "$own_python" ] && [ -d "$root/python" ]; then
            cp -R --preserve=timestamps "$root/python" "$own_python.partial"
            mv "$own_python.partial" "$own_python"
        fi
        [ -d "$own_python" ] || fetch_python "$own_python"
        python=$own_python/bin/python3
        # The service cannot write there, so it would compile the standard library at every start.
        "$python" -m compileall -qq -x '/(tests?|site-packages)/' "$own_python/lib/python$python_version" || true
    fi
    is_new_enough "$python" || fail "$python is not Python 3.11 or newer. Name another."
    case $("$python" -c 'import os, sys; print(os.path.realpath(sys.executable))') in
    /home/* | /root/*) fail "The service cannot see $python in a home folder. Name another." ;;
    esac
}

# Changes with anything that would change the installed packages.
release_name() {
    local sources=(edged pyproject.toml)
    [ ! -d "$root/wheels" ] || sources=(wheels)
    {
        (cd "$root" && find "${sources[@]}" -type f ! -name '*.pyc' -print0 |
            LC_ALL=C sort -z | xargs -0 sha256sum)
        "$python" -c 'import sys; print(sys.executable, sys.version_info[:2])'
        echo "$extras" "${constraints[@]}" "${pip_arguments[@]#"$root"}"
    } | sha256sum | cut -c1-12
}

# Each release has its own folder, so the running one is untouched until the new one is whole.
build_release() {
    local package=$root
    [ -f "$release/extras" ] && return
    [ -d "$root/wheels" ] && package=$(echo "$root"/wheels/edged-*.whl)
    say "Installing edged[$extras] for $board. torch is large, so this takes some minutes."
    rm -rf "$release"
    make_venv "$python" "$release"
    "$release/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: \
        --constraint "$scratch/constraints" "${package}[$extras]" "${pip_arguments[@]}" || {
        rm -rf "$release"
        fail "pip could not install edged, and the service was left as it was."
    }
    sync --file-system "$release"
    echo "$extras" >"$release/extras"
}

make_user_and_folders() {
    id edged >/dev/null 2>&1 || useradd --system --user-group --no-create-home \
        --home-dir /var/lib/edged --shell /usr/sbin/nologin edged
    install -d -o edged -g edged -m 0700 /var/lib/edged /var/cache/edged
    install -d /etc/edged
    install -d -g edged -m 0750 /etc/edged/credentials
    for name in mqtt.password mqtt.key_file http.token; do
        [ -e "/etc/edged/credentials/$name" ] ||
            install -g edged -m 0640 /dev/null "/etc/edged/credentials/$name"
    done
    if [ -d "$root/backbones" ]; then
        install -C -o edged -g edged -m 0600 "$root"/backbones/* /var/cache/edged/
    fi
}

# The settings to run with, checked by the new release before anything is switched.
stage_settings() {
    if [ -n "$given_config" ]; then
        cat "$given_config"
    elif [ -e "$config" ]; then
        cat "$config"
    else
        cat "$root/deploy/edged.toml"
        echo "$settings"
    fi >"$scratch/edged.toml"
    # Beside the real file, since relative paths in it start from its folder.
    install -g edged -m 0640 "$scratch/edged.toml" "$config.new"
    CREDENTIALS_DIRECTORY=/etc/edged/credentials "$release/bin/edged" check -c "$config.new" || {
        rm "$config.new"
        fail "The service was left as it was. Correct ${given_config:-$config} and run this again."
    }
    rm "$config.new"
}

# put SOURCE DESTINATION [OPTIONS OF INSTALL]
put() {
    cmp -s "$1" "$2" && return
    install -D "${@:3}" "$1" "$2"
    changed=yes
}

put_files() {
    if [ -e "$config" ] && ! cmp -s "$scratch/edged.toml" "$config"; then
        cp -p "$config" "$scratch/previous.toml"
        cp -p "$config" "$config.previous"
    fi
    put "$scratch/edged.toml" "$config" -g edged -m 0640
    put "$root/deploy/edged" /usr/local/bin/edged -m 0755
    put "$root/systemd/edged.service" "$units/edged.service" -m 0644
    if [ "$(systemctl --version | awk 'NR == 1 { print $2 }')" -lt 247 ]; then
        put "$root/systemd/before-247.conf" "$old_systemd_drop_in" -m 0644
    elif [ -e "$old_systemd_drop_in" ]; then
        rm "$old_systemd_drop_in"
        changed=yes
    fi
    if [ -n "$sensors" ]; then
        echo "z $sensors 0444" >"$sensor_rule"
        systemd-tmpfiles --create "$sensor_rule"
    fi
}

install_broker() {
    [ -e /usr/sbin/mosquitto ] && return
    # Written first: Ubuntu 18.04's mosquitto would otherwise start open to the whole network.
    install -d /etc/mosquitto/conf.d
    # Its version, 1.4, also refuses to start on the newer options.
    grep -Ev '^(set_tcp_nodelay|max_queued_bytes)' "$root/deploy/mosquitto.conf" >/etc/mosquitto/conf.d/edged.conf
    apt_install mosquitto
    if dpkg --compare-versions "$(dpkg-query -W -f '${Version}' mosquitto)" ge 1.5; then
        cp "$root/deploy/mosquitto.conf" /etc/mosquitto/conf.d/edged.conf
    fi
    systemctl restart mosquitto
}

point_at() {
    ln -sfn "$1" "$prefix/current.new"
    mv -T "$prefix/current.new" "$prefix/current"
}

start_release() {
    local previous
    previous=$(readlink "$prefix/current" || true)
    [ "$previous" = "$release" ] || changed=yes
    point_at "$release"
    systemctl daemon-reload
    systemctl enable --quiet edged
    if [ -z "$changed" ] && systemctl is-active --quiet edged; then
        say "Nothing has changed."
    elif ! systemctl restart edged; then
        journalctl --unit edged --lines 10 --no-pager >&2
        [ -n "$previous" ] || fail "The service did not start. Its log is above."
        point_at "$previous"
        [ -e "$scratch/previous.toml" ] && cp -p "$scratch/previous.toml" "$config"
        systemctl restart edged || fail "The service does not start as it was before, either."
        fail "The service did not start, so it is running as it was before. Its log is above."
    fi
    find "$prefix/releases" -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
}

install_edged() {
    [ -z "$given_config" ] || [ -r "$given_config" ] || fail "Cannot read $given_config."
    choose_profile
    install -d "$prefix/releases"
    choose_python
    release=$prefix/releases/$(release_name)
    build_release
    make_user_and_folders
    stage_settings
    [ -z "$with_broker" ] || install_broker
    put_files
    start_release
    say "edged is running: $(systemctl show --value --property StatusText edged)"
    say "Its settings are in $config. To check this board: sudo -u edged edged doctor"
}

remove_edged() {
    [ ! -e "$units/edged.service" ] || systemctl disable --quiet --now edged
    rm -rf "$units/edged.service" "$old_systemd_drop_in" "$sensor_rule" /usr/local/bin/edged "$prefix"
    systemctl daemon-reload
    [ "$action" = purge_edged ] || say "Removed. /etc/edged, /var/lib/edged and /var/cache/edged stay."
}

purge_edged() {
    remove_edged
    rm -rf /etc/edged /var/lib/edged /var/cache/edged "$units/edged.service.d"
    ! id edged >/dev/null 2>&1 || userdel edged
    say "Removed, with the settings and all that was learned."
}

read_arguments "$@"
[ "$(id -u)" = 0 ] || fail "This installs a system service. Run it with sudo."
[ -d /run/systemd/system ] || fail "systemd is not running here. Use docker/ or pip instead."
exec 9>/run/edged-install.lock
flock --nonblock 9 || fail "Another install is running. Wait for it to end."
"$action"
