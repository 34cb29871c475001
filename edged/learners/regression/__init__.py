"""Continual regression: a mixture density network that rehearses prototypes of its past."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edged.learners.regression.regressor import Regressor

__all__ = ["Regressor"]


def __getattr__(name: str) -> Any:
    """Import on first use: the sensor classifier borrows modules here, and may have no torch."""
    if name != "Regressor":
        raise AttributeError(name)
    from edged.learners.regression.regressor import Regressor

    return Regressor
