"""Gather the figures that `stats` and the telemetry topic give."""

import time
import uuid
from collections.abc import Mapping
from concurrent.futures import wait
from datetime import UTC, datetime
from typing import Any

from edged import __version__
from edged.config.settings import Settings
from edged.daemon.model import Model
from edged.daemon.worker import Worker
from edged.telemetry.resources import Resources

BUSY_TIMEOUT_S = 1.0


class Reports:
    def __init__(self, settings: Settings, workers: Mapping[str, Worker]) -> None:
        self._device, self._workers = settings.device, workers
        self._resources = Resources(settings.storage.dir)
        self._started = time.monotonic()
        self._latest: dict[str, dict[str, Any]] = {name: {} for name in workers}
        self.instance = uuid.uuid4().hex[:12]
        self.name_clash = False

    def collect(self) -> dict[str, Any]:
        """A model that is too busy to answer is shown with its previous figures."""
        asked = {
            name: worker.submit(Model.report)
            for name, worker in self._workers.items()
            if worker.state == "running"
        }
        wait(asked.values(), BUSY_TIMEOUT_S)
        for name, future in asked.items():
            if future.cancel():
                self._latest[name]["busy"] = True
            else:
                self._latest[name] = {**future.result(), "busy": False}
        return {
            "device": self._device,
            "instance": self.instance,
            "version": __version__,
            "time": datetime.now(UTC),
            "uptime_seconds": time.monotonic() - self._started,
            "name_clash": self.name_clash,
            "resources": self._resources.read(),
            "models": {
                name: {**self._latest[name], **worker.counters()}
                for name, worker in self._workers.items()
            },
        }
