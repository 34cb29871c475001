"""A board's sensors, as sysfs shows them. One that is missing or unreadable gives no reading."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# Other zones say nothing of the chip: the Jetson Nano's PMIC-Die always reads 100 degrees.
CHIP_ZONE = r"cpu|soc|gpu|core|pkg|package"
CPU_COOLER = r"cpufreq|cpu-balanced|^processor"
# The Raspberry Pi firmware's bits for a capped clock, throttling, and the soft temperature limit.
PI_THROTTLING = 0b1110


class Board:
    def __init__(self, sysfs: Path) -> None:
        def find(*patterns: str) -> list[Path]:
            return sorted(path for pattern in patterns for path in sysfs.glob(pattern))

        self._zones = _beside(find("class/thermal/thermal_zone*/type"), CHIP_ZONE, "temp")
        self._coolers = _beside(find("class/thermal/cooling_device*/type"), CPU_COOLER, "cur_state")
        self._firmware = find("devices/platform/soc*/*firmware/get_throttled")
        self._undervoltage = _beside(find("class/hwmon/*/name"), "rpi_volt", "in0_lcrit_alarm")
        self._clocks = find("devices/system/cpu/cpufreq/policy*/scaling_cur_freq")
        self._gpu_load = find("devices/gpu.0/load", "devices/platform/gpu.0/load")
        self._power = find("bus/i2c/drivers/ina3221x/*/iio:device*/in_power0_input")

    def temperature(self) -> float | None:
        """Of the hottest part of the chip, in degrees Celsius."""
        return _highest(self._zones, 0.001)

    def read(self) -> dict[str, float]:
        throttling = [
            *(state > 0 for state in _numbers(self._coolers)),
            *(bits & PI_THROTTLING > 0 for bits in _numbers(self._firmware, base=16)),
        ]
        readings = {
            "temperature_celsius": self.temperature(),
            "throttled": int(any(throttling)) if throttling else None,
            "undervoltage": _highest(self._undervoltage, 1),
            "cpu_hertz": _highest(self._clocks, 1000),
            "gpu_percent": _highest(self._gpu_load, 0.1),
            "power_watts": _highest(self._power, 0.001),
        }
        return {name: value for name, value in readings.items() if value is not None}


def _beside(labels: Iterable[Path], pattern: str, name: str) -> list[Path]:
    """The file `name` in each folder whose label file matches."""
    found = []
    for label in labels:
        with suppress(OSError):
            if re.search(pattern, label.read_text(), re.IGNORECASE):
                found.append(label.with_name(name))
    return found


def _numbers(paths: Iterable[Path], base: int = 10) -> list[int]:
    numbers = []
    for path in paths:
        # Unbuffered, since a sensor that is asleep answers EAGAIN, which buffered reads mishandle.
        with suppress(OSError, ValueError), path.open("rb", buffering=0) as file:
            numbers.append(int(file.read(32) or b"", base))
    return numbers


def _highest(paths: Iterable[Path], unit: float) -> float | None:
    numbers = _numbers(paths)
    return round(max(numbers) * unit, 3) if numbers else None
