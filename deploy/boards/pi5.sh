# shellcheck shell=bash disable=SC2034
# Raspberry Pi 5: Cortex-A76, with 64-bit Raspberry Pi OS Bookworm or later.
machine=aarch64
glibc=36
# Later releases need a torch that brings CUDA with it, and pip would try each in turn.
constraints=("torchvision<0.25")
settings='
# The firmware starts to throttle at 80 degrees.
[governor]
slow_celsius = 73
pause_celsius = 78'
