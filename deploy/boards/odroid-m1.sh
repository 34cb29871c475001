# shellcheck shell=bash disable=SC2034
# Odroid M1 and M1S: Cortex-A55, with Ubuntu 20.04 or later.
machine=aarch64
glibc=31
constraints=("torchvision<0.25")
settings='
[governor]
slow_celsius = 68
pause_celsius = 74'
