"""The forgetting and CLeaR-style protocols."""

import json

import numpy as np
import pytest

from edged.cli import main
from edged.evaluation import clear, forgetting
from edged.samples import Answer
from tests.regression.plant import plant


class Recorder:
    """Answers with the mean of the latest 50 targets."""

    def __init__(self):
        self.rows, self.targets = [], []

    def learn(self, samples, targets):
        self.rows += [sample.inputs["row"] for sample in samples]
        self.targets += targets

    def predict(self, samples):
        mean = np.mean(self.targets[-50:])
        return [Answer(mean, {"lower": mean, "upper": mean})] * len(samples)

    def stats(self):
        return {}


def record(protocol):
    learner = Recorder()
    rows, targets = [{"row": row} for row in range(2000)], [float(row) for row in range(2000)]
    return learner, protocol.run(lambda: learner, rows, targets, seed=3).figures


def test_high_targets_vanish_from_the_middle_and_test_rows_are_never_taught():
    learner, figures = record(forgetting)
    train, test = forgetting.split(2000, 3)
    assert (len(test), set(test) & set(learner.rows)) == (400, set())
    middle = [row for row in train[640:1120] if row <= np.percentile(test, 70)]
    assert learner.rows == [*train[:640], *middle, *train[1120:]]
    assert figures["degradation"] == pytest.approx(
        figures["mse_during"] / figures["mse_before"] - 1
    )
    assert figures["degradation"] > 0.5
    assert figures["mse"] == pytest.approx(np.mean((test - np.mean(learner.targets[-50:])) ** 2))


def test_clear_warms_up_then_updates_once_in_order_and_holds_out_the_end():
    learner, figures = record(clear)
    assert sorted(learner.rows[:-1200]) == sorted([*range(400)] * clear.WARM_UP_PASSES)
    assert learner.rows[-1200:] == list(range(400, 1600))
    scaled = np.arange(2000) / 1999
    before, after = figures["warm_up_mse_before"], figures["warm_up_mse_after"]
    assert after == pytest.approx(np.mean((scaled[:400] - scaled[1550:1600].mean()) ** 2))
    assert figures["forgetting_ratio"] == pytest.approx(after / before - 1)
    assert figures["mse"] < figures["frozen_mse"]


def write(path, rows, targets):
    lines = (f"{row['load']},{row['air']},{y}\n" for row, y in zip(rows, targets, strict=True))
    path.write_text("load,air,nox\n" + "".join(lines))
    return str(path)


@pytest.mark.parametrize(
    ("protocol", "figure", "preset"),
    [("forgetting", "degradation", "default"), ("clear", "forgetting_ratio", "paper")],
)
def test_evaluate_gives_a_table_json_and_plots(tmp_path, capsys, protocol, figure, preset):
    table, plot = write(tmp_path / "plant.csv", *plant(400)), tmp_path / "curves.svg"
    options = ["--protocol", protocol, "--preset", preset, "--plot", str(plot), "--json"]
    assert main(["evaluate", table, *options]) == 0
    *lines, last = capsys.readouterr().out.splitlines()
    figures = json.loads(last)[protocol]
    printed = dict(line.split() for line in lines if line.startswith("  "))
    assert {name: float(text) for name, text in printed.items()} == pytest.approx(figures, 1e-5)
    assert figure in figures
    assert figures["r2"] > 0.8
    assert figures["prototypes"] > 0
    assert all(f"<!-- {curve} -->" in plot.read_text() for curve in ("r2", "prototypes"))


@pytest.mark.parametrize(
    ("count", "flat", "plot", "cause"),
    [
        (50, False, "a.png", "needs 100 labelled rows"),
        (150, True, "a.png", "varies more"),
        (150, False, "missing/a.png", "could not be saved"),
        (150, False, "a.doc", "could not be saved"),
    ],
)
def test_a_run_that_cannot_work_says_why(tmp_path, capsys, count, flat, plot, cause):
    rows, targets = plant(count)
    table = write(tmp_path / "plant.csv", rows, 0 * targets + 1.5 if flat else targets)
    options = ["--task", "regression", "--protocol", "forgetting", "--plot", str(tmp_path / plot)]
    assert main(["evaluate", table, *options]) == 1
    assert cause in capsys.readouterr().err
