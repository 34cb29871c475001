"""Draws a report's curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from edged.errors import SetupError


def plot_curves(curves: Mapping[str, Sequence[tuple[int, float]]], path: Path | str) -> None:
    """Save one panel for each curve. The file's suffix chooses its format."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise SetupError(
            "no_matplotlib", "Plots need matplotlib", "Install it with: pip install 'edged[plots]'"
        ) from error

    figure = Figure(figsize=(7, 2.4 * len(curves)), layout="constrained")
    panels = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    for panel, (name, points) in zip(panels, curves.items(), strict=True):
        panel.plot([rows for rows, _ in points], [value for _, value in points], marker=".")
        panel.set_ylabel(name, parse_math=False)
        panel.grid(alpha=0.3)
    panels[-1].set_xlabel("rows learned")
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise SetupError(
            "plot_not_saved",
            f"The plot could not be saved as {path}: {error}",
            "Name a .png, .svg or .pdf file in a folder that you can write to",
        ) from error
