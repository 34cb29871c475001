"""One model's pipeline, kept in step with its store."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import structlog

from edged.config.settings import Settings
from edged.ingest.files import open_source, to_reading
from edged.mqtt.topics import Topics
from edged.pipeline.entries import encode_entries
from edged.pipeline.factory import build_learner
from edged.pipeline.pipeline import Outcome, Pipeline
from edged.samples import Message
from edged.storage.folder import make_private_folder, write_whole
from edged.storage.store import Store
from edged.telemetry.quality import Quality

HISTORY_BATCH = 64

log = structlog.get_logger()


class Model:
    """Touched by its worker's thread alone."""

    pipeline: Pipeline
    quality: Quality

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.config, self._settings = name, settings.models[name], settings
        self.store = Store(settings.storage.dir / name, settings.storage)
        self._logged_features: list[str] = []
        self.repeats = 0

    def open(self) -> None:
        """Load the stored state, or begin one. Raises SetupError if it must not be used."""
        with suppress(OSError):  # A read-only disk still allows predictions.
            make_private_folder(self.store.folder)
        if not self.reload():
            self.save()  # From here on, a change of settings is noticed.
        if self.config.history and self.pipeline.learned == 0:
            self._learn_history(self.config.history)
        log.info("model ready", model=self.name, learned=self.pipeline.learned)

    def reload(self) -> bool:
        """Rebuild from the store, dropping whatever a failed step did. False if it was empty."""
        settings = self._settings
        snapshot = self.store.load()
        learner = build_learner(
            self.config, settings.limits, keep_in=self.store.folder, threads=settings.threads
        )
        pipeline = Pipeline(
            self.config,
            settings.limits,
            learner,
            base_topic=Topics(settings.device).model(self.name),
            repeat_window=settings.storage.repeat_window,
        )
        if snapshot:
            pipeline.restore(snapshot)
        quality = Quality()
        for group in self.store.groups():
            quality.observe(pipeline.replay(group))
        self.pipeline, self.quality = pipeline, quality
        return snapshot is not None

    def _learn_history(self, path: Path) -> None:
        config = self.config
        source = open_source(
            path,
            target=config.target,
            task=config.task,
            limits=self._settings.limits,
            config=config,
        )
        records, now, refused = iter(source), time.time(), 0
        while batch := list(islice(records, HISTORY_BATCH)):
            refused += len(self.pipeline.process([to_reading(r, now) for r in batch]).errors)
        log.info("learned from history", model=self.name, file=str(path), refused=refused)
        # These rows are in no journal, so the checkpoint to fall back on must hold them too.
        self.save()
        self.save()

    def record(self, outcome: Outcome) -> None:
        """Queue a handled batch for the journal, and score it."""
        if outcome.entries:
            self.store.add(encode_entries(outcome.entries))
        self.quality.observe(outcome.events)
        self.repeats += outcome.repeats
        if (features := self.pipeline.assembler.features) != self._logged_features:
            self._logged_features = list(features)
            log.info("features", model=self.name, names=self._logged_features)

    def save(self) -> None:
        """Start a checkpoint, unless the journal cannot be brought up to date first."""
        if self.store.commit():
            self.store.checkpoint(self.pipeline.snapshot())

    def keep_fatal(self, messages: Sequence[Message]) -> None:
        """Keep the latest message that broke the model, for a bug report or to send again."""
        with suppress(OSError):
            write_whole(self.store.folder / "fatal-message", messages[0].payload)

    def report(self) -> dict[str, Any]:
        pipeline, store = self.pipeline, self.store
        return {
            "learned": pipeline.learned,
            "features": list(pipeline.assembler.features),
            "repeats": self.repeats,
            **pipeline.assembler.stats(),
            **pipeline.learner.stats(),
            **self.quality.summary(),
            "checkpoint_age_seconds": store.checkpoint_age,
            "checkpoint_bytes": store.checkpoint_bytes,
            "journal_bytes": store.journal_bytes,
            "unwritten_bytes": store.unwritten_bytes,
            "damaged_files": store.damaged_files,
        }
