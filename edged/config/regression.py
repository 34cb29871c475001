"""The regressor's settings."""

from edged.config.base import Section


class RegressionConfig(Section):
    """The regressor's settings."""
