"""The weight update. torch.optim would cost seconds and 80 MiB to import, and is not sparse."""

import torch
from torch import Tensor

from edged.learners.classification.replay.network import ALL, Channels, Gradient, Layer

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
        self, name: str, layer: Layer, gradient: Gradient, channels: Channels, rate: float
    ) -> None:
        step = self.update(name, layer.rows, gradient.rows, rate, channels)
        if layer.bias is not None and step is not None:
            layer.bias[channels] -= step * gradient.bias

    def update(
        self, name: str, rows: Tensor, gradient: Tensor, rate: float, channels: Channels = ALL
    ) -> Tensor | None:
        """Move the chosen rows, and return their step sizes. A gradient must be finite to count."""
        peaks = self.peaks.get(name, rows.new_zeros(0))
        if len(peaks) < len(rows):
            peaks = self.peaks[name] = torch.cat([peaks, rows.new_zeros(len(rows) - len(peaks))])
        peak = torch.maximum(peaks[channels] * _PEAK_DECAY, gradient.norm(dim=1))
        if not peak.sum().isfinite():
            return None
        peaks[channels] = peak
        chosen = rows.detach()[channels]
        step = chosen.norm(dim=1) * (rate / rows.shape[1] ** 0.5) / (peak + 1e-8)
        chosen.addcmul_(gradient, step[:, None], value=-1)
        if isinstance(channels, Tensor):
            rows.index_copy_(0, channels, chosen)
        return step
