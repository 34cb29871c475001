"""What `edged evaluate` does: choose the model, run a protocol, and gather the results."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from tqdm import tqdm

from edged.config.limits import Limits
from edged.config.load import describe_faults
from edged.config.model import ModelConfig
from edged.config.settings import Settings
from edged.errors import InputError
from edged.evaluation import clear, forgetting
from edged.evaluation.orders import Order, arrange
from edged.evaluation.report import Report
from edged.evaluation.stream import StreamRun
from edged.ingest.assembler import Assembler
from edged.ingest.files import Record, Source, open_source, to_reading
from edged.ingest.values import quote
from edged.learners.protocol import Learner
from edged.pipeline.factory import build_learner
from edged.pipeline.pipeline import Pipeline

NAMES_SHOWN = 12
PAPER_PROTOCOLS = {"forgetting": forgetting.run, "clear": clear.run}


@dataclass
class Job:
    train: Path
    test: Path | None = None
    model: str | None = None
    target: str | None = None
    task: str | None = None
    order: Order = "file"
    delay: int = 1
    protocol: Literal["stream", "forgetting", "clear"] = "stream"
    preset: str | None = None
    seed: int | None = None


@dataclass
class Result:
    reports: dict[str, Report]
    samples_per_s: float
    refused: int = 0
    notes: list[str] = field(default_factory=list)


def evaluate(job: Job, settings: Settings) -> Result:
    given = settings.choose_model(job.model)[1] if settings.models or job.model else None
    source = open_source(
        job.train, target=job.target, task=job.task, limits=settings.limits, config=given
    )
    config = _model_config(job, source, given)
    run = _stream if job.protocol == "stream" else _paper_protocol
    result = run(job, source, config, settings)
    result.notes[:0] = source.notes
    return result


def _model_config(job: Job, source: Source, given: ModelConfig | None) -> ModelConfig:
    chosen: dict[str, Any] = given.model_dump(exclude_unset=True) if given else {}
    chosen |= {"task": source.task, "input": source.input, "target": source.target}
    if job.seed is not None:
        chosen["seed"] = job.seed
    if job.preset:
        chosen[source.task] = {**chosen.get(source.task, {}), "preset": job.preset}
    try:
        return ModelConfig.model_validate(chosen)
    except ValidationError as error:
        cause = f"The options do not fit the settings: {describe_faults(error)}"
        raise InputError("bad_settings", cause, "Change one or the other") from None


def _progress(records: Iterable[Record], source: Source, name: str) -> Iterable[Record]:
    return tqdm(records, name, source.count, unit=" samples", leave=False, disable=None)


def _check_order(job: Job, config: ModelConfig) -> None:
    if job.order == "classes" and config.task == "regression":
        raise InputError(
            "no_classes",
            f"The target {config.target!r} was taken as a number, so it has no classes to order by",
            "Add --task classification",
        )
    if job.order != "file" and config.looks_back:
        cause = "Horizons, lags and rates need the rows in order of time"
        raise InputError("wrong_order", cause, "Leave out --order")
    if job.delay != 1 and config.horizon:
        cause = "The truth of a forecast already comes one horizon later"
        raise InputError("wrong_delay", cause, "Leave out --delay")


def open_test(path: Path, train: Source, config: ModelConfig, limits: Limits) -> Source:
    test = open_source(path, target=None, task=None, limits=limits, config=config, like=train)
    if test.input != train.input:
        cause = f"{path} holds {test.input} data, and the training file {train.input} data"
        raise InputError("wrong_input", cause, "Test on the same kind")
    test.check()  # Better now than after the training.
    return test.test or test


def _stream(job: Job, source: Source, config: ModelConfig, settings: Settings) -> Result:
    limits = settings.limits
    _check_order(job, config)
    test = open_test(job.test, source, config, limits) if job.test else source.test
    # However long the delay, no sample is to be dropped before its label comes.
    roomy = {"pending": max(limits.pending, job.delay + 1), "pending_size": 2**40}
    learner = build_learner(config, limits, threads=settings.threads)
    pipeline = Pipeline(config, limits.model_copy(update=roomy), learner)
    run = StreamRun(pipeline, job.delay)

    started = time.perf_counter()
    records = arrange(source, job.order, config.seed)
    reports = {"stream": run.train(_progress(records, source, "learning"))}
    result = Result(reports, run.rows / (time.perf_counter() - started))
    if features := pipeline.assembler.features:
        more = f" and {len(features) - NAMES_SHOWN} more" if len(features) > NAMES_SHOWN else ""
        names = ", ".join(map(quote, features[:NAMES_SHOWN]))
        result.notes.append(f"Predicted {quote(config.target)} from {names}{more}.")
    if not reports["stream"].figures["samples"]:
        result.notes.append("Every answer came before the first label, so none was scored.")
    if test:
        reports["test"] = run.test(_progress(test, test, "testing"))
    result.refused = run.refused
    if run.refused:
        result.notes.append(f"{run.refused} refused. The first was {run.first_refusal}")
    return result


def _paper_protocol(job: Job, source: Source, config: ModelConfig, settings: Settings) -> Result:
    if config.task != "regression" or job.test or job.delay != 1 or job.order != "file":
        raise InputError(
            "wrong_protocol",
            f"The {job.protocol} protocol takes one regression table, and splits and orders it",
            "Leave out --test, --delay and --order, or use --protocol stream",
        )

    def make_learner() -> Learner:
        return build_learner(config, settings.limits)

    assembler, now = Assembler(config, settings.limits), time.time()
    rows, targets = [], []
    for record in _progress(source, source, "reading"):
        for event in assembler.add(to_reading(record, now)):
            if event.target is not None and isinstance(event.sample.inputs, dict):
                rows.append(event.sample.inputs)
                targets.append(float(event.target))
    started = time.perf_counter()
    report = PAPER_PROTOCOLS[job.protocol](make_learner, rows, targets, seed=config.seed)
    return Result({job.protocol: report}, len(rows) / (time.perf_counter() - started))
