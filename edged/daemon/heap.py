"""Make glibc give freed memory back. Left alone, it keeps tens of megabytes of spent matrices."""

import ctypes
import platform

TRIM_EVERY_S = 3.0
# Options of mallopt(3).
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


class Heap:
    """With another C library it does nothing."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._trimmed_at = float("-inf")

    def keep_no_large_blocks(self) -> None:
        """Lowers the peak. Not for training by gradient, which reuses such blocks at every step."""
        if self._libc:
            self._libc.mallopt(M_MMAP_THRESHOLD, 512 * 1024)
            self._libc.mallopt(M_TRIM_THRESHOLD, 2 * 1024 * 1024)  # Room for one frame's arrays.

    def tick(self, now: float) -> None:
        if self._libc and now - self._trimmed_at >= TRIM_EVERY_S:
            self._trimmed_at = now
            self._libc.malloc_trim(0)
