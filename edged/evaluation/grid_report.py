"""A grid's runs as a table, a CSV file and a plot."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

from edged.evaluation.grid import Cell, Run
from edged.evaluation.grid_run import MEASURES

_DECIMALS = {"inference_ms": 2, "peak_mib": 0}


def by_cell(runs: Sequence[Run]) -> dict[Cell, dict[str, list[float]]]:
    """Each measure's values over the seeds."""
    cells: dict[Cell, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for measure, value in run.figures.items():
            cells[run.cell][measure].append(value)
    return cells


def table(runs: Sequence[Run]) -> str:
    """Markdown, with the mean and, for several seeds, the standard deviation."""
    rows = [["Method", "Sparsity (%)", "Buffer", *MEASURES.values()]]
    rows.append(["---"] * len(rows[0]))
    for cell, values in by_cell(runs).items():
        figures = (_summary(values[measure], _DECIMALS.get(measure, 1)) for measure in MEASURES)
        rows.append([*map(str, cell), *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _summary(values: Sequence[float], decimals: int) -> str:
    spread = f" ± {stdev(values):.{decimals}f}" if len(values) > 1 else ""
    return f"{fmean(values):.{decimals}f}{spread}"


def write_csv(runs: Sequence[Run], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*Cell._fields, "seed", *MEASURES])
        writer.writerows(
            [*run.cell, run.seed, *(round(run.figures[measure], 4) for measure in MEASURES)]
            for run in runs
        )


def plot(runs: Sequence[Run], path: Path) -> None:
    """Each measure against sparsity, with a line for each method and a row for each buffer."""
    from matplotlib.figure import Figure

    cells = by_cell(runs)
    buffers = sorted({cell.buffer for cell in cells})
    figure = Figure(figsize=(14, 0.4 + 2.8 * len(buffers)), layout="constrained")
    rows = figure.subplots(len(buffers), len(MEASURES), sharex=True, sharey="col", squeeze=False)
    for panels, buffer in zip(rows, buffers, strict=True):
        panels[0].set_ylabel(f"Buffer of {buffer}")
        for panel, (measure, title) in zip(panels, MEASURES.items(), strict=True):
            for method in dict.fromkeys(cell.method for cell in cells):
                line = sorted(c for c in cells if (c.method, c.buffer) == (method, buffer))
                means = [fmean(cells[cell][measure]) for cell in line]
                panel.plot([cell.sparsity for cell in line], means, marker="o", label=method)
            panel.set(title=title, xlabel="Sparsity (%)")
            panel.grid(alpha=0.3)
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
    figure.savefig(path, dpi=80)
