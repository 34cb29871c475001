"""Settings of replay training."""

from edged.config.base import Section


class ReplayConfig(Section):
    """Settings of replay training."""
