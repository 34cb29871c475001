#!/usr/bin/env bash
# Pack what a board with no network needs: Python, wheels, backbones and the installer.
# Run it on any Linux machine that has a network and Python 3.11 or newer.
#
#   deploy/bundle.sh BOARD [OPTIONS] [-- ARGUMENTS FOR PIP]
#
#   BOARD            pi5, odroid-m1, jetson-nano, or generic for a machine like this one
#   --backbone NAME  a preset or a timm model; may be repeated; `none` packs none (default: default)
#   --extras LIST    such as tflite (default: vision-runtime)
#   --output FILE    default: edged-BOARD.tar
set -euo pipefail
umask 022
# shellcheck source=deploy/common.sh
source "$(dirname "$0")/common.sh"

board='' output='' extras=vision-runtime backbones=() pip_arguments=()
while [ $# -gt 0 ]; do
    case $1 in
    --backbone) needs_value "$@"; backbones+=("$2"); shift ;;
    --extras) needs_value "$@"; extras=$2; shift ;;
    --output) needs_value "$@"; output=$2; shift ;;
    --) pip_arguments=("${@:2}"); break ;;
    -h | --help) usage; exit ;;
    -*) fail "There is no option $1. See --help." ;;
    *) board=$1 ;;
    esac
    shift
done
load_profile "$board"
bundle=$scratch/edged-$board
mkdir -p "$bundle/wheels"
cp -R "$root/deploy" "$root/systemd" "$root/LICENSE" "$bundle"
printf 'board=%q extras=%q\n' "$board" "$extras" >"$bundle/profile"

say "Fetching wheels for $machine with glibc 2.$glibc"
make_venv "${PYTHON:-python3}" "$scratch/pip"
"$scratch/pip/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" "$root"
"$scratch/pip/bin/python" "$root/deploy/wheels.py" "$machine" "$glibc" "$python_version" --quiet \
    --dest "$bundle/wheels" --constraint "$scratch/constraints" \
    "$(echo "$scratch"/edged-*.whl)[$extras]" "${pip_arguments[@]}"

fetch_python "$bundle/python"

for backbone in "${backbones[@]:-default}"; do
    [ "$backbone" = none ] && continue
    if ! command -v edged >/dev/null; then
        # shellcheck source=/dev/null
        source "$root/scripts/environment"
        prepare vision
        PATH=$root/.venv/bin:$PATH
    fi
    EDGED_CACHE=$bundle/backbones edged backbone "$backbone"
done

output=${output:-edged-$board.tar}
tar --create --file "$output" --owner 0 --group 0 --directory "$scratch" "edged-$board"
say "Wrote $output. On the board: tar xf ${output##*/} && sudo edged-$board/deploy/install.sh"
