"""The mixture density network. torch trains it; numpy, which costs less per call, serves it."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from edged.config.regression import RegressionConfig
from edged.learners.regression.arrays import Array, State, nest, times, within
from edged.learners.regression.mixture import LOG_STD_RANGE
from edged.learners.regression.optimiser import Optimiser

HUBER = 3.0  # Errors beyond this many target scales pull no harder.


class Layer:
    """A matrix whose first row is the bias, its moving average, and its optimiser."""

    def __init__(self, matrix: Array, *, rotate: bool) -> None:
        self._rotate = rotate
        self._optimiser = Optimiser(*matrix.shape, rotate=rotate)
        self._hold(matrix, matrix)

    def _hold(self, matrix: Array, average: Array) -> None:
        # Copies are aligned alike in every run, and rounding can depend on alignment.
        self._matrix, self._average = (
            torch.tensor(np.ascontiguousarray(each, np.float32)) for each in (matrix, average)
        )
        self.bias = self._matrix[0].requires_grad_()
        self.weight = self._matrix[1:].requires_grad_()
        served = self._average.numpy()
        self.served_bias, self.served_weight = served[0], served[1:]

    def change(self, carry: Callable[[Array], Array]) -> None:
        """Rewrite the weights, because the inputs or outputs have a new meaning."""
        matrix = carry(self._matrix.numpy())
        if matrix.shape != self._matrix.shape:
            self._optimiser = Optimiser(*matrix.shape, rotate=self._rotate)
        self._hold(matrix, carry(self._average.numpy()))

    def step(self, gradient: Tensor, rate: float, averaging: float, turn: int) -> None:
        self._optimiser.step(self._matrix, gradient, rate, turn)
        self._average.lerp_(self._matrix, averaging)

    def state(self) -> State:
        weights = {"matrix": self._matrix.numpy().copy(), "average": self._average.numpy().copy()}
        return weights | nest({"optimiser": self._optimiser.state()})

    def load(self, state: Mapping[str, Array]) -> None:
        self._hold(state["matrix"], state["average"])
        self._optimiser = Optimiser(*state["matrix"].shape, rotate=self._rotate)
        self._optimiser.load(within(state, "optimiser"))


class Network:
    """Gives each component's logit, then each one's mean, then each one's log deviation.

    With two towers, the first gives the logits and the second the rest.
    """

    def __init__(self, config: RegressionConfig, random: np.random.Generator) -> None:
        self._config = config
        count = config.mixture
        heads = [3 * count] if config.towers == 1 else [count, 2 * count]
        self._towers = [self._tower(outputs, random) for outputs in heads]
        self._layers = [layer for tower in self._towers for layer in tower]

    def _tower(self, outputs: int, random: np.random.Generator) -> list[Layer]:
        """It starts with no inputs: they are added as features are met."""
        sizes = [0, self._config.width, self._config.width, outputs]
        matrices = [
            random.uniform(-1, 1, (fan_in + 1, fan_out)) / math.sqrt(fan_in or 16)
            for fan_in, fan_out in pairwise(sizes)
        ]
        return [Layer(each, rotate=self._config.optimiser == "soap") for each in matrices]

    def serve(
        self, inputs: Array, product: Callable[[Array, Array], Array] = times
    ) -> tuple[Array, Array]:
        """The outputs and the last hidden layer, under the averaged weights."""
        outputs = []
        for *body, head in self._towers:
            hidden = inputs
            for layer in body:
                hidden = product(hidden, layer.served_weight)
                hidden += layer.served_bias
                np.maximum(hidden, 0, out=hidden)
            outputs.append(product(hidden, head.served_weight) + head.served_bias)
        return (np.hstack(outputs) if len(outputs) > 1 else outputs[0]), hidden

    def train(self, inputs: Array, targets: Array, weights: Array, averaging: float) -> None:
        """One step on standardised targets. The average moves by the share `averaging`."""
        batch = [torch.tensor(np.asarray(each, np.float32)) for each in (inputs, targets, weights)]
        with torch.enable_grad():
            loss = self._losses(self._forward(batch[0]), batch[1]) @ batch[2]
            leaves = [leaf for layer in self._layers for leaf in (layer.bias, layer.weight)]
            gradients = torch.autograd.grad(loss, leaves)
        if not math.isfinite(loss.item()):
            raise FloatingPointError("The regressor's loss is not finite")
        for turn, layer in enumerate(self._layers):
            gradient = torch.cat([gradients[2 * turn][None], gradients[2 * turn + 1]])
            layer.step(gradient, self._config.learning_rate, averaging, turn)

    def _forward(self, inputs: Tensor) -> Tensor:
        outputs = []
        for *body, head in self._towers:
            hidden = inputs
            for layer in body:
                hidden = torch.addmm(layer.bias, hidden, layer.weight).relu_()
            outputs.append(torch.addmm(head.bias, hidden, head.weight))
        return torch.cat(outputs, dim=1) if len(outputs) > 1 else outputs[0]

    def _losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        logits, means, log_stds = outputs.chunk(3, dim=1)
        log_shares = logits.log_softmax(dim=1)
        # Only the value is clamped, so a deviation that strays outside can still come back.
        with torch.no_grad():
            excess = log_stds - log_stds.clamp(*LOG_STD_RANGE)
        log_stds = log_stds - excess
        misses = (targets[:, None] - means) / log_stds.exp()
        log_densities = torch.addcmul(log_shares - log_stds, misses, misses, value=-0.5)
        losses = (log_stds * excess).sum(dim=1) - log_densities.logsumexp(dim=1)
        if share := self._config.squared_error:
            mean = (log_shares.exp() * means).sum(dim=1)
            errors = torch.nn.functional.huber_loss(mean, targets, reduction="none", delta=HUBER)
            losses = losses.lerp(errors, share)
        return losses

    def change_inputs(self, carry: Callable[[Array], Array]) -> None:
        for tower in self._towers:
            tower[0].change(carry)

    def wake_inputs(self, woken: Array, size: float, random: np.random.Generator) -> None:
        """Give random weights to inputs that have so far been 0."""
        for tower in self._towers:
            noise = np.zeros((len(woken) + 1, self._config.width))
            noise[1:][woken] = random.uniform(-1, 1, (woken.sum(), self._config.width))
            tower[0].change((noise * size / math.sqrt(len(woken))).__add__)

    def change_target(self, stretch: float, shift: float) -> None:
        """From now on predict `stretch * target + shift`."""
        count = self._config.mixture

        def carry(matrix: Array) -> Array:
            matrix = matrix.copy()
            matrix[:, -2 * count : -count] *= stretch
            matrix[0, -2 * count : -count] += shift
            matrix[0, -count:] += math.log(max(stretch, 0.25))
            return matrix

        self._towers[-1][-1].change(carry)

    def state(self) -> State:
        return nest({str(index): layer.state() for index, layer in enumerate(self._layers)})

    def load(self, state: Mapping[str, Array]) -> None:
        for index, layer in enumerate(self._layers):
            layer.load(within(state, str(index)))
