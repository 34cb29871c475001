"""Bundle edged for a board, then run the daemon from that bundle on an emulation of its CPU.

    mmdebstrap --variant=extract --arch=arm64 --include=libstdc++6,libgomp1,zlib1g bookworm ROOT
    python -m scripts.ops.boards BOARD ROOT

The nearer ROOT's C library is to the board's, the better.
It needs qemu-aarch64 10 or newer (or QEMU), mosquitto, readelf, and Python 3.11, whose bytecode
it prepares so that the emulator need not. It shows correctness, never speed.
"""

import argparse
import compileall
import os
import re
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from scripts.ops import exercise
from scripts.rig import Broker, Daemon, Probe

BUNDLE = Path(__file__).parents[2] / "deploy/bundle.sh"
BOARDS = {
    "jetson-nano": ("cortex-a57", 27),
    "odroid-m1": ("cortex-a55", 31),
    "pi5": ("cortex-a76", 36),
}
PATIENCE_S = 1500


def unpack(board, folder):
    """With `vision`, so that the packages of an install with a network are resolved too."""
    archive, bundle = folder / "bundle.tar", folder / f"edged-{board}"
    options = ["--extras", "vision", "--backbone", "none", "--output", archive]
    subprocess.run([BUNDLE, board, *options], check=True)
    subprocess.run(["tar", "xf", archive, "-C", folder], check=True)
    wheels = sorted((bundle / "wheels").iterdir())
    assert not [wheel for wheel in wheels if re.match("nvidia|cuda|triton", wheel.name)]
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as packed:
            packed.extractall(bundle / "site")
    for package in ("torch", "numpy", "pydantic", "onnx", "edged"):
        compileall.compile_dir(bundle / "site" / package, quiet=2, rx=re.compile("test|_inductor"))
    sizes = sum(wheel.stat().st_size for wheel in wheels) / 2**20
    named = [
        w.name.split("-")[:2] for w in wheels if re.match("(torch|onnxruntime|numpy)-", w.name)
    ]
    print(f"{board}: {len(wheels)} wheels, {sizes:.0f} MiB, no CUDA, {dict(named)}")
    return bundle


def newest_glibc_needed(bundle):
    libraries = [path for path in bundle.rglob("*.so*") if path.is_file()]
    needs = subprocess.run(["readelf", "--version-info", *libraries], capture_output=True).stdout
    return max(map(int, re.findall(rb"Name: GLIBC_2\.(\d+)", needs)))


def emulated_python(bundle, cpu, system):
    """A script that also becomes sys.executable, so that the daemon's children are emulated too."""
    python, script = bundle / "python/bin/python3", bundle / "python/bin/emulated"
    qemu = [os.environ.get("QEMU", "qemu-aarch64"), "-cpu", cpu, "-L", system, "-0", script, python]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, qemu))} "$@"\n')
    script.chmod(0o755)
    return script


def check(board, system, folder):
    cpu, glibc = BOARDS[board]
    bundle = unpack(board, folder)
    needed = newest_glibc_needed(bundle)
    print(f"{board}: its libraries need glibc 2.{needed}, and it has 2.{glibc}")
    assert needed <= glibc
    cache = {"EDGED_CACHE": str(folder / "cache")}
    export = [sys.executable, "-m", "edged", "backbone", "small", "--size", "64"]
    subprocess.run(export, env=os.environ | cache, check=True, stdout=subprocess.DEVNULL)
    settings = (
        f"hang_timeout = {PATIENCE_S}\ngovernor.enabled = false\n"
        f"{exercise.REGRESSOR}{exercise.IMAGES}backbone = {{ model = 'small', size = 64 }}\n"
    )
    launcher = [emulated_python(bundle, cpu, system), "-P", "-m", "edged"]
    env = {"PYTHONPATH": str(bundle / "site"), **cache}
    with Broker(folder / "broker") as broker, Probe(broker) as probe:
        daemon = Daemon(folder / "daemon", broker, settings, env=env, launcher=launcher)
        try:
            daemon.start(PATIENCE_S)
            exercise.teach_and_check_both(probe, PATIENCE_S)
            assert daemon.stop() == 0
        except BaseException:
            daemon.kill()
            print(daemon.log)
            raise
    print(f"{board}: both learners trained and answered as {cpu}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("board", choices=BOARDS)
    parser.add_argument("system", type=Path, help="an arm64 root file system")
    args = parser.parse_args()
    os.environ.pop("OPENBLAS_CORETYPE", None)
    with tempfile.TemporaryDirectory() as folder:
        check(args.board, args.system.absolute(), Path(folder))


if __name__ == "__main__":
    main()
