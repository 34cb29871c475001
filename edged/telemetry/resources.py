"""What the device and this process are using."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from edged.telemetry.board import Board
from edged.telemetry.memory import Memory
from edged.telemetry.recent import Recent

MIN_SPAN_S = 0.5  # The kernel counts in ticks, so a shorter span gives only noise.


class Resources:
    def __init__(self, state_folder: Path, sysfs: Path) -> None:
        self._folder = state_folder
        self._process = psutil.Process()
        self._board, self._memory, self._recent = Board(sysfs), Memory(sysfs), Recent()
        self._cpu()

    def read(self) -> dict[str, float]:
        readings = {
            **self._cpu(),
            "rss_bytes": self._process.memory_info().rss,
            "memory_total_bytes": psutil.virtual_memory().total,
            "memory_available_bytes": self._memory.available(),
            **self._board.read(),
        }
        with suppress(OSError):  # The card may have been pulled out.
            disk = psutil.disk_usage(str(self._folder))
            readings |= {"disk_free_bytes": disk.free, "disk_total_bytes": disk.total}
        with suppress(AttributeError, psutil.Error):  # Some kernels keep no I/O accounts.
            readings["written_bytes"] = self._process.io_counters().write_bytes
        return readings

    def _cpu(self) -> dict[str, float]:
        times, own = psutil.cpu_times(), time.process_time()
        busy = times.user + times.nice + times.system
        idle = times.idle + getattr(times, "iowait", 0)
        seconds, then = self._recent.since(
            time.monotonic(), {"busy": busy, "all": busy + idle, "own": own}
        )
        readings = {"process_cpu_seconds": own}
        if seconds >= MIN_SPAN_S and (ticked := busy + idle - then["all"]) > 0:
            readings["cpu_percent"] = 100 * (busy - then["busy"]) / ticked
            readings["process_cpu_percent"] = 100 * (own - then["own"]) / seconds
        return readings
