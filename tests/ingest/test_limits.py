"""Past each limit, input is refused within a cap on memory and CPU time."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.ingest.bombs import FILES, IMAGES, MESSAGES
from tests.ingest.harness import Inlet


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_bombs_are_refused_under_the_caps():
    command = [sys.executable, "-m", "tests.ingest.bombs"]
    report = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    codes = dict(line.split()[:2] for line in report.splitlines())
    assert codes == {name: case[-1] for name, case in (MESSAGES | IMAGES | FILES).items()}


def test_a_large_node_buffer_is_one_value():
    inlet = Inlet(task="classification", input="image")
    frame = bytes(range(256)) * 2500
    assert inlet.inputs("sample", {"image": {"type": "Buffer", "data": list(frame)}}) == frame


def test_a_full_batch_of_usual_rows_is_accepted():
    row = {f"f{column}": 1 for column in range(40)}
    assert len(Inlet().send("sample", [row] * 10_000)) == 10_000
