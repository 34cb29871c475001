"""What `edged grid` does: one class-by-class run for each method, sparsity, buffer and seed."""

import multiprocessing
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from edged.config.load import describe_faults
from edged.config.model import ModelConfig
from edged.config.settings import Settings
from edged.errors import InputError, SetupError
from edged.evaluation.grid_course import Course, Examples, Reader
from edged.evaluation.grid_run import run_course
from edged.evaluation.job import open_test
from edged.ingest.files import Source, open_source

_HELD_OUT = 5  # With no test data, one sample in this many is kept for it, as in the paper.


class Cell(NamedTuple):
    method: str
    sparsity: int  # Per cent.
    buffer: int  # Samples.


class Run(NamedTuple):
    cell: Cell
    seed: int
    figures: dict[str, float]


@dataclass
class Plan:
    train: Path
    test: Path | None
    target: str | None
    model: str | None
    preset: str
    backbone: str | None
    from_scratch: bool
    per_class: int | None
    methods: Sequence[str]
    sparsities: Sequence[int]
    buffers: Sequence[int]
    seeds: int

    def cells(self) -> list[Cell]:
        axes = product(self.buffers, self.methods, self.sparsities)
        return list(dict.fromkeys(Cell(method, share, size) for size, method, share in axes))


class Grid:
    """Reads and encodes the data at once, so that a fault in it shows before any training."""

    def __init__(self, plan: Plan, settings: Settings) -> None:
        self._plan, self._limits = plan, settings.limits
        given = settings.choose_model(plan.model)[1] if settings.models or plan.model else None
        source = open_source(
            plan.train, target=plan.target, task="classification", limits=self._limits, config=given
        )
        self._config = _model_config(plan, source, given)
        reader = Reader(self._config, self._limits)
        self._train, self._test = self._read(reader, source)
        self.notes = [*source.notes, f"{len(self._train)} to learn, {len(self._test)} to test"]
        if reader.refusals:
            self.notes.append(f"{len(reader.refusals)} refused. The first: {reader.refusals[0]}")

    def runs(self) -> Iterator[Run]:
        # Each run is forked from a process that has imported torch and holds no data.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["torch", __name__])
        for seed in range(self._plan.seeds):
            with tempfile.TemporaryDirectory(prefix="edged-grid-") as folder:
                course = Course.write(Path(folder), self._train, self._test, seed)
                for cell in self._plan.cells():
                    with ProcessPoolExecutor(1, context) as process:
                        config = self._cell_config(cell, seed)
                        run = process.submit(run_course, course, config, self._limits)
                    if isinstance(run.exception(), BrokenExecutor):
                        cause = f"The run of {cell.method} was killed, probably for lack of memory"
                        raise SetupError("run_killed", cause, "Try a smaller backbone or buffer")
                    yield Run(cell, seed, run.result())

    def _read(self, reader: Reader, source: Source) -> tuple[Examples, Examples]:
        held_out = source.test
        if self._plan.test:
            held_out = open_test(self._plan.test, source, self._config, self._limits)
        train = reader.read(source, self._plan.per_class)
        if held_out:
            test = reader.read(held_out, self._plan.per_class)
        else:
            train.sort(key=lambda example: example[1])
            test = train[_HELD_OUT - 1 :: _HELD_OUT]
            del train[_HELD_OUT - 1 :: _HELD_OUT]
        classes = {label for _, label in train}
        test = [example for example in test if example[1] in classes]
        if not (2 <= len(classes) <= self._limits.classes and test):
            raise InputError(
                "unfit_for_grid",
                f"A grid needs 2 to {self._limits.classes} classes and test samples of them, "
                f"and {self._plan.train} gives {len(classes)} and {len(test)}",
                "Check --target and --test, or give more samples",
            )
        return train, test

    def _cell_config(self, cell: Cell, seed: int) -> ModelConfig:
        chosen = {
            "method": cell.method,
            "sparsity": cell.sparsity / 100,
            "buffer_samples": cell.buffer,
        }
        replay = self._config.replay.model_copy(update=chosen)
        return self._config.model_copy(update={"replay": replay, "seed": seed})


def _model_config(plan: Plan, source: Source, given: ModelConfig | None) -> ModelConfig:
    chosen: dict[str, Any] = given.model_dump(exclude_unset=True) if given else {}
    chosen.pop("sharing", None)  # A run has no peers, and only one preset could have them.
    chosen |= {"task": "classification", "input": source.input, "target": source.target}
    chosen.setdefault("classification", {})["preset"] = plan.preset
    if source.input != "image" and (plan.backbone or plan.from_scratch):
        cause = f"{plan.train} holds sensor rows, which have a network of their own"
        raise InputError("wrong_input", cause, "Leave out --backbone and --from-scratch")
    if plan.backbone:
        chosen["backbone"] = plan.backbone
    if plan.from_scratch:
        if plan.preset != "paper":
            raise InputError(
                "needs_backbone",
                "The default preset needs a pretrained backbone",
                "Leave out --from-scratch or --preset",
            )
        chosen.setdefault("replay", {})["from_scratch"] = True
    try:
        return ModelConfig.model_validate(chosen)
    except ValidationError as error:
        cause = f"The options do not fit the settings: {describe_faults(error)}"
        raise InputError("bad_settings", cause, "Change one or the other") from None
