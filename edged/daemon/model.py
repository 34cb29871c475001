"""One model's pipeline, kept in step with its store."""

import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import structlog

from edged.config.settings import Settings
from edged.daemon.teaching.review import Review
from edged.daemon.teaching.scores import correct_scores
from edged.daemon.teaching.undo import UndoLog
from edged.errors import InputError
from edged.ingest.files import open_for_model, to_reading
from edged.learners.classification.corrections import RecentSample
from edged.learners.protocol import Learner
from edged.mqtt.topics import Topics
from edged.pipeline.corrections import classifier_of
from edged.pipeline.entries import Correction, encode_entries
from edged.pipeline.factory import build_learner
from edged.pipeline.pipeline import Outcome, Pipeline
from edged.samples import Event, Message
from edged.storage.folder import make_private_folder, write_whole
from edged.storage.snapshots import Snapshots
from edged.storage.store import Store
from edged.telemetry.quality import Quality

HISTORY_BATCH = 64
LATEST_EVENTS = 200

log = structlog.get_logger()


class Model:
    """Touched by its worker's thread alone. Others may read its counters."""

    pipeline: Pipeline
    quality: Quality

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.config, self.settings = name, settings.models[name], settings
        self.is_replica = self.config.sharing.follow is not None
        self.store = Store(settings.storage.dir / name, settings.storage)
        self.snapshots = Snapshots(self.store.folder / "snapshots")
        self.undo = UndoLog()
        self.review: Review | None = None  # Only a classifier has one.
        self.latest: deque[Event] = deque(maxlen=LATEST_EVENTS)
        self.sharing: dict[str, Any] = {}  # Figures for the report, kept by the model's link.
        self._logged_features: list[str] = []
        self._is_adapting = False
        self._listed: tuple[int, list[RecentSample]] = -1, []
        self.repeats = self.unlearned = 0
        self.revision = 0  # Rises whenever what this device was taught changes.
        self.refinements = 0  # Rises when the answers change otherwise.
        self.generation = 0  # Rises when the learner is rebuilt or replaced.

    @property
    def version(self) -> int:
        """Rises whenever an answer may change."""
        return self.revision + self.refinements + self.generation

    def open(self) -> None:
        """Load the stored state, or begin one. Raises SetupError if it must not be used."""
        with suppress(OSError):  # A read-only disk still allows predictions.
            make_private_folder(self.store.folder)
        if not self.reload():
            self.save()  # From here on, a change of settings is noticed.
        if self.config.task == "classification":
            self._open_review()
        if self.config.history and self.pipeline.learned == 0 and self.pipeline.learns:
            self._learn_history(self.config.history)
        self.tidy()
        log.info("model ready", model=self.name, learned=self.pipeline.learned)

    def close(self) -> None:
        if self.review:
            self.review.album.close()
        self.store.close()

    def new_learner(self) -> Learner:
        settings = self.settings
        return build_learner(
            self.config, settings.limits, keep_in=self.store.folder, threads=settings.threads
        )

    def reload(self) -> bool:
        """Rebuild from the store, dropping whatever a failed step did. False if it was empty."""
        settings = self.settings
        snapshot = self.store.load()
        pipeline = Pipeline(
            self.config,
            settings.limits,
            self.new_learner(),
            base_topic=Topics(settings.device_of(self.name)).model(self.name),
            repeat_window=settings.storage.repeat_window,
        )
        if snapshot:
            pipeline.restore(snapshot)
        quality = Quality()
        for group in self.store.groups():
            for happened in pipeline.replay(group):
                if isinstance(happened, list):
                    quality.observe(happened)
                else:
                    correct_scores(quality, happened)
        pipeline.is_replica = self.is_replica  # Only now: a journal from before then still counts.
        pipeline.assembler.next_step = max(pipeline.assembler.next_step, self._least_step())
        self.pipeline, self.quality = pipeline, quality
        self.generation += 1
        return snapshot is not None

    def _least_step(self) -> int:
        """Unlabelled frames take steps that no journal knows of."""
        if self.is_replica:
            # Ids are made from steps, so replicas must count apart. The gap also tells the
            # learner that its latest labels are old.
            return random.randrange(2**40, 2**41)
        takes_images = self.config.input == "image"
        return self.pipeline.assembler.next_step if self.generation and takes_images else 0

    def _open_review(self) -> None:
        self.review = Review(self.config, self.settings.storage, self.store.folder)
        album, assembler = self.review.album, self.pipeline.assembler
        pictures = album.pictures()
        assembler.next_step = max([assembler.next_step, *(each.step + 1 for each in pictures)])
        classes = {None, *(each.label for each in classifier_of(self.pipeline).classes())}
        album.remove([each.step for each in pictures if each.label not in classes])

    def _learn_history(self, path: Path) -> None:
        source = open_for_model(path, self.config, self.settings.limits)
        records, now, count = iter(source), time.time(), 0
        while batch := list(islice(records, HISTORY_BATCH)):
            count += len(batch)
            readings = []
            for record in batch:
                with suppress(InputError):  # One unreadable image must not keep the model down.
                    readings.append(to_reading(record, now))
            self.pipeline.process(readings)
        log.info(
            "learned from history",
            model=self.name,
            file=str(path),
            learned=self.pipeline.learned,
            of=count,
            notes=source.notes,
        )
        self.save_twice()

    def record(self, outcome: Outcome) -> None:
        """Queue a handled batch for the journal, score it, and keep what the page may show."""
        events, learns = outcome.events, self.pipeline.learns
        if outcome.entries and not self.is_replica:
            self.store.add(encode_entries(outcome.entries))
        self.quality.observe(events)
        self.repeats += outcome.repeats
        if not learns:
            self.unlearned += sum(event.target is not None for event in events)
        elif outcome.has_labels:
            self.revision += 1
            self.undo.note(events)
        if self.review:
            self.review.observe(outcome, classifier_of(self.pipeline), learns=learns)
        else:
            self.latest.extend(events)
        if (features := self.pipeline.assembler.features) != self._logged_features:
            self._logged_features = list(features)
            log.info("features", model=self.name, names=self._logged_features)

    def record_correction(self, correction: Correction) -> None:
        """Queue a correction that the pipeline has taken for the journal, and follow it."""
        self.store.add(encode_entries([correction]))
        correct_scores(self.quality, correction)
        self.revision += 1
        if self.review:
            self.review.correct(correction)

    def recent_samples(self) -> list[RecentSample]:
        """Judging them takes a while, so the list is kept until the model changes."""
        if self._listed[0] != self.version:
            self._listed = self.version, classifier_of(self.pipeline).recent_samples()
        return self._listed[1]

    def adapt(self, give_way: Callable[[], bool]) -> bool:
        """Do one step of background training, or return False if none is wanted."""
        was_adapting = self._is_adapting
        self._is_adapting = self.pipeline.learns and self.pipeline.learner.adapt(give_way)
        self.refinements += was_adapting and not self._is_adapting
        return self._is_adapting

    def tidy(self) -> None:
        """Drop the automatic snapshots and queued samples that have been kept long enough."""
        max_age = self.settings.storage.max_age
        self.snapshots.prune(max_age)
        self.undo.keep_within(self.snapshots.names())
        if self.review:
            self.review.expire(time.time() - max_age)

    def save(self) -> None:
        """Start a checkpoint, unless the journal cannot be brought up to date first."""
        if self.store.commit():
            self.store.checkpoint(self.pipeline.snapshot())

    def save_twice(self) -> bool:
        """For a change that is in no journal, which the checkpoint to fall back on must hold too.

        False if it could not be stored at all.
        """
        self.save()
        self.store.wait()
        if self.store.journal_problem or self.store.checkpoint_problem:
            return False
        self.save()
        self.store.wait()
        return True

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
            "frozen": pipeline.frozen,
            "unlearned": self.unlearned,
            **({"review_queue": len(self.review.queued())} if self.review else {}),
            **self.sharing,
            **pipeline.assembler.stats(),
            **pipeline.learner.stats(),
            **self.quality.summary(),
            "checkpoint_age_seconds": store.checkpoint_age,
            "checkpoint_bytes": store.checkpoint_bytes,
            "journal_bytes": store.journal_bytes,
            "unwritten_bytes": store.unwritten_bytes,
            "damaged_files": store.damaged_files,
        }
