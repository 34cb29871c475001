"""Which feature extractor an image model uses."""

from edged.config.base import Section


class BackboneConfig(Section):
    """Which feature extractor an image model uses."""
