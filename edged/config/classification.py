"""The classifier's settings."""

from edged.config.base import Section


class ClassificationConfig(Section):
    """The classifier's settings."""
