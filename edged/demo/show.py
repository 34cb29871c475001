"""What the demo feeds the daemon, and what it prints of the published answers."""

import sys
import time
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path

from tqdm import tqdm

from edged.config.limits import Limits
from edged.demo.simulated import PARTS, boiler_rows, part_frames
from edged.demo.stage import Stage, staged
from edged.evaluation.orders import arrange
from edged.evaluation.scores import scores_for
from edged.feeding import Feeder, Prediction
from edged.ingest.files import Record, open_source
from edged.samples import Answer

BOILER_STAGES = (25, 100, 250, 500, 1000, 2000, 3000)
TAUGHT_FRAMES, TESTED_FRAMES = 12, 10


def show_simulated(*, keep_running: bool) -> None:
    models = {"nox": {"task": "regression", "target": "nox"}}
    if all(map(find_spec, ("PIL", "onnxruntime", "timm"))):
        models["parts"] = {"task": "classification", "input": "image"}
        print("Starting a broker and the daemon. The first start fetches a backbone (22 MB).")
    else:
        print('Starting a broker and the daemon. For images too: pip install ".[vision]"')
    with staged(models) as stage:
        rows = boiler_rows(sys.maxsize)
        print("\nSimulated data: a boiler's NOx from four sensors, with a drifting baseline.")
        _show_learning(stage, "nox", rows, BOILER_STAGES)
        if "parts" in models:
            _show_new_class(stage)
        if keep_running:
            _print_addresses(stage)
            _keep_feeding(stage, rows)


def show_own(path: Path, target: str | None, task: str | None, *, keep_running: bool) -> None:
    source = open_source(path, target=target, task=task, limits=Limits())
    print("Starting a broker and the daemon.")
    model = {"task": source.task, "input": source.input, "target": source.target}
    with staged({"yours": model}) as stage:
        print(f"\n{path}: {source.task} of {source.target!r}, each sample answered before learned.")
        records = arrange(source, "shuffled" if source.input == "image" else "file", seed=0)
        _show_learning(stage, "yours", iter(records), (25 * 2**n for n in range(64)))
        print(*source.notes, sep="\n")
        if keep_running:
            _print_addresses(stage)
            stage.daemon.wait()


def _feed(
    stage: Stage, name: str, records: Iterable[Record], *, labelled: bool = True
) -> dict[str, float | None]:
    """Publish over MQTT, and score the predictions that come back."""
    scores = scores_for(stage.settings.models[name].task)

    def score(record: Record, prediction: Prediction) -> None:
        if record.target is not None:
            scores.add(Answer(prediction["value"], prediction), record.target)

    watched = tqdm(records, unit=" samples", leave=False, delay=2, disable=None)
    tally = Feeder(stage.settings, name, score).feed(watched, labelled=labelled)
    for error in tally.errors:
        print(f"  refused {error}")
    return scores.figures()


def _show_learning(stage: Stage, name: str, records: Iterator[Record], ends: Iterable[int]) -> None:
    start = 0
    for end in ends:
        part = list(islice(records, end - start))
        if not part:
            return
        figures = _feed(stage, name, part)
        if figures.get("mae") is not None:
            result = f"error {figures['mae']:<9.4g} 90% interval held {figures['coverage']:.0%}"
        else:
            result = f"accuracy {figures['accuracy']:.0%}" if figures.get("accuracy") else ""
        print(f"  samples {start + 1:>6} to {start + len(part):<7} {result}")
        start += len(part)


def _show_new_class(stage: Stage) -> None:
    print(f"\nSimulated data: drawn images of parts. Each is taught from {TAUGHT_FRAMES} frames.")
    for taught in (PARTS[:2], PARTS[2:]):
        for part in taught:
            _feed(stage, "parts", part_frames(part, TAUGHT_FRAMES, seed=0))
        results = []
        for part in PARTS:
            figures = _feed(
                stage, "parts", part_frames(part, TESTED_FRAMES, seed=1), labelled=False
            )
            results.append(f"{part} {figures['accuracy']:.0%}")
        print(f"  taught {' and '.join(taught) + ':':<16} new frames right: {', '.join(results)}")


def _print_addresses(stage: Stage) -> None:
    settings = stage.settings
    print(
        "\nStill running; Ctrl-C stops it and deletes what it learned.",
        f"  broker    {settings.mqtt.address}, topics edged/demo/#",
        f"  page      http://{settings.http.listen}/",
        f"  figures   edged ctl stats -c {stage.settings_file}",
        sep="\n",
        flush=True,
    )


def _keep_feeding(stage: Stage, rows: Iterator[Record]) -> None:
    for seed, part in enumerate(cycle(PARTS), start=2):
        _feed(stage, "nox", islice(rows, 2))
        if "parts" in stage.settings.models:
            _feed(stage, "parts", part_frames(part, 1, seed), labelled=False)
        time.sleep(1)
