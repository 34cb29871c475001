"""The weight update. torch.optim would cost seconds and 80 MiB to import, and is not sparse."""

import math

import torch
from torch import Tensor

from edged.learners.classification.replay.network import Channels, Gradient

_PEAK_DECAY = 0.98


class ChannelDescent:
    """Gradient descent with a step length for each output channel.

    A channel moves by at most `rate` times its typical weight, and by less when its gradient is
    below its recent peak. Folding batch norm scales channels by very different factors, and
    this rule is blind to them. The state is one number a channel, so masks can change freely.
    """

    def __init__(self) -> None:
        self.peaks: dict[str, Tensor] = {}

    def update_layer(
        self,
        name: str,
        rows: Tensor,
        bias: Tensor,
        slope: Gradient,
        rate: float,
        channels: Channels,
    ) -> None:
        """Step as if the layer's input were centred, as batch norm would have left it.

        Otherwise most of each step goes along the mean input, which only does the bias's job.
        """
        centred = slope.rows.addr_(slope.bias, slope.mean_input, alpha=-1)
        step = self.update(name, rows, centred, rate, channels)
        if step is not None:
            # The bias moves like a weight on an input of typical size, whatever that size is.
            scaled = slope.bias * slope.input_power
            bias[channels] -= step * scaled.addmv_(centred, slope.mean_input, alpha=-1)

    def update(
        self, name: str, rows: Tensor, gradient: Tensor, rate: float, channels: Channels
    ) -> Tensor | None:
        """Move the chosen rows, and return their step sizes. A gradient must be finite to count."""
        if name not in self.peaks:
            self.peaks[name] = rows.new_zeros(len(rows))
        peaks = self.peaks[name]
        peak = torch.maximum(peaks[channels] * _PEAK_DECAY, _lengths(gradient))
        if not math.isfinite(peak.sum()):
            return None
        peaks[channels] = peak
        chosen = rows[channels]
        step = _lengths(chosen).mul_(rate / rows.shape[1] ** 0.5).div_(peak.add_(1e-8))
        chosen.addcmul_(gradient, step[:, None], value=-1)
        if isinstance(channels, Tensor):
            rows.index_copy_(0, channels, chosen)
        return step


def _lengths(rows: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(rows, dim=1)
    return lengths
