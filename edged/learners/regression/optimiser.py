"""Adam in the eigenbasis of the gradients' covariance: SOAP (Vyas et al., 2024).

A stream is seen once, so what matters is progress per sample. With no rotation this is Adam.
It is written out because torch.optim imports torch._dynamo, which costs seconds and 80 MiB.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from edged.learners.regression.arrays import Array, State, nest, within

BLOCK_ROWS = 176  # Longer matrices are cut up, so that cost grows linearly with their rows.
MOMENTUM, SQUARES, COVARIANCE = 0.9, 0.99, 0.98
REFRESH_EVERY = 32
# Keeps the moments of unused weights from decaying into denormal numbers, which are slow.
FLOOR = 1e-12
COVARIANCE_EVERY = 4
# It starts as Adam: the first gradients span few directions, and SOAP would creep along them.
PLAIN_STEPS = 100


class Block:
    """The optimiser's state for some rows of one matrix."""

    def __init__(self, rows: int, columns: int, *, rotate: bool) -> None:
        self._steps = 0
        self._parts = {name: torch.zeros(rows, columns) for name in ("momentum", "squares")}
        self._sides = ("left", "right") if rotate else ()
        for side, size in zip(self._sides, (rows, columns), strict=False):
            self._parts[f"{side}_covariance"] = torch.zeros(size, size)
            self._parts[f"{side}_basis"] = torch.eye(size)

    def step(self, weights: Tensor, gradient: Tensor, rate: float, turn: int) -> None:
        """Each basis is refreshed on a turn of its own, so that no step is long."""
        parts = self._parts
        self._steps += 1
        gradient = gradient + FLOOR
        for axis, side in enumerate(self._sides):
            phase = self._steps + 2 * turn + axis
            if phase % COVARIANCE_EVERY == 0:
                factor = gradient.T if axis else gradient
                parts[f"{side}_covariance"].addmm_(factor, factor.T, beta=COVARIANCE)
            if self._steps > PLAIN_STEPS and phase % REFRESH_EVERY == 0:
                self._refresh(side, axis)
        turned = self._turn(gradient)
        parts["momentum"].lerp_(turned, 1 - MOMENTUM)
        parts["squares"].mul_(SQUARES).addcmul_(turned, turned, value=1 - SQUARES)
        direction = parts["momentum"] / parts["squares"].sqrt().add_(1e-8)
        # After a refresh the squares describe a slightly different basis, and can be too small.
        direction.clamp_(-4, 4)
        unbias = (1 - SQUARES**self._steps) ** 0.5 / (1 - MOMENTUM**self._steps)
        weights.sub_(self._turn(direction, back=True), alpha=rate * unbias)

    def _turn(self, matrix: Tensor, *, back: bool = False) -> Tensor:
        if not self._sides or self._steps <= PLAIN_STEPS:
            return matrix
        left, right = self._parts["left_basis"], self._parts["right_basis"]
        return left @ matrix @ right.T if back else left.T @ matrix @ right

    def _refresh(self, side: str, axis: int) -> None:
        """One round of power iteration toward the covariance's eigenvectors."""
        parts = self._parts
        basis, covariance = parts[f"{side}_basis"], parts[f"{side}_covariance"]
        image = (covariance / covariance.trace()) @ basis + 1e-7 * basis
        order = (basis * image).sum(dim=0).argsort(descending=True, stable=True)
        refreshed = torch.linalg.qr(image.index_select(1, order)).Q
        change = basis.T @ refreshed
        basis.copy_(refreshed)
        momentum = parts["momentum"]
        parts["momentum"] = momentum @ change if axis else change.T @ momentum
        parts["squares"] = parts["squares"].index_select(axis, order)

    def state(self) -> State:
        parts = self._parts | {"steps": torch.tensor(self._steps)}
        return {name: each.numpy().copy() for name, each in parts.items()}

    def load(self, state: Mapping[str, Array]) -> None:
        """State kept by the other kind of optimiser is dropped; it is soon made again."""
        if set(state) == {*self._parts, "steps"}:
            self._parts = {name: torch.tensor(state[name]) for name in self._parts}
            self._steps = state["steps"].item()


class Optimiser:
    """Steps one matrix."""

    def __init__(self, rows: int, columns: int, *, rotate: bool) -> None:
        count = -(-rows // BLOCK_ROWS) if rotate else 1
        self._sizes = [(rows + index) // count for index in range(count)]
        self._blocks = [Block(size, columns, rotate=rotate) for size in self._sizes]

    def step(self, weights: Tensor, gradient: Tensor, rate: float, turn: int) -> None:
        pieces = zip(weights.split(self._sizes), gradient.split(self._sizes), strict=True)
        for index, piece in enumerate(pieces):
            self._blocks[index].step(*piece, rate, turn + 3 * index)

    def state(self) -> State:
        return nest({str(index): block.state() for index, block in enumerate(self._blocks)})

    def load(self, state: Mapping[str, Array]) -> None:
        for index, block in enumerate(self._blocks):
            block.load(within(state, str(index)))
