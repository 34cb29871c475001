"""Notice a step that never ends, and break into it."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class HungError(Exception):
    """Raised inside a worker whose step has outlasted `hang_timeout`."""


class HangGuard:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._thread_id = 0
        self._since: float | None = None
        self._interrupted = False

    @contextmanager
    def step(self) -> Iterator[None]:
        """Wrap work whose effects can be thrown away."""
        self._thread_id, self._interrupted = threading.get_ident(), False
        self._since = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                self._since = None

    def check(self) -> bool:
        """Call from another thread. False if the step is stuck where it cannot be interrupted."""
        with self._lock:
            busy = time.monotonic() - self._since if self._since else 0
            if busy > self._timeout and not self._interrupted:
                self._interrupted = True
                # Python has no other way to raise in a thread. It takes effect outside C code.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._thread_id), ctypes.py_object(HungError)
                )
        return busy < 2 * self._timeout + 2
