"""How much more memory this process could take."""

import re
from contextlib import suppress
from pathlib import Path

import psutil


class Memory:
    """In a container or a service with MemoryMax, the limit matters more than the board's RAM."""

    def __init__(self, sysfs: Path) -> None:
        own = Path()
        with suppress(OSError):
            if unified := re.search(r"^0::/(.*)$", Path("/proc/self/cgroup").read_text(), re.M):
                own = Path(unified[1])
        groups = (sysfs / "fs/cgroup" / group for group in (own, *own.parents))
        self._groups = [group for group in groups if (group / "memory.max").exists()]

    def available(self) -> int:
        room = [psutil.virtual_memory().available]
        for group in self._groups:
            with suppress(OSError, ValueError, KeyError):  # No limit is written "max".
                limit = int((group / "memory.max").read_text())
                used = int((group / "memory.current").read_text())
                parts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                # The kernel drops cached files before it kills anything.
                cached = int(parts["inactive_file"]) + int(parts["active_file"])
                room.append(max(limit - used + cached, 0))
        return min(room)
