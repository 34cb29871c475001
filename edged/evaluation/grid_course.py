"""A data set as a series of tasks, encoded once so that a grid's runs only train and answer."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.errors import InputError
from edged.evaluation.orders import arrange, class_groups
from edged.ingest.assembler import Assembler
from edged.ingest.files import Record, to_reading
from edged.learners.protocol import FrameEncoder
from edged.pipeline.factory import build_learner
from edged.samples import Row, Sample

Inputs = Row | bytes
Examples = list[tuple[Inputs, str]]
_BATCH = 64


class Reader:
    """Turns labelled records into what a learner takes, as the daemon would."""

    def __init__(self, config: ModelConfig, limits: Limits) -> None:
        self._config, self._limits = config, limits
        self._assembler = Assembler(config, limits)
        self._learner = build_learner(config, limits)
        self.refusals: list[InputError] = []

    def read(self, records: Iterable[Record], per_class: int | None) -> Examples:
        """The first `per_class` of each class, or all."""
        examples: Examples = []
        counts = Counter[object]()
        for record in records:
            if record.target is None or counts[record.target] == per_class:
                continue
            try:
                examples += self._examples(record)
                counts[record.target] += 1
            except InputError as error:
                self.refusals.append(error)
        return examples

    def _examples(self, record: Record) -> Examples:
        reading = to_reading(record, 0.0)
        if isinstance(self._learner, FrameEncoder):
            from edged.pipeline.frames import encode_frames  # Needs the vision extra.

            frame = encode_frames([reading], self._learner, self._config, self._limits)[0]
            if isinstance(frame, InputError):
                raise frame
            reading = replace(reading, image=frame)
        events = self._assembler.add(reading)
        return [(e.sample.inputs, str(e.target)) for e in events if e.target is not None]


@dataclass(frozen=True)
class Course:
    """Tasks in temporary files, so that the data does not count in a run's memory."""

    folder: Path
    tasks: int

    @classmethod
    def write(cls, folder: Path, train: Examples, test: Examples, seed: int) -> "Course":
        """In the order of `edged evaluate --order classes` with this seed."""
        records = (Record({}, label, str(index)) for index, (_, label) in enumerate(train))
        ordered = [train[int(str(record.id))] for record in arrange(records, "classes", seed)]
        groups = class_groups(sorted({label for _, label in train}), seed)
        for task, group in enumerate(map(set, groups)):
            for name, examples in (("train", ordered), ("test", test)):
                own = (example for example in examples if example[1] in group)
                with (folder / f"{name}{task}").open("wb") as file:
                    while batch := list(islice(own, _BATCH)):
                        pickle.dump(batch, file)
        return cls(folder, len(groups))

    def batches(self, name: str, task: int, step: int) -> Iterator[tuple[list[Sample], list[str]]]:
        """Samples and their classes, from the `train` or `test` part, numbered from `step`."""
        with (self.folder / f"{name}{task}").open("rb") as file:
            while file.peek(1):
                batch: Sequence[tuple[Inputs, str]] = pickle.load(file)
                samples = [Sample(n, str(n), 0.0, x) for n, (x, _) in enumerate(batch, step)]
                step += len(batch)
                yield samples, [label for _, label in batch]
