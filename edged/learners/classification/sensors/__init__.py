"""Classification of sensor rows."""

from edged.learners.classification.sensors.classifier import SensorClassifier

__all__ = ["SensorClassifier"]
