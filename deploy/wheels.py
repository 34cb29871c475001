"""Run `pip download` as it would run on another machine.

Usage: python wheels.py MACHINE GLIBC_MINOR PYTHON_VERSION ARGUMENTS_FOR_PIP...

pip's --platform chooses the wheels, but their requirements would still be judged by this machine,
and so would bring x86's CUDA packages into a bundle for ARM.
"""

import platform
import runpy
import sys

machine, glibc, version, *arguments = sys.argv[1:]
tags = [f"manylinux_2_{minor}" for minor in range(int(glibc), 16, -1)] + ["manylinux2014"]

platform.machine = lambda: machine
platform.python_version = lambda: f"{version}.99"
platform.python_version_tuple = lambda: (*version.split("."), "99")
sys.argv = [
    *("pip", "download", "--only-binary", ":all:", "--python-version", f"{version}.99"),
    *(f"--platform={tag}_{machine}" for tag in tags),
    *arguments,
]
runpy.run_module("pip", run_name="__main__", alter_sys=True)
