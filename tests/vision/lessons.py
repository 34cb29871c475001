"""Short ways to make, teach and question an image classifier."""

from itertools import count

import numpy as np

from edged.config.classification import ClassificationConfig
from edged.config.replay import ReplayConfig
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.images import ImageClassifier
from edged.samples import Sample
from tests.vision.tiny import frame

_steps = count()


def classifier(backbone, *, replay=None, max_classes=100, **settings):
    config = ClassificationConfig(**settings), ReplayConfig(**replay or {})
    return ImageClassifier(backbone, *config, seed=0, max_classes=max_classes)


def as_lessons(backbone, frames, labels):
    """Pairs of a sample and its label."""
    encoded = zip(_steps, FrameCodec(backbone).encode(frames), labels, strict=False)
    return [(Sample(step, str(step), step, data), str(label)) for step, data, label in encoded]


def lessons(backbone, kinds, seed=0):
    rng = np.random.default_rng(seed)
    return as_lessons(backbone, [frame(kind, rng) for kind in kinds], kinds)


def teach(learner, pairs):
    learner.learn([sample for sample, _ in pairs], [label for _, label in pairs])
    return learner


def ask(learner, pairs):
    return learner.predict([sample for sample, _ in pairs])


def right(learner, pairs):
    answers = zip(ask(learner, pairs), pairs, strict=True)
    return np.array([said.details["top"][0]["label"] == label for said, (_, label) in answers])
