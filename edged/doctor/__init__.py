"""Check that this board can run edged with these settings, and time it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from edged.config.settings import Settings
from edged.doctor import checks, timing
from edged.doctor.finding import Finding
from edged.errors import EdgedError


def examine(settings: Settings, *, frame_rate: float | None) -> Iterator[Finding]:
    """Every check is made, whichever fail. With no frame rate, nothing is timed."""
    steps: dict[str, Callable[[Settings], Iterable[Finding]]] = {
        "settings": checks.models,
        "broker": checks.broker,
        "folder": checks.folder,
        "board": checks.board,
        "torch": checks.torch,
        "backbone": checks.backbones,
    }
    if frame_rate:
        steps["speed"] = partial(timing.suggest, frame_rate=frame_rate)
    for subject, step in steps.items():
        try:
            yield from step(settings)
        except EdgedError as error:
            yield Finding("fail", subject, str(error))
