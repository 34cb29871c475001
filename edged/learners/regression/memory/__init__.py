"""What the regressor keeps of its past, and how it replays it."""

from edged.config.regression import RegressionConfig
from edged.learners.regression.memory.base import Memory
from edged.learners.regression.memory.prototypes import Prototypes
from edged.learners.regression.memory.reservoir import Reservoir
from edged.learners.regression.memory.xuilvq import XuILVQ

_KINDS: dict[str, type[Memory]] = {
    "prototypes": Prototypes,
    "xuilvq": XuILVQ,
    "reservoir": Reservoir,
    "none": Memory,
}


def make_memory(config: RegressionConfig) -> Memory:
    return _KINDS[config.memory](config.capacity)
