"""The `paper` preset for images: sparse replay with Euclidean class means."""

from edged.learners.classification.rehearsal.classifier import RehearsalClassifier

__all__ = ["RehearsalClassifier"]
