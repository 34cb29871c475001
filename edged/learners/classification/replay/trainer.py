"""The one training loop: Algorithm 1 of the paper, a step at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from edged.config.replay import ReplayConfig
from edged.learners.classification.replay import mask
from edged.learners.classification.replay.entry import Entry
from edged.learners.classification.replay.methods import HIDDEN, METHODS, Batch
from edged.learners.classification.replay.network import ALL, Channels, Gradient, Network, Record
from edged.learners.classification.replay.optimizer import ChannelDescent
from edged.learners.classification.replay.state import dump_random, load_random, nest, part
from edged.learners.protocol import Snapshot

Inputs: TypeAlias = NDArray[np.float32]
Augment: TypeAlias = Callable[[Inputs, np.random.Generator], Inputs]

_LOGIT_SCALE = 10.0
_DENSE_RATE = 5.0  # Times the layers' rate: a new class's row has far to go.


class Trainer:
    """Trains `network` in place, through a cosine classifier that gains a row for each new label.

    It needs no task boundaries, and uses no random state but its own.
    """

    def __init__(
        self,
        network: Network,
        config: ReplayConfig,
        decode: Callable[[list[bytes]], Inputs],
        *,
        seed: int = 0,
        augment: Augment | None = None,
    ) -> None:
        self.network, self.config = network, config
        self.rng = np.random.default_rng(seed)
        self.steps = 0
        self.dense: dict[str, Tensor] = {}
        self.mask: dict[str, Channels] = {}
        self._decode = decode
        self._method_name = config.method or "er-ace"
        self._method = METHODS[self._method_name]()
        self._augment = augment or (_drop_some if self._method.views > 1 else None)
        self._optimizer = ChannelDescent()
        self._plan: dict[str, int] | None = None
        self._known: set[int] = set()  # The labels that have a row in the classifier.
        self._batches_awake = 0

    def learn(self, fresh: Sequence[Entry], pool: Sequence[Entry]) -> None:
        """Train on new samples, beside others drawn from `pool`."""
        if not self._method.awake_for:
            self._step(fresh, self._draw(pool, self._method.draws))
            return
        self._batches_awake += 1
        if self._batches_awake >= self._method.awake_for:
            self._batches_awake = 0
            for _ in range(self._method.awake_for):
                self.rehearse(pool)

    def rehearse(self, pool: Sequence[Entry]) -> None:
        """One step on stored samples alone, some of which play the part of new ones."""
        if pool:
            self._step(self._draw(pool, 1), self._draw(pool, self._method.draws))

    def forget_classes(self) -> None:
        """Call when labels have changed their meaning. The network keeps its weights."""
        self.dense.pop("classes", None)
        self._known, self._method.state = set(), {}

    def logits(self, features: Tensor, classes: Tensor) -> Tensor:
        logits = _unit(features) @ (_LOGIT_SCALE * _unit(classes)).T
        if len(self._known) == len(classes):
            return logits
        return logits.masked_fill(~self.dense["classes"].any(1), HIDDEN)

    def trained_tensors(self) -> dict[str, Tensor]:
        """The network's own tensors, of the layers that have trained."""
        layers = (self.network.layers.get(name) for name in self._optimizer.peaks)
        names = (name for layer in layers if layer for name in layer.tensors)
        return {name: self.network.weights[name] for name in names}

    def weights(self) -> dict[str, NDArray[Any]]:
        """Copies of the tensors that can differ from the graph's."""
        return _export(self.trained_tensors()).arrays

    def snapshot(self) -> Snapshot:
        progress = {
            "steps": self.steps,
            "batches_awake": self._batches_awake,
            "method": self._method_name,
            "random": dump_random(self.rng),
            "labels": sorted(self._known),
            "masked_layers": list(self.mask),
        }
        return nest(
            progress=Snapshot(meta=progress),
            weights=_export(self.trained_tensors()),
            dense=_export(self.dense),
            peaks=_export(self._optimizer.peaks),
            mask=_export({k: rows for k, rows in self.mask.items() if isinstance(rows, Tensor)}),
            method=_export(self._method.state),
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Carry on, over a network that has not trained. The settings may have changed."""

        def load(name: str) -> dict[str, Tensor]:
            return {k: self.network.tensor(v) for k, v in part(snapshot, name).arrays.items()}

        progress = part(snapshot, "progress").meta
        self.steps, self._batches_awake = progress["steps"], progress["batches_awake"]
        self._known = set(progress["labels"])
        load_random(self.rng, progress["random"])
        for name, tensor in load("weights").items():
            self.network.weights[name].copy_(tensor)
        self.dense = {name: rows.requires_grad_() for name, rows in load("dense").items()}
        self._optimizer.peaks = load("peaks")
        chosen = load("mask")
        self.mask = {name: chosen.get(name, ALL) for name in progress["masked_layers"]}
        self._method.state = load("method") if progress["method"] == self._method_name else {}

    def _draw(self, pool: Sequence[Entry], batches: int) -> list[Entry]:
        size = min(len(pool), self.config.batch_size)
        draws = (self.rng.choice(len(pool), size, replace=False) for _ in range(batches))
        return [pool[index] for draw in draws for index in draw.tolist()]

    def _step(self, fresh: Sequence[Entry], past: Sequence[Entry]) -> None:
        views = self._method.views
        entries = [*fresh] * views + [*past] * views
        arrays = self._decode([entry.data for entry in entries])
        inputs = self.network.tensor(self._augment(arrays, self.rng) if self._augment else arrays)
        if self._plan is None:
            _, records = self.network.forward(inputs[:1], self.network.layers)
            self._plan = mask.plan(self.network, records, self.config.sparsity)
        scoring = self.steps % self.config.mask_every == 0 and self.config.sparsity > 0
        if self.config.sparsity == 0:
            self.mask = dict.fromkeys(self._plan, ALL)

        features, records = self.network.forward(inputs, self._plan if scoring else self.mask)
        if not math.isfinite(features.detach().square().sum()):
            if not all(tensor.isfinite().all() for tensor in self.trained_tensors().values()):
                raise FloatingPointError("Replay training left weights that are not finite")
            return  # A sample overflowed. The weights are good, and the next batch may be too.
        labels = self.network.tensor(np.array([entry.label for entry in entries]))
        if not (present := {entry.label for entry in entries}) <= self._known:
            self._add_classes(features.detach(), labels, present)
        logits = self.logits(features, self.dense["classes"])
        batch = Batch(entries, inputs, labels, features, logits)
        split = len(fresh) * views
        fresh_loss, past_loss = self._method.losses(self, batch[:split], batch[split:])
        if scoring:
            self._choose_mask(self._plan, records, fresh_loss, past_loss)
        self._descend(fresh_loss + past_loss, records)
        self.steps += 1

    def _add_classes(self, features: Tensor, labels: Tensor, present: set[int]) -> None:
        """Start a new label's row at the direction of its samples."""
        rows = self.dense.get("classes", features[:0]).detach()
        rows = functional.pad(rows, (0, 0, 0, max(0, max(present) + 1 - len(rows))))
        for label in present - self._known:
            rows[label] = functional.normalize(features[labels == label].mean(0) + 1e-6, dim=0)
        self.dense["classes"] = rows.requires_grad_()
        self._optimizer.peaks.pop("dense/classes", None)
        self._known |= present

    def _choose_mask(
        self, plan: Mapping[str, int], records: Mapping[str, Record], *losses: Tensor
    ) -> None:
        everything = dict.fromkeys(plan, ALL)
        fresh, past = (self.gradients(loss, records, everything, keep=True)[0] for loss in losses)
        self.mask = {
            name: mask.most_important(
                self.network.layers[name].rows,
                fresh[name].rows,
                past[name].rows,
                count,
                self.config,
            )
            for name, count in plan.items()
        }

    def gradients(
        self,
        loss: Tensor,
        records: Mapping[str, Record],
        channels: Mapping[str, Channels],
        *,
        keep: bool = False,
    ) -> tuple[dict[str, Gradient], dict[str, Tensor]]:
        """For these channels of the layers, and for the dense matrices."""
        targets = [*(records[name].output for name in channels), *self.dense.values()]
        found = torch.autograd.grad(loss, targets, retain_graph=keep, materialize_grads=True)
        layers = {
            name: self.network.layers[name].gradient(records[name].input, upstream, chosen)
            for (name, chosen), upstream in zip(channels.items(), found, strict=False)
        }
        return layers, dict(zip(self.dense, found[len(channels) :], strict=True))

    def _descend(self, loss: Tensor, records: Mapping[str, Record]) -> None:
        layers, dense = self.gradients(loss, records, self.mask)
        rate = self.config.learning_rate
        for name, slope in layers.items():
            layer, channels = self.network.layers[name], self.mask[name]
            if layer.bias is None:
                self._optimizer.update(name, layer.rows, slope.rows, rate, channels)
            else:
                self._optimizer.update_layer(name, layer.rows, layer.bias, slope, rate, channels)
        for name, gradient in dense.items():
            rows = self.dense[name].detach()
            self._optimizer.update(f"dense/{name}", rows, gradient, rate * _DENSE_RATE, ALL)


def _unit(rows: Tensor) -> Tensor:
    return rows * (rows * rows).sum(1, keepdim=True).add(1e-12).rsqrt()


def _drop_some(inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """A distortion that suits any input, for methods that compare views of a sample."""
    return inputs * (rng.random(inputs.shape, np.float32) > 0.1)


def _export(tensors: Mapping[str, Tensor]) -> Snapshot:
    return Snapshot({name: value.detach().cpu().numpy().copy() for name, value in tensors.items()})
