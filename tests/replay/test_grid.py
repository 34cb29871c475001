import csv
import re

import numpy as np
import pytest
from PIL import Image

from edged.cli import main
from edged.evaluation.grid_course import Course
from edged.evaluation.grid_run import MEASURES
from edged.evaluation.orders import class_groups
from tests.replay.streams import blobs
from tests.vision.tiny import frame, tiny_onnx

ONE_CELL = ["--methods", "er", "--sparsities", "50"]


@pytest.fixture
def photos(tmp_path):
    rng = np.random.default_rng(0)
    for kind in range(4):
        (folder := tmp_path / "photos" / f"kind{kind}").mkdir(parents=True)
        for index in range(15):
            Image.fromarray(frame(kind, rng)).save(folder / f"{index}.png")
    return tmp_path / "photos"


def write_table(path, rows, labels):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*rows[0], "state"])
        writer.writerows([*row.values(), label] for row, label in zip(rows, labels, strict=True))
    return path


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "rows.csv", *blobs([0, 1, 2, 3] * 25))


@pytest.fixture
def grid(capsys):
    """Run the command, and give its status, the cells of its table and its messages."""

    def run(*arguments):
        status = main(["grid", *map(str, arguments)])
        out, err = capsys.readouterr()
        lines = [line for line in out.splitlines() if line.startswith("|")]
        return status, [re.split(r" *\| *", line)[1:-1] for line in lines[2:]], err

    return run


def test_a_grid_gives_a_table_a_file_and_a_plot(grid, photos, tmp_path):
    (photos / "kind0" / "cut.png").write_bytes((photos / "kind0" / "0.png").read_bytes()[:99])
    axes = ["--methods", "er", "der++", "--sparsities", 0, 90, "--buffers", 20]
    status, rows, notes = grid(photos, "--from-scratch", *axes, "--out", tmp_path / "out")
    assert status == 0
    assert [row[:3] for row in rows] == [[m, s, "20"] for m in ("er", "der++") for s in ("0", "90")]
    assert "48 to learn, 12 to test" in notes
    assert "1 refused" in notes
    with (tmp_path / "out" / "grid.csv").open() as file:
        runs = list(csv.DictReader(file))
    for run, row in zip(runs, rows, strict=True):
        figures = [float(run[measure]) for measure in MEASURES]
        assert figures == pytest.approx([float(cell) for cell in row[3:]], abs=0.51)
        assert figures[0] > 90
        assert min(figures[2:]) > 0
    with Image.open(tmp_path / "out" / "grid.png") as plot:
        assert len(plot.getcolors(10**6)) > 100


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_a_backbone_and_a_cap_on_each_class(grid, photos, tmp_path, preset):
    options = ["--backbone", tiny_onnx(tmp_path / "tiny.onnx"), "--preset", preset]
    _, [row], notes = grid(photos, *ONE_CELL, *options, "--per-class", 10)
    assert "32 to learn, 8 to test" in notes
    assert float(row[3]) > 85


def test_seeds_give_a_spread_and_the_test_file_is_what_is_scored(grid, table, tmp_path):
    rows, labels = blobs([0, 1, 2, 3] * 5, seed=1)
    half_wrong = write_table(tmp_path / "test.csv", rows, labels[:10] + labels[9:-1])
    _, [row], _ = grid(table, "--test", half_wrong, *ONE_CELL, "--seeds", 2)
    assert row[3] == "50.0 ± 0.0"


def test_forgetting_shows_when_later_classes_take_over(grid, tmp_path):
    kinds = [0, 1, 2, 3] * 25
    first, second = class_groups(range(4), seed=0)
    twins = dict(zip(first + second, first * 2, strict=True))
    rows = blobs([twins[kind] for kind in kinds])[0]
    _, [row], _ = grid(write_table(tmp_path / "twins.csv", rows, blobs(kinds)[1]), *ONE_CELL)
    assert float(row[3]) < 80
    assert float(row[4]) > 20


def test_a_course_teaches_each_sample_once_and_never_returns_to_a_class(tmp_path):
    examples = [(bytes([index]), f"kind{index % 7}") for index in range(250)]
    course = Course.write(tmp_path, examples, examples[:7], seed=3)
    tasks = [
        [
            (sample.inputs, label)
            for batch in course.batches("train", task, 0)
            for sample, label in zip(*batch, strict=True)
        ]
        for task in range(course.tasks)
    ]
    assert sorted(example for task in tasks for example in task) == examples
    assert [len({label for _, label in task}) for task in tasks] == [2, 2, 3]


def test_faults_are_named_before_any_training(grid, table, photos, tmp_path):
    one_class = write_table(tmp_path / "one.csv", *blobs([0] * 20))
    for arguments, cause in [
        ([one_class], "needs 2 to"),
        ([table, "--target", "nope"], "nope"),
        ([table, "--test", photos], "holds image data"),
        ([table, "--from-scratch"], "holds sensor rows"),
        ([table, "--backbone", "small"], "holds sensor rows"),
        ([photos, "--from-scratch", "--preset", "default"], "pretrained backbone"),
        ([table, "--out", table], "Cannot make the folder"),
    ]:
        status, rows, message = grid(*arguments, *ONE_CELL)
        assert (status, rows) == (1, []), arguments
        assert cause in message
