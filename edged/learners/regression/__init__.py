"""Continual regression: a mixture density network that rehearses prototypes of its past."""

from edged.learners.regression.regressor import Regressor

__all__ = ["Regressor"]
