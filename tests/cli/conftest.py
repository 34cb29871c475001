import csv

import pytest

from edged.demo.simulated import PARTS, boiler_rows, draw_part


@pytest.fixture
def boiler(tmp_path):
    """Write a table of simulated rows, whose last column is `nox`."""

    def write(name, count, seed=0):
        with (tmp_path / name).open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["load", "air", "humidity", "oxygen", "nox"])
            table.writerows([*row.values.values(), row.target] for row in boiler_rows(count, seed))
        return tmp_path / name

    return write


@pytest.fixture
def parts(tmp_path):
    """Write a folder of class folders."""

    def write(name, count):
        for part in PARTS:
            (tmp_path / name / part).mkdir(parents=True)
            for index in range(count):
                (tmp_path / name / part / f"{index}.jpg").write_bytes(
                    draw_part(part, f"{name}{index}")
                )
        return tmp_path / name

    return write
