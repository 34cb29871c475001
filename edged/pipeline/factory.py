"""Choose a model's learner. Each kind is imported here, so a model loads only what it needs."""

from pathlib import Path

from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.learners.protocol import Learner


def build_learner(
    config: ModelConfig, limits: Limits, *, keep_in: Path | None = None, threads: int = 1
) -> Learner:
    """An empty learner. An image model keeps a copy of its backbone in `keep_in`."""
    if config.task == "regression":
        from edged.learners.regression.regressor import Regressor

        return Regressor(config.regression, seed=config.seed, max_features=limits.fields)
    if config.input == "sensors":
        from edged.learners.classification.sensors import SensorClassifier

        return SensorClassifier(
            config.classification,
            config.replay,
            seed=config.seed,
            max_classes=limits.classes,
            max_features=limits.fields,
        )
    return _image_learner(config, limits, keep_in, threads)


def _image_learner(
    config: ModelConfig, limits: Limits, keep_in: Path | None, threads: int
) -> Learner:
    from edged.backbones import open_backbone

    settings = (config.classification, config.replay)
    if config.classification.preset == "paper":
        from edged.learners.classification.rehearsal import RehearsalClassifier

        trunk = None
        if not config.replay.from_scratch:
            trunk = open_backbone(config.backbone, keep_in=keep_in, threads=threads)
        return RehearsalClassifier(trunk, *settings, seed=config.seed, max_classes=limits.classes)

    from edged.learners.classification.images import ImageClassifier

    backbone = open_backbone(config.backbone, keep_in=keep_in, threads=threads)
    return ImageClassifier(backbone, *settings, seed=config.seed, max_classes=limits.classes)
