"""Which weights train: the paper's importance score, summed over each output channel.

A mask on single weights saves no time. Leaving out whole channels shrinks the products that
give weight gradients, and leaving out the first layers ends the backward pass early.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from edged.config.replay import ReplayConfig
from edged.learners.classification.replay.network import ALL, Channels, Network, Record

_PRETRAINED_REACH = 1.75
_RANDOM_REACH = 4.0  # A layer left out stays random, so up to 75% sparsity none is.


def plan(network: Network, records: Mapping[str, Record], sparsity: float) -> dict[str, int]:
    """How many channels of each layer train, so that 1 - `sparsity` of all weights do.

    They come from the last layers that hold a multiple of that share, the reach, of both the
    weights and the multiplications.
    """
    layers = network.layers
    reach = (1 - sparsity) * (_PRETRAINED_REACH if network.pretrained else _RANDOM_REACH)
    weights = {name: layer.rows.numel() for name, layer in layers.items()}
    work = {name: records[name].output.numel() * layers[name].rows.shape[1] for name in layers}
    chosen: list[str] = []
    for name in reversed(layers):
        chosen.insert(0, name)
        if min(_share(weights, chosen), _share(work, chosen)) >= reach:
            break
    return {
        name: max(1, round(len(layers[name].rows) * (1 - sparsity) / _share(weights, chosen)))
        for name in chosen
    }


def most_important(
    weights: Tensor, fresh: Tensor, past: Tensor, count: int, config: ReplayConfig
) -> Channels:
    """The rows highest in |w| + alpha |gradient on new samples| + beta |gradient on stored ones|.

    Each term is scaled to a sum of one. Raw gradients are far smaller than weights, by a factor
    that differs from layer to layer, so they would otherwise have no say.
    """
    if count >= len(weights):
        return ALL
    score = _mass(weights) + config.score_fresh * _mass(fresh) + config.score_past * _mass(past)
    return score.argsort(descending=True, stable=True)[:count].sort().values


def _share(sizes: Mapping[str, int], names: list[str]) -> float:
    return sum(sizes[name] for name in names) / sum(sizes.values())


def _mass(rows: Tensor) -> Tensor:
    mass = rows.abs().sum(1)
    return mass / mass.sum().clamp_min(torch.finfo(mass.dtype).tiny)
