import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.cli import main
from edged.evaluation.orders import arrange
from edged.ingest.files import Record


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
    for _ in range(1500):
        level += chance.gauss(0, 1)
        lines.append(f"{chance.random()},{level}")
    (table := tmp_path / "walk.csv").write_text("\n".join(lines))
    prompt, late = (evaluate(table, "--delay", delay)["stream"] for delay in (1, 25))
    assert 0.7 < prompt["mae"] < 1.5
    assert late["mae"] > 3
    assert late["samples"] == 1500 - 25


@pytest.mark.parametrize(("protocol", "figure"), [("forgetting", "degradation"), ("clear", "mse")])
def test_the_papers_protocols(evaluate, boiler, protocol, figure):
    assert figure in evaluate(boiler("a.csv", 500), "--protocol", protocol)[protocol]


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


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 40), min_size=1), st.integers(0, 9))
def test_class_order_never_returns_to_a_class(labels, seed):
    ordered = [r.target for r in arrange([Record({}, str(n)) for n in labels], "classes", seed)]
    assert sorted(ordered) == sorted(map(str, labels))
    spans = [range(ordered.index(c), len(ordered) - ordered[::-1].index(c)) for c in set(ordered)]
    # With up to 41 classes a task has at most six, and only those overlap.
    assert all(len(set(ordered[span.start : span.stop])) <= 6 for span in spans)
