# shellcheck shell=bash disable=SC2034
# Jetson Nano: Cortex-A57, with JetPack 4.6 (Ubuntu 18.04). Its CUDA 10.2 has no build of torch
# or ONNX Runtime for Python 3.11, so all runs on the CPU.
machine=aarch64
glibc=27
# The last releases built for this C library.
constraints=("torch==2.5.1" "torchvision==0.20.1")
sensors='/sys/bus/i2c/drivers/ina3221x/*/iio:device*/in_power0_input'
settings='
[governor]
slow_celsius = 80
pause_celsius = 88'
