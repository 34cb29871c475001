import json
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.cli import main
from edged.evaluation.orders import arrange
from edged.ingest.files import Record
from edged.samples import Answer


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments):
        assert main(["evaluate", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    return evaluate


def test_a_table_is_scored_on_the_stream_and_on_held_out_rows(evaluate, boiler, tmp_path):
    plot = tmp_path / "curves.png"
    result = evaluate(boiler("a.csv", 1500), "--test", boiler("b.csv", 300, seed=1), "--plot", plot)
    for part in ("stream", "test"):
        assert {"mae", "mse", "r2", "coverage"} <= set(result[part])
    assert (result["stream"]["samples"], result["test"]["samples"]) == (1499, 300)
    assert result["test"]["r2"] > 0.85
    assert result["samples_per_s"] > 0
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_delayed_label_is_not_known_any_sooner(evaluate, tmp_path):
    """A random walk can be followed only as closely as its last known value allows."""
    chance, level, lines = random.Random(0), 0.0, ["noise,level"]
    for _ in range(600):
        level += chance.gauss(0, 1)
        lines.append(f"{chance.random()},{level}")
    (table := tmp_path / "walk.csv").write_text("\n".join(lines))
    prompt, late = (evaluate(table, "--delay", delay)["stream"] for delay in (1, 25))
    assert 0.7 < prompt["mae"] < 1.5
    assert late["mae"] > 3
    assert late["samples"] == 600 - 25


def test_an_undefined_figure_is_null_and_not_absent(evaluate, boiler, tmp_path):
    unscored = evaluate(boiler("a.csv", 30), "--delay", 100)["stream"]
    assert [unscored[name] for name in ("mae", "mse", "r2", "coverage")] == [None] * 4
    (table := tmp_path / "flat.csv").write_text("a,b\n" + "3,5\n1,5\n" * 10)
    assert evaluate(table)["stream"]["r2"] is None


@pytest.mark.parametrize(
    ("name", "values", "figure"),
    [
        ("fault", ["0.0", "1.0"], "accuracy"),
        ("Label", [0, 1, 2], "accuracy"),
        ("class", [-1, 1], "accuracy"),
        ("people", [0, 1, 2], "mae"),
        ("people", [2, 3], "mae"),
        ("label", [0.5, 1, 2], "mae"),
        ("label", range(60), "mae"),
    ],
)
def test_numbered_classes_are_told_from_amounts(evaluate, tmp_path, name, values, figure):
    rows = "".join(f"{float(value) + 0.25},{value}\n" for value in values)
    (table := tmp_path / "a.csv").write_text(f"x,{name}\n{rows * 5}")
    assert figure in evaluate(table)["stream"]


class Lookup:
    """Answers with the target last taught for the same features, so a right score has no error."""

    def __init__(self, *_, **__):
        self.targets = {}

    def predict(self, samples):
        values = (self.targets.get(str(sample.inputs), 0) for sample in samples)
        return [Answer(it, {"lower": it, "upper": it}) for it in values]

    def learn(self, samples, targets):
        answers = [it.answer or self.predict([it])[0] for it in samples]
        self.targets |= {str(it.inputs): y for it, y in zip(samples, targets, strict=True)}
        return answers

    def adapt(self):
        return False

    def stats(self):
        return {}


@pytest.fixture
def wave(tmp_path, monkeypatch):
    """Write settings, and hourly rows of `y`, which counts from 1 to 12, a copy and a total."""
    monkeypatch.setattr("edged.evaluation.job.build_learner", Lookup)

    def write(settings, test_start):
        total = 0
        for name, hours in (("a.csv", range(400)), ("b.csv", range(test_start, test_start + 96))):
            lines = ["time,copy,total,y"]
            for hour in hours:
                y = 1 + hour % 12
                total += 3600 * y
                lines.append(f"{1_700_000_000 + 3600 * hour},{y},{total},{y}")
            (tmp_path / name).write_text("\n".join(lines))
        (tmp_path / "s.toml").write_text(f'[models.m]\ntask = "regression"\n{settings}')
        return tmp_path / "a.csv", "--test", tmp_path / "b.csv", "-c", tmp_path / "s.toml"

    return write


FORECAST = 'target = "y"\nhorizon = "6h"\nignore = "total"'


@pytest.mark.parametrize(
    ("settings", "test_start", "delay", "samples"),
    [
        ('target = "y"\nfields.y = { scale = 1000, offset = -50 }', 400, 1, 96),
        ('target = "total"\nfields.total.rate = true', 400, 3, 96),
        ('target = "y"\nlearn_when.copy.above = 3', 400, 1, 72),
        (FORECAST, 400, 1, 90),
        (FORECAST, 24, 1, 90),
        ('target = "y"\nlags = ["6h", "12h"]\nignore = ["copy", "total"]', 400, 1, 96),
    ],
    ids=["scale", "rate", "learn_when", "horizon", "horizon, earlier", "lags"],
)
def test_held_out_truths_are_treated_like_the_rest(
    evaluate, wave, settings, test_start, delay, samples
):
    test = evaluate(*wave(settings, test_start), "--delay", delay)["test"]
    assert (test["samples"], test["mae"]) == (samples, 0)


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        (FORECAST, ["--delay", "5"], "Leave out --delay"),
        (FORECAST, ["--order", "shuffled"], "Leave out --order"),
        ('target = "y"\nhorizon = "10m"', [], "one horizon after another row"),
        (
            'target = "y"\nfeatures = ["copy", "total"]',
            ["--target", "copy"],
            "cannot also be a feature",
        ),
    ],
)
def test_options_that_would_give_a_wrong_score(wave, capsys, settings, options, cause):
    assert main(["evaluate", *map(str, wave(settings, 400)), *options]) == 1
    assert cause in capsys.readouterr().err


def test_held_out_columns_and_classes_may_be_spelled_otherwise(evaluate, tmp_path):
    rows = [(n % 2 + n / 1000, ("good", "bad")[n % 2]) for n in range(100)]
    (tmp_path / "a.csv").write_text("gap,grade\n" + "".join(f"{x},{y}\n" for x, y in rows))
    (tmp_path / "b.csv").write_text("Grade;GAP\n" + "".join(f"{y.upper()};{x}\n" for x, y in rows))
    assert evaluate(tmp_path / "a.csv", "--test", tmp_path / "b.csv")["test"]["accuracy"] == 1


@pytest.mark.parametrize(("protocol", "figure"), [("forgetting", "degradation"), ("clear", "mse")])
def test_the_papers_protocols(evaluate, boiler, protocol, figure):
    assert figure in evaluate(boiler("a.csv", 300), "--protocol", protocol)[protocol]


def test_images_class_by_class(evaluate, parts):
    result = evaluate(parts("train", 8), "--test", parts("test", 4), "--order", "classes")
    assert result["test"]["accuracy"] > 0.9
    assert result["stream"]["accuracy"] <= 21 / 24  # No class can be known before it is taught.


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "sulphur"], "sulphur"),
        (["--order", "classes"], "--task classification"),
        (["--test", "missing.csv"], "missing.csv"),
        (["--protocol", "clear", "--delay", "5"], "--delay"),
    ],
)
def test_a_mistake_is_named(boiler, capsys, arguments, cause):
    assert main(["evaluate", str(boiler("a.csv", 30)), *arguments]) == 1
    assert cause in capsys.readouterr().err


def test_shuffled_rows_are_all_there_but_not_in_memory():
    rows = (Record({f"f{n}": row / 7 for n in range(50)}, row, time=1.5) for row in range(2000))
    tracemalloc.start()
    order = [r.target for r in arrange(rows, "shuffled", 0) if r.values["f9"] == r.target / 7]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert order != sorted(order) == list(range(2000))
    assert peak < 500_000  # The rows take 11 MB.


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 40), min_size=1), st.integers(0, 9))
def test_class_order_never_returns_to_a_class(labels, seed):
    ordered = [r.target for r in arrange([Record({}, str(n)) for n in labels], "classes", seed)]
    assert sorted(ordered) == sorted(map(str, labels))
    spans = [range(ordered.index(c), len(ordered) - ordered[::-1].index(c)) for c in set(ordered)]
    # With up to 41 classes a task has at most six, and only those overlap.
    assert all(len(set(ordered[span.start : span.stop])) <= 6 for span in spans)
