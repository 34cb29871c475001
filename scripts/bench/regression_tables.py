"""The regression benchmark's results as Markdown tables."""

import math
from collections import defaultdict

import numpy as np

from scripts.bench.regression_runs import DELAYS

STREAM_PEERS = ("last-value", "arf", "linear")


class Results:
    def __init__(self):
        self._runs = defaultdict(dict)

    def add(self, suite, data, learner, seed, figures):
        self._runs[suite, data, learner][seed] = figures

    def has(self, suite, data, learner, seed):
        return seed in self._runs.get((suite, data, learner), ())

    def sets(self, suite):
        return list(dict.fromkeys(data for each, data, _ in self._runs if each == suite))

    def values(self, suite, data, learner, figure):
        """One for each seed, or a lone NaN for a run that has not been made."""
        runs = self._runs.get((suite, data, learner), {}).values()
        return np.array([run[figure] for run in runs] or [math.nan])


def number(value):
    if abs(value) >= 100_000:  # The linear model can diverge.
        return f"{value:.0e}"
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def cell(values):
    """The mean and, over several seeds, the standard deviation."""
    if np.isnan(values).any():
        return "-"
    if len(values) == 1 or np.ptp(values) == 0:
        return number(values[0])
    places = max(0, 2 - math.floor(math.log10(max(abs(values.mean()), values.std()))))
    return f"{values.mean():.{places}f} ± {values.std(ddof=1):.{places}f}"


def table(results, suite, title, columns):
    """`columns` maps a heading to a learner and a figure, or to a function of the set's name."""
    print(f"\n{title}\n\n| Set | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for data in results.sets(suite):
        cells = [
            cell(column(data) if callable(column) else results.values(suite, data, *column))
            for column in columns.values()
        ]
        print(f"| {data.removeprefix('europe_wind_farm_')} | {' | '.join(cells)} |")


def print_tables(results):
    learners = ["default", "no-replay", "paper", "reservoir", "arf", "linear", "offline-forest"]
    table(results, "tables", "Final R2", {name: (name, "r2") for name in learners})
    for figure in ("degradation", "mse_before", "mse_during"):
        table(results, "tables", figure, {name: (name, figure) for name in learners[:4]})
    own = {figure: ("default", figure) for figure in ("coverage", "width", "prototypes")}
    papers = {f"paper {figure}": ("paper", figure) for figure in ("mse", "prototypes")}
    table(results, "tables", "Intervals and memory", own | papers)
    farms = {
        "MSE": ("default", "mse"),
        "frozen": ("default", "frozen_mse"),
        "fine-tuned": ("no-replay", "mse"),
        "paper": ("paper", "mse"),
        "ratio": ("default", "forgetting_ratio"),
        "fine-tuned ratio": ("no-replay", "forgetting_ratio"),
        "paper ratio": ("paper", "forgetting_ratio"),
    }
    table(results, "farms", "CLeaR-style", farms)
    for delay in DELAYS:
        print_streams(results, delay)


def print_streams(results, delay):
    mae = f"mae_{delay}"

    def ratio(data):
        best = np.min([results.values("streams", data, name, mae).mean() for name in STREAM_PEERS])
        return results.values("streams", data, "default", mae) / best

    columns = {name: (name, mae) for name in ("default", *STREAM_PEERS)} | {"to the best": ratio}
    columns |= {figure: ("default", f"{figure}_{delay}") for figure in ("coverage", "width")}
    table(results, "streams", f"MAE at label delay {delay}", columns)
    if ratios := [ratio(data).mean() for data in results.sets("streams")]:
        print(f"\nGeometric mean of the ratios: {np.exp(np.log(ratios).mean()):.3f}")
