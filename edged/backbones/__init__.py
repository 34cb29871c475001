"""Fetch, export, split and run a feature extractor."""

from edged.backbones.base import Backbone, Features
from edged.backbones.store import backbone_file, open_backbone

__all__ = ["Backbone", "Features", "backbone_file", "open_backbone"]
