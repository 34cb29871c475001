"""Decode, drop repeats, assemble, predict and learn, for one model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import cast

from msgspec.structs import replace

from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.errors import InputError, SetupError
from edged.ingest.assembler import Assembler
from edged.ingest.decoder import Decoder
from edged.learners.classification.corrections import Correctable, too_many_classes
from edged.learners.protocol import FrameEncoder, Learner, Snapshot
from edged.pipeline.corrections import apply_correction
from edged.pipeline.entries import Correction, DecoderState, Entry, Lesson, decode_group
from edged.pipeline.repeats import Repeats, key_of
from edged.samples import Event, Message, Reading, Sample, Target

LEARNER, REPEATS = "learner.", "repeats."


@dataclass
class Outcome:
    """What came of a batch."""

    events: list[Event] = field(default_factory=list)  # Each sample now has its answer.
    errors: list[tuple[Message | None, InputError]] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # For the journal.
    has_labels: bool = False  # If so, the entries must be on flash before any acknowledgement.
    repeats: int = 0
    answered_early: bool = False
    frames: list[tuple[Sample, bytes]] = field(default_factory=list)  # With the files they came as.


class Pipeline:
    """Reads no clock and no file, so the same entries always give the same model."""

    def __init__(
        self,
        config: ModelConfig,
        limits: Limits,
        learner: Learner,
        *,
        base_topic: str = "edged/device/model",
        repeat_window: float = 0,
    ) -> None:
        self.config, self._limits, self.learner = config, limits, learner
        self.decoder = Decoder(config, limits, base_topic)
        self.assembler = Assembler(config, limits)
        self._takes_images = config.input == "image"
        self.repeats = Repeats(repeat_window)
        self.frozen = self.is_replica = False
        self.refused_peers: set[str] = set()
        self.learned = 0

    @property
    def learns(self) -> bool:
        """If not, labels only score the answers."""
        return not (self.frozen or self.is_replica)

    def handle(
        self, messages: Sequence[Message], answer_early: Callable[[Event], None] | None = None
    ) -> Outcome:
        """`answer_early` is given a lone labelled sample's answer before the sample is learned."""
        outcome = Outcome()
        readings: list[Reading] = []
        sources: list[Message | None] = []
        for message in messages:
            for decoded in self.decoder.decode(message):
                if isinstance(decoded, InputError):
                    outcome.errors.append((message, decoded))
                else:
                    readings.append(decoded)
                    sources.append(message)
        if self.decoder.changed:
            self.decoder.changed = False
            outcome.entries.append(DecoderState(self.decoder.snapshot()))
        self._admit_all(readings, sources, outcome)
        if answer_early and len(messages) == len(outcome.events) == 1:
            (event,) = outcome.events
            if event.asks and event.target is not None and self.learns:
                (event.sample.answer,) = self.learner.predict([event.sample])
                answer_early(event)
                outcome.answered_early = True
        self.run(outcome.events)
        return outcome

    def process(self, readings: Sequence[Reading]) -> Outcome:
        """Take readings that came from a file."""
        outcome = Outcome()
        self._admit_all(readings, [None] * len(readings), outcome)
        self.run(outcome.events)
        return outcome

    def teach(self, sample: Sample, label: str, arrived: float) -> Outcome:
        """Learn the class of a sample that has had its answer, even if it is no longer pending."""
        self._make_room(self._classes(), label)
        outcome = Outcome(entries=[Lesson(sample, label, arrived, None)], has_labels=True)
        self._admit_lesson(sample, label, outcome)
        self.run(outcome.events)
        return outcome

    def _admit_all(
        self, readings: Sequence[Reading], sources: Sequence[Message | None], outcome: Outcome
    ) -> None:
        encoded = self._encode_frames(readings) if self._takes_images else {}
        teaches_classes = self.learns and any(isinstance(r.target, str) for r in readings)
        classes = self._classes() if teaches_classes else None
        admit = self._admit if self.learns else self._admit_unlearned
        warnings = self.assembler.warnings
        for index, (reading, source) in enumerate(zip(readings, sources, strict=True)):
            try:
                frame = encoded.get(index)
                if isinstance(frame, InputError):
                    raise frame
                if classes is not None and reading.target is not None:
                    self._make_room(classes, reading.target)
                admit(reading, frame, source, outcome)
            except InputError as error:
                error.id = error.id or reading.id
                outcome.errors.append((source, error.detached()))
            while warnings:
                outcome.errors.append((source, warnings.popleft()))

    def _classes(self) -> set[Target]:
        return {summary.label for summary in cast(Correctable, self.learner).classes()}

    def _make_room(self, classes: set[Target], label: Target) -> None:
        """Refuse a class too many here, since a learner takes its batch whole or not at all."""
        if label not in classes and len(classes) >= self._limits.classes:
            raise too_many_classes(self._limits.classes)
        classes.add(label)

    def _encode_frames(self, readings: Sequence[Reading]) -> dict[int, bytes | InputError]:
        from edged.pipeline.frames import encode_frames  # Needs the vision extra.

        return encode_frames(readings, cast(FrameEncoder, self.learner), self.config, self._limits)

    def _admit(
        self, reading: Reading, frame: bytes | None, source: Message | None, outcome: Outcome
    ) -> None:
        """Turn one reading into events and journal entries, or raise InputError."""
        arrived, key = reading.arrived, None
        if reading.id is not None and reading.target is not None and reading.kind == "sample":
            key = key_of(reading.id, reading.time, reading.values, reading.target, reading.image)
        redelivered = source is not None and source.redelivered
        if key is not None and self.repeats.has(key, arrived, redelivered=redelivered):
            outcome.repeats += 1
            outcome.events.append(Event(self._answer_again(reading, frame)))
            return

        events = self._assemble(reading, frame, outcome)
        if key is not None:
            self.repeats.add(key, arrived)
        for event in events:
            if event.target is not None and key is None and reading.id is not None:
                self._admit_late_label(event, arrived, outcome)
            elif event.target is not None and self._takes_images:
                outcome.entries.append(Lesson(event.sample, event.target, arrived, key))
            outcome.has_labels |= event.target is not None
        outcome.events += events
        if not self._takes_images:
            outcome.entries.append(reading)
            outcome.has_labels |= reading.target is not None

    def _admit_unlearned(
        self, reading: Reading, frame: bytes | None, source: Message | None, outcome: Outcome
    ) -> None:
        """What is not learned now must not count as a repeat when it is sent again."""
        if self.is_replica and reading.target is not None and reading.kind != "fields":
            outcome.errors.append((source, _not_for_replicas(reading.id)))
            if reading.kind == "label":
                return
        outcome.events += self._assemble(reading, frame, outcome)
        if not self._takes_images:
            outcome.entries.append(reading)

    def _assemble(self, reading: Reading, frame: bytes | None, outcome: Outcome) -> list[Event]:
        if frame is None or reading.image is None:
            return self.assembler.add(reading)
        events = self.assembler.add(replace(reading, image=frame))
        outcome.frames += [(event.sample, reading.image) for event in events if event.asks]
        return events

    def _admit_lesson(self, sample: Sample, target: Target, outcome: Outcome) -> None:
        self.assembler.next_step = max(self.assembler.next_step, sample.step + 1)
        self.assembler.settle(sample)
        outcome.events.append(Event(sample, target, asks=False))

    def _admit_late_label(self, event: Event, arrived: float, outcome: Outcome) -> None:
        """A sample and its label can both come twice, and would then be matched twice."""
        key = key_of(event.sample.id, event.sample.inputs, event.target)
        if self.repeats.has(key, arrived, redelivered=True):  # A replay must decide the same.
            event.target = None
            outcome.repeats += 1
            return
        self.repeats.add(key, arrived)
        if self._takes_images and event.target is not None:
            outcome.entries.append(Lesson(event.sample, event.target, arrived, key))

    def _answer_again(self, repeat: Reading, frame: bytes | None) -> Sample:
        """A repeat still gets its prediction, but takes no step and changes nothing."""
        known = ((name, repeat.values.get(name)) for name in self.assembler.features)
        inputs = frame or {name: value for name, value in known if value is not None}
        time = repeat.arrived if repeat.time is None else repeat.time
        return Sample(self.assembler.next_step, repeat.id or "", time, inputs)

    def run(self, events: Sequence[Event]) -> None:
        """Hand each unbroken run of questions, or of lessons, to the learner as one batch."""
        wanted = (event for event in events if event.asks or event.target is not None)
        if not self.learns:
            wanted = (Event(event.sample) for event in events if event.asks)
        for is_question, run in groupby(wanted, lambda event: event.target is None):
            batch = list(run)
            samples = [event.sample for event in batch]
            if is_question:
                answers = self.learner.predict(samples)
            else:
                answers = self.learner.learn(samples, [cast(Target, e.target) for e in batch])
                self.learned += len(batch)
            for sample, answer in zip(samples, answers, strict=True):
                sample.answer = answer

    def replay(self, group: bytes) -> list[list[Event] | Correction]:
        """Apply journal entries again, in silence, and return what happened in order."""
        happened: list[list[Event] | Correction] = []
        outcome = Outcome()
        for entry in (entry for entries in decode_group(group) for entry in entries):
            match entry:
                case Reading():
                    self._replay_reading(entry, outcome)
                case Lesson(sample, target, arrived, repeat_key):
                    if repeat_key is not None:
                        self.repeats.add(repeat_key, arrived)
                    self._admit_lesson(sample, target, outcome)
                case DecoderState(state):
                    self.decoder.restore(state)
                case _:
                    self.run(outcome.events)
                    with suppress(InputError):  # Its sample was lost, or the settings changed.
                        apply_correction(self, entry)
                    happened += [outcome.events, entry]
                    outcome = Outcome()
        self.assembler.warnings.clear()
        self.run(outcome.events)
        return [*happened, outcome.events]

    def _replay_reading(self, reading: Reading, outcome: Outcome) -> None:
        try:
            (self._admit if self.learns else self._admit_unlearned)(reading, None, None, outcome)
        except InputError as error:  # It was accepted once, so the settings must have changed.
            outcome.errors.append((None, error.detached()))

    def fingerprint(self) -> dict[str, str]:
        return {**self.assembler.fingerprint(), **self.learner.fingerprint()}

    def snapshot(self) -> Snapshot:
        learned = self.learner.snapshot()
        arrays = {LEARNER + name: array for name, array in learned.arrays.items()}
        arrays |= {REPEATS + name: array for name, array in self.repeats.snapshot().items()}
        meta = {
            "fingerprint": self.fingerprint(),
            "learned": self.learned,
            "frozen": self.frozen,
            "refused_peers": sorted(self.refused_peers),
            "learner": learned.meta,
            "assembler": self.assembler.snapshot(),
            "decoder": self.decoder.snapshot(),
        }
        return Snapshot(arrays, meta, learned.blobs)

    def restore(self, snapshot: Snapshot) -> None:
        """Raises SetupError, before changing anything, if the state would mean something else."""
        meta, arrays = snapshot.meta, snapshot.arrays
        if changes := self.differences(meta["fingerprint"]):
            raise SetupError(
                "settings_changed",
                f"The stored model was learned under other settings: {changes}",
                "Put them back, or give the model a new name to start afresh beside the old one",
            )
        learned = {
            name.removeprefix(LEARNER): array
            for name, array in arrays.items()
            if name.startswith(LEARNER)
        }
        self.learner.restore(Snapshot(learned, meta["learner"], snapshot.blobs))
        self.assembler.restore(meta["assembler"])
        self.decoder.restore(meta["decoder"])
        self.repeats.restore(arrays[REPEATS + "keys"], arrays[REPEATS + "arrivals"])
        self.learned, self.frozen = meta["learned"], meta["frozen"]
        self.refused_peers = set(meta["refused_peers"])

    def differences(self, stored: dict[str, str]) -> str:
        """How a fingerprint differs from this pipeline's, in words; empty if it does not."""
        return "; ".join(
            f"{key} was {stored[key]!r} and is now {value!r}"
            for key, value in self.fingerprint().items()
            if stored.get(key, value) != value
        )


def _not_for_replicas(id: str | None) -> InputError:
    return InputError(
        "replica",
        "This label went to a replica, which answers but does not learn",
        "Send labelled samples to the topic of the device that it follows",
        id=id,
    )
