"""The replay methods. Each is a loss; the trainer owns the batches, the mask and the update."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edged.config.replay import MethodName, ReplayConfig
from edged.learners.classification.replay.entry import Entry
from edged.learners.classification.replay.network import Network

HIDDEN = -1e4  # The logit of a class that takes no part in a softmax.


@dataclass
class Batch:
    entries: Sequence[Entry]  # Once for each view.
    inputs: Tensor
    labels: Tensor
    features: Tensor
    logits: Tensor

    def __getitem__(self, rows: slice) -> "Batch":
        tensors = (self.inputs, self.labels, self.features, self.logits)
        return Batch(self.entries[rows], *(tensor[rows] for tensor in tensors))


class Model(Protocol):
    """What a method may read of the trainer."""

    config: ReplayConfig
    network: Network
    rng: np.random.Generator
    steps: int
    # Small matrices that train unmasked: the classifier's `classes`, and any that a method adds.
    dense: dict[str, Tensor]

    def logits(self, features: Tensor, classes: Tensor) -> Tensor: ...

    def trained_tensors(self) -> dict[str, Tensor]: ...


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean, or zero for an empty batch."""
    return functional.cross_entropy(logits, labels, reduction="sum") / max(1, len(labels))


class Method:
    """Experience Replay: cross-entropy on both batches. Chaudhry et al., 2019."""

    draws: ClassVar[int] = 1  # Batches drawn from the buffer in each step.
    views: ClassVar[int] = 1  # Differently distorted copies of each sample.
    awake_for: ClassVar[int] = 0  # If set, training waits for this many batches, then catches up.

    def __init__(self) -> None:
        self.state: dict[str, Tensor] = {}  # Stored with the trainer.

    def losses(self, model: Model, fresh: Batch, past: Batch) -> tuple[Tensor, Tensor]:
        """The loss on new samples, and that on stored ones. The mask scores them apart."""
        return cross_entropy(fresh.logits, fresh.labels), cross_entropy(past.logits, past.labels)


class Der(Method):
    """Dark Experience Replay: hold stored samples to their old logits. Buzzega et al., 2020."""

    def losses(self, model: Model, fresh: Batch, past: Batch) -> tuple[Tensor, Tensor]:
        stored = np.full(past.logits.shape, np.nan, np.float32)
        for row, entry in zip(stored, past.entries, strict=True):
            row[: len(entry.logits)] = entry.logits[: len(row)]
        for entry, row in zip(fresh.entries, fresh.logits.detach().cpu().numpy(), strict=True):
            entry.record_logits(np.where(row > HIDDEN, row, np.nan))
        # A class that came after a sample was stored has no logit for it. It is free to fall, but
        # not to rise above the lowest that was stored, where a fixed set of outputs would have it.
        known = ~np.isnan(stored)
        lowest = stored.min(1, keepdims=True, initial=-HIDDEN, where=known)
        drift = past.logits - model.network.tensor(np.where(known, stored, lowest))
        drift = torch.where(model.network.tensor(known), drift, drift.relu())
        holding = model.config.logit_weight * drift.square().sum() / max(1, drift.numel())
        return cross_entropy(fresh.logits, fresh.labels), holding


class DerPlusPlus(Der):
    """DER, and cross-entropy on a second batch from the buffer."""

    draws = 2

    def losses(self, model: Model, fresh: Batch, past: Batch) -> tuple[Tensor, Tensor]:
        half = len(past.entries) // 2
        fitting, holding = super().losses(model, fresh, past[:half])
        return fitting, holding + 0.5 * cross_entropy(past.logits[half:], past.labels[half:])


class ErAce(Method):
    """New samples compete only among the classes in their batch. Caccia et al., 2022."""

    def losses(self, model: Model, fresh: Batch, past: Batch) -> tuple[Tensor, Tensor]:
        absent = fresh.labels.bincount(minlength=fresh.logits.shape[1]) == 0
        among_present = fresh.logits.masked_fill(absent, HIDDEN)
        return cross_entropy(among_present, fresh.labels), cross_entropy(past.logits, past.labels)


class Co2L(Method):
    """Supervised contrast with only new samples as anchors, and distillation of an earlier
    model's pairwise similarities. Cha et al., 2021.

    With no task boundaries, the earlier model is a copy taken at fixed intervals.
    """

    views = 2
    _COPY_EVERY = 100

    def losses(self, model: Model, fresh: Batch, past: Batch) -> tuple[Tensor, Tensor]:
        features = torch.cat([fresh.features, past.features])
        if "projection" not in model.dense:
            model.dense["projection"] = _random(model, 128, features.shape[1]).requires_grad_()
        similarity = _similarity(features, model.dense["projection"])
        labels = torch.cat([fresh.labels, past.labels])
        anchors = len(fresh.labels)
        alike = (labels[:, None] == labels).fill_diagonal_(False)[:anchors]
        likelihood = (similarity[:anchors] / 0.5).log_softmax(1)
        contrast = -((likelihood * alike).sum(1) / alike.sum(1)).mean()

        if model.steps and model.steps % self._COPY_EVERY == 0:
            current = {**model.trained_tensors(), "co2l/projection": model.dense["projection"]}
            self.state = {name: tensor.detach().clone() for name, tensor in current.items()}
        if not self.state:
            return contrast, 0 * contrast
        before, _ = model.network.forward(torch.cat([fresh.inputs, past.inputs]), (), self.state)
        target = (_similarity(before, self.state["co2l/projection"]) / 0.01).softmax(1)
        return contrast, functional.cross_entropy(similarity / 0.2, target)


class Cba(Method):
    """Continual Bias Adaptor: a small network absorbs the stream's bias in training only.
    Wang et al., 2023.

    It learns through a trial step of the classifier, scored without it on stored samples.
    """

    draws = 2
    _WIDTH, _TRIAL_RATE, _RATE = 64, 0.1, 0.1

    def losses(self, model: Model, fresh: Batch, past: Batch) -> tuple[Tensor, Tensor]:
        self._grow(model, fresh.logits.shape[1])
        half = len(past.entries) // 2
        trained, held_back = past[:half], past[half:]
        self._train_adaptor(model, (fresh, trained), held_back)
        return (
            cross_entropy(self._adapt(fresh.logits, self.state), fresh.labels),
            cross_entropy(self._adapt(trained.logits, self.state), trained.labels),
        )

    def _grow(self, model: Model, classes: int) -> None:
        for name, spread in (("in", 1.0), ("out", 0.0)):
            rows = self.state.get(name, _random(model, 0, self._WIDTH))
            added = spread * _random(model, classes - len(rows), self._WIDTH)
            self.state[name] = torch.cat([rows, added])

    @staticmethod
    def _adapt(logits: Tensor, adaptor: dict[str, Tensor]) -> Tensor:
        return logits + (logits.softmax(1) @ adaptor["in"]).relu() @ adaptor["out"].T

    def _train_adaptor(self, model: Model, batches: Sequence[Batch], held_back: Batch) -> None:
        adaptor = {name: rows.detach().requires_grad_() for name, rows in self.state.items()}
        classes = model.dense["classes"]
        logits = model.logits(torch.cat([batch.features.detach() for batch in batches]), classes)
        labels = torch.cat([batch.labels for batch in batches])
        inner = cross_entropy(self._adapt(logits, adaptor), labels)
        (slope,) = torch.autograd.grad(inner, classes, create_graph=True)
        trial = model.logits(held_back.features.detach(), classes - self._TRIAL_RATE * slope)
        outer = cross_entropy(trial, held_back.labels)
        gradients = torch.autograd.grad(outer, list(adaptor.values()))
        for name, gradient in zip(adaptor, gradients, strict=True):
            self.state[name] = self.state[name] - self._RATE * gradient / (gradient.norm() + 1e-8)


class Siesta(Method):
    """Awake, only class means move. Asleep, the network trains on the buffer alone for a fixed
    budget of steps. Harun et al., 2023.
    """

    awake_for = 8


def _random(model: Model, rows: int, width: int) -> Tensor:
    """Rows of about unit length."""
    return model.network.tensor(model.rng.standard_normal((rows, width), np.float32) / width**0.5)


def _similarity(features: Tensor, projection: Tensor) -> Tensor:
    """Cosines between projected samples, with each sample hidden from itself."""
    projected = functional.normalize(features @ projection.T)
    itself = torch.eye(len(features), dtype=torch.bool, device=features.device)
    return (projected @ projected.T).masked_fill(itself, HIDDEN)


METHODS: dict[MethodName, type[Method]] = {
    "er": Method,
    "der": Der,
    "der++": DerPlusPlus,
    "er-ace": ErAce,
    "co2l": Co2L,
    "cba": Cba,
    "siesta": Siesta,
}
