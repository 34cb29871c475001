"""What an evaluation protocol gives back."""

from dataclasses import dataclass, field


@dataclass
class Report:
    """Final figures by name, and curves of (rows learned, value) by name."""

    figures: dict[str, float]
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
