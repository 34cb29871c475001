# shellcheck shell=bash disable=SC2034
# Sourced by install.sh and bundle.sh.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=/opt/edged
python_version=3.11
own_python=$prefix/python$python_version
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

say() { echo "==> $*" >&2; }
fail() {
    echo "edged: $*" >&2
    exit 1
}

# The comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

needs_value() { [ $# -ge 2 ] || fail "$1 needs a value. See --help."; }

# Sets machine, glibc, constraints, settings and sensors, and writes $scratch/constraints.
load_profile() {
    local boards=$root/deploy/boards
    [[ $1 != */* && -f $boards/$1.sh ]] ||
        fail "There is no board '$1'. Use pi5, odroid-m1, jetson-nano or generic."
    # shellcheck source=deploy/boards/generic.sh
    source "$boards/generic.sh"
    # shellcheck source=/dev/null
    source "$boards/$1.sh"
    printf '%s\n' "${constraints[@]}" >"$scratch/constraints"
}

# make_venv PYTHON FOLDER. Debian and Ubuntu pack the venv module separately.
make_venv() {
    if ! "$1" -c 'import ensurepip' 2>/dev/null; then
        apt_install "$("$1" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
    fi
    "$1" -m venv "$2"
}

apt_install() {
    { [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; } || fail "Install $*, then try again."
    say "Installing $*"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# fetch_python FOLDER: a Python for $machine that needs only glibc 2.17, to end up in $own_python.
fetch_python() {
    say "Fetching Python $python_version for $machine"
    if command -v micromamba >/dev/null; then
        CONDA_OVERRIDE_GLIBC=2.$glibc micromamba create --yes --quiet --prefix "$scratch/python" \
            --relocate-prefix "$own_python" --always-copy --no-pyc --channel conda-forge \
            --platform "linux-${machine/x86_64/64}" "python=$python_version" >&2
        cp -a "$scratch/python" "$1.partial"
    else
        make_venv python3 "$scratch/uv"
        # Ubuntu 18.04's pip is too old to pick a wheel. uv is a binary, so any Python will do.
        "$scratch/uv/bin/python" -m pip install --quiet --upgrade pip
        "$scratch/uv/bin/python" -m pip install --quiet --ignore-requires-python \
            --only-binary :all: uv
        "$scratch/uv/bin/uv" python install --no-bin --install-dir "$scratch/python" \
            "cpython-$python_version-linux-$machine-gnu" ||
            fail "uv could not fetch Python. Install micromamba, or use a bundle made elsewhere."
        cp -a "$scratch/python/cpython-$python_version".*-linux-* "$1.partial"
    fi
    mv "$1.partial" "$1"
}
