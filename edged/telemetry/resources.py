"""What the device and this process are using."""

from pathlib import Path

import psutil


class Resources:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder
        self._process = psutil.Process()

    def read(self) -> dict[str, float]:
        """CPU shares cover the time since the last call."""
        return {
            "cpu_percent": psutil.cpu_percent(),
            "process_cpu_percent": self._process.cpu_percent(),
            "rss_bytes": self._process.memory_info().rss,
            "memory_available_bytes": psutil.virtual_memory().available,
            "disk_free_bytes": psutil.disk_usage(str(self._folder)).free,
            "written_bytes": self._process.io_counters().write_bytes,
        }
