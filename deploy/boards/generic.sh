# shellcheck shell=bash disable=SC2034
# Any other 64-bit Linux machine. A board's profile starts from these values.
machine=$(uname -m)
# The oldest C library that the board's systems have, as in glibc 2.N. A bundle's wheels fit it.
glibc=28
# For pip, in addition to what pyproject.toml asks for.
constraints=()
if [ "$machine" = aarch64 ]; then
    constraints=("torchvision<0.25")
fi
# Added to the settings file when it is first written.
settings=""
# Sensor files that only root could otherwise read.
sensors=""
