"""Tell systemd how the service is doing, as sd_notify(3) describes. Silent without systemd."""

import os
import socket
import time
from contextlib import suppress

FEEDS_PER_TIMEOUT = 4


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        is_ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._timeout = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 if is_ours else 0
        self._fed_at = float("-inf")
        self._status = ""
        self._ready = False

    @property
    def has_watchdog(self) -> bool:
        return bool(self._address and self._timeout)

    def ready(self) -> None:
        self._ready = self._ready or self._send("READY=1")

    def status(self, text: str) -> None:
        if text != self._status and self._send(f"STATUS={' '.join(text.split())}"):
            self._status = text

    def feed(self) -> None:
        now = time.monotonic()
        if self.has_watchdog and now - self._fed_at >= self._timeout / FEEDS_PER_TIMEOUT:
            self._fed_at = now
            self._send("WATCHDOG=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}\nWATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> bool:
        if not self._address:
            return True
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(1)
            sender.sendto(message.encode(), self._address)
            return True
        return False
