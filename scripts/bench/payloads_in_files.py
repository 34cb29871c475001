"""CPU time to open a table and read all of its rows, and the memory that it takes.

    python -m scripts.bench.payloads_in_files

The yardstick is the standard `csv` module and `float` on the same rows, saved as a clean CSV.
"""

import csv
import json
import tempfile
import tracemalloc
from collections import deque
from datetime import datetime, timedelta
from pathlib import Path

from edged.config.limits import Limits
from edged.ingest.files import open_source
from scripts.bench.payloads import cpu_seconds, make_rows, report

SIZES, REPEATS = (1000, 50_000), 3


def clean(rows):
    return "".join(",".join(map(str, it)) + "\n" for it in (rows[0], *map(dict.values, rows)))


def european(rows):
    header, *lines = clean(rows).replace(",", ";").replace(".", ",").splitlines(keepends=True)
    times = (datetime(2027, 1, 15) + timedelta(minutes=n) for n in range(len(lines)))
    dated = (f"{time:%d.%m.%Y %H:%M};{line}" for time, line in zip(times, lines, strict=True))
    return "date;" + header + "".join(dated)


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


WAYS = {"CSV": clean, "dates and decimal commas": european, "JSON Lines": json_lines}


def read(path):
    deque(open_source(path, target=None, task=None, limits=Limits()), maxlen=0)


def read_plainly(path):
    with path.open() as file:
        rows = csv.reader(file)
        names = next(rows)
        deque((dict(zip(names, map(float, row), strict=True)) for row in rows), maxlen=0)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, plain = Path(folder, "table"), Path(folder, "plain")
        for count in SIZES:
            rows = make_rows(9, count)
            plain.write_text(clean(rows))
            for name, write in WAYS.items():
                path.write_text(write(rows))
                runs = [
                    (cpu_seconds(read, [path]), cpu_seconds(read_plainly, [plain]))
                    for _ in range(REPEATS)
                ]
                report(f"{name}, {count} rows", count, runs, "csv")
            tracemalloc.start()
            read(plain)
            print(
                f"peak memory, {count} rows: {tracemalloc.get_traced_memory()[1] / 2**20:.1f} MiB"
            )
            tracemalloc.stop()


if __name__ == "__main__":
    main()
