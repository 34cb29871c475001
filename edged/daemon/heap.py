"""Keep the process small, and its pauses short."""

import ctypes
import gc
import platform
import sys

TRIM_EVERY_S = 3.0
# Options of mallopt(3).
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# A batch of messages fits under the first, and so is freed before a collection has to look at it.
COLLECTION_THRESHOLDS = (10_000, 3, 3)
# An answer asks for the interpreter dozens of times, and may wait this long each time.
SWITCH_INTERVAL_S = 0.001


class Heap:
    """Left alone, glibc keeps tens of megabytes of spent matrices. Other C libraries are left."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._trimmed_at = float("-inf")
        self._modules = 0
        gc.set_threshold(*COLLECTION_THRESHOLDS)
        sys.setswitchinterval(SWITCH_INTERVAL_S)

    def keep_no_large_blocks(self) -> None:
        """Lowers the peak. Not for training by gradient, which reuses such blocks at every step."""
        if self._libc:
            self._libc.mallopt(M_MMAP_THRESHOLD, 512 * 1024)
            self._libc.mallopt(M_TRIM_THRESHOLD, 2 * 1024 * 1024)  # Room for one frame's arrays.

    def tick(self, now: float) -> None:
        # What was imported lives for ever, and walking torch's objects stops all threads for 0.1 s.
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            gc.freeze()
        if self._libc and now - self._trimmed_at >= TRIM_EVERY_S:
            self._trimmed_at = now
            self._libc.malloc_trim(0)
