"""Gather the one report behind `stats`, the telemetry topic and /metrics."""

import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future, wait
from datetime import UTC, datetime
from typing import Any

import msgspec
import structlog

from edged import __version__
from edged.config.settings import Settings
from edged.daemon.governor import Governor
from edged.daemon.health import Health
from edged.daemon.model import Model
from edged.daemon.worker import Worker
from edged.telemetry.recent import Recent, model_rates
from edged.telemetry.resources import Resources

BUSY_TIMEOUT_S = 1.0
SCRAPE_REUSE_S = 0.5  # However often /metrics is fetched, the models are asked no more than this.

Page = tuple[int, str, bytes]  # An HTTP status, content type and body.

log = structlog.get_logger()


class Reports:
    """Safe to ask from any thread but a worker's."""

    def __init__(
        self, settings: Settings, workers: Mapping[str, Worker], health: Health, governor: Governor
    ) -> None:
        self._device, self._workers = settings.device, workers
        self._health, self._governor = health, governor
        self._resources = Resources(settings.storage.dir, settings.telemetry.sysfs)
        self._started = time.monotonic()
        self._latest: dict[str, dict[str, Any]] = {name: {} for name in workers}
        self._recent = {name: Recent() for name in workers}
        self._collecting, self._scraping = threading.Lock(), threading.Lock()
        self._scraped, self._scraped_at = b"", float("-inf")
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
        with self._collecting:
            for name, future in asked.items():
                self._keep(name, future)
            return {
                "device": self._device,
                "instance": self.instance,
                "version": __version__,
                "time": datetime.now(UTC),
                "uptime_seconds": time.monotonic() - self._started,
                "name_clash": self.name_clash,
                "resources": self._resources.read(),
                "models": {name: self._describe(name) for name in self._workers},
            }

    def _keep(self, name: str, future: Future[dict[str, Any]]) -> None:
        if future.cancel() or not future.done():
            self._latest[name]["busy"] = True
        elif error := future.exception():
            log.error("a model could not report", model=name, exc_info=error)
        else:
            self._latest[name] = {**future.result(), "busy": False}

    def _describe(self, name: str) -> dict[str, Any]:
        worker = self._workers[name]
        figures = {
            **self._latest[name],
            **worker.counters(),
            **worker.timings.report(),
            "ready": worker.is_ready,
            "healthy": self._health.verdict(name) == "ok",
            "training_share": worker.training_share,
            "governor": self._governor.causes(),
        }
        if not self._latest[name]:  # Still loading: there is nothing to take a rate from.
            return figures
        return figures | model_rates(*self._recent[name].since(time.monotonic(), figures), figures)

    def metrics_page(self) -> Page:
        from edged.telemetry import prometheus  # A daemon that nobody scrapes never loads it.

        with self._scraping:
            if time.monotonic() - self._scraped_at > SCRAPE_REUSE_S:
                self._scraped = prometheus.render(self.collect())
                self._scraped_at = time.monotonic()
            return 200, prometheus.CONTENT_TYPE, self._scraped

    def health_page(self) -> Page:
        """It gives no reasons, which would name paths and hosts to anyone who can connect."""
        verdicts = self._health.verdicts()
        is_well = all(verdict == "ok" for verdict in verdicts.values())
        body = {"status": "ok" if is_well else "unhealthy", "models": verdicts}
        return 200 if is_well else 503, "application/json", msgspec.json.encode(body)
