"""What an evaluation protocol gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Report:
    """Final figures by name, None where undefined, and curves of (rows learned, value) by name."""

    figures: Mapping[str, float | None]
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
