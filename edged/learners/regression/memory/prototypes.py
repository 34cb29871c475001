"""The default memory: prototypes that merge instead of being pruned, replayed where rows lack.

A prototype is a small cloud in the joint space of features and target: a mean, a spread, and
the number of rows that it stands for.
"""

from dataclasses import replace

import numpy as np

from edged.learners.regression import ranges
from edged.learners.regression.arrays import (
    LARGEST,
    SMALLEST,
    Array,
    State,
    clip,
    squared_distances,
)
from edged.learners.regression.columns import Rearrangement
from edged.learners.regression.memory.base import Replay, Scene, rearrange_features
from edged.learners.regression.memory.graph import PrototypeGraph, scaled_targets
from edged.learners.regression.tree import LEAVES

TARGET_WEIGHT = 1.0  # The target counts this much as all the features together.
JITTER = 0.7  # A replayed row strays this share of its prototype's spread.
BANDS = 8  # Of targets, with equal mass.
SETTLED = 256  # Labels after which a prototype's place counts as familiar.
MOST_SHARE = 0.6  # Of the loss.
BOOST = 1.4  # Absence is noticed late and in part, so what is noticed counts for more.
HORIZON = 20_000  # Labels over which wins fade.
DOUBTS = 4  # Passing rows that end a doubted prototype.
NEAREST, NEAR = 4, 4  # A row passes this many of them, if within this squared distance.
WITNESSES, AGREEMENT = 2, 1.5  # The nearest few agree with a target within this many spreads.
NOISE = 1.5  # A shortfall of up to this many standard deviations is chance.
IDLE = 3  # Wins that a prototype may miss before it counts as absent.


class Prototypes(PrototypeGraph):
    per_prototype = (*PrototypeGraph.per_prototype, "spreads", "born", "last_won", "doubts")
    saved = (*per_prototype, "edges", "next_refit")

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self.spreads = np.zeros((0, 1))
        self.born, self.last_won = np.zeros((2, 0), np.int64)  # In labels seen.
        # 0 when trusted. In doubt it counts up with the rows that pass near.
        self.doubts = np.zeros(0, np.int64)

    def _newborn(self, rows: Array, labels: Array, now: int) -> State:
        born = np.full(len(rows), now)
        own = {"spreads": np.zeros(rows.shape), "born": born, "last_won": born, "doubts": 0 * born}
        return super()._newborn(rows, labels, now) | own

    def _positions(self, table: Array, scene: Scene) -> Array:
        features = scene.encoding.standardise(table[:, :-1])
        weight = TARGET_WEIGHT * max(1, int(np.count_nonzero(scene.encoding.scale))) ** 0.5
        targets = (weight * scaled_targets(table, scene)).astype(np.float32)
        return np.column_stack([features, targets])

    def observe(self, scene: Scene) -> bool:
        self._relabel(scene)
        rows = scene.fresh_rows[~scene.encoding.has_spike(scene.fresh_rows[:, :-1])]
        if not len(rows):
            return False
        scene = replace(scene, recent=rows, fresh=len(rows))
        if self.doubts.any():
            self._drop_stale(scene)
        places, fresh_places = self._positions(self.points, scene), self._positions(rows, scene)
        matches = self._match(scene, places, fresh_places)
        old = len(self)
        self._insert(rows, matches.labels, scene.labels_seen)
        self.wins *= 1 - scene.fresh / HORIZON

        absorbed = ~matches.is_new & (self.labels[matches.winners] == matches.labels)
        absorbed &= self.doubts[matches.winners] == 0
        sources, sinks = old + np.flatnonzero(absorbed), matches.winners[absorbed]
        if (excess := len(self) - len(sources) - self.capacity) > 0:
            spare = self._cheapest_merges(np.vstack([places, fresh_places]), sources, sinks, excess)
            sources, sinks = np.append(sources, spare[0]), np.append(sinks, spare[1])
        if len(sources):
            self._merge(sources, sinks, scene)
        # One round of merges falls short when the memory is small beside the batch.
        while (excess := len(self) - self.capacity) > 0:
            places = self._positions(self.points, scene)
            spare = self._cheapest_merges(places, sources[:0], sinks[:0], excess)
            self._merge(spare[0], spare[1], scene)
        return not absorbed.all()

    def _cheapest_merges(self, places: Array, sources: Array, sinks: Array, count: int) -> Array:
        """Sources and sinks of `count` more merges, those that add the least variance (Ward)."""
        leaving, staying = set(sources.tolist()), set(sinks.tolist())
        free = np.ones(len(self), bool)
        free[sources] = free[sinks] = False
        light = np.flatnonzero(free)
        light = light[self.wins[light].argsort(kind="stable")[: 2 * count + 32]]
        costs = squared_distances(places[light], places) + 1e-6
        lightness = (1 / np.maximum(self.wins, 1)).astype(np.float32)
        costs /= lightness[light, None] + lightness
        costs[self.labels[light, None] != self.labels] *= 2
        costs[:, sources] = costs[np.arange(len(light)), light] = np.inf
        if self.doubts.any():
            costs[(self.doubts[light, None] > 0) != (self.doubts > 0)] *= 100
        partners = costs.argmin(axis=1)
        order = costs[np.arange(len(light)), partners].argsort(kind="stable")
        merges: list[tuple[int, int]] = []
        for source, sink in zip(light[order].tolist(), partners[order].tolist(), strict=True):
            if source not in staying and sink not in leaving and len(merges) < count:
                leaving.add(source)
                staying.add(sink)
                merges.append((source, sink))
        return np.array(merges, np.intp).reshape(-1, 2).T

    def _merge(self, sources: Array, sinks: Array, scene: Scene) -> None:
        """Each sink becomes the weighted mean of itself and its sources, which are dropped."""
        hosts, host_of = np.unique(sinks, return_inverse=True)
        members = np.concatenate([hosts, sources])
        host_of = np.concatenate([np.arange(len(hosts)), host_of])
        weights = (host_of == np.arange(len(hosts))[:, None]) * self.wins[members]
        # Working in differences keeps a constant exactly constant, and squares finite.
        scale = np.append(scene.encoding.scale, scene.target_scale)
        base = self.points[hosts]
        np.copyto(
            base,
            _any_known(self.points[sources], host_of[len(hosts) :], base),
            where=np.isnan(base),
        )
        gaps = ranges.standardise(self.points[members], base[host_of], scale, 64)
        known = gaps == gaps
        gaps[~known] = 0
        totals = np.maximum(weights @ known, SMALLEST)
        shift = weights @ gaps / totals
        spreads = ranges.standardise(self.spreads[members], 0, scale, 64)
        variance = weights @ ((gaps**2 + spreads**2) * known) / totals - shift**2
        self.points[hosts] = base + shift * scale
        self.spreads[hosts] = np.sqrt(np.maximum(variance, 0)) * scale
        self.wins[hosts] = weights.sum(axis=1)
        np.maximum.at(self.last_won, sinks, self.last_won[sources])
        self.keep(np.bincount(sources, minlength=len(self)) == 0)

    def doubt(self) -> None:
        self.doubts = np.maximum(self.doubts, 1)

    def _drop_stale(self, scene: Scene) -> None:
        """Drop doubted prototypes where fresh rows now fall. Those elsewhere are only absent."""
        doubted = self.doubts > 0
        distances = self._distances(scene, doubted)
        # Rows seldom land inside a tight prototype, so each also counts against those nearest.
        rank = min(NEAREST, distances.shape[1]) - 1
        nearest = np.partition(distances, rank, axis=1)[:, rank, None]
        self.doubts[doubted] += (distances <= clip(nearest, 1, NEAR)).sum(axis=0)
        self.keep(self.doubts <= DOUBTS)

    def contradicted_by(self, scene: Scene) -> Array:
        settled = self.born <= scene.labels_seen - SETTLED
        distances = self._distances(scene, settled)
        # When some targets go absent, replay biases the network, and usual ones surprise it.
        nearest = distances.argsort(axis=1, kind="stable")[:, :WITNESSES]
        gaps = np.abs(scene.fresh_rows[:, -1:] - self.points[settled, -1][nearest])
        agrees = gaps / AGREEMENT <= self.spreads[settled, -1][nearest]
        return np.asarray((distances <= 1).any(axis=1) & ~agrees.any(axis=1))

    def _distances(self, scene: Scene, chosen: Array) -> Array:
        """For each fresh row and chosen prototype, their squared distance: 1 is at its edge."""
        encoding = scene.encoding
        spreads = ranges.standardise(self.spreads[:, :-1], 0, encoding.scale, 64)
        radii = np.einsum("ij,ij->i", spreads, spreads)
        usual = radii @ self.wins / max(self.wins.sum(), 1)
        fresh = encoding.standardise(scene.fresh_rows[:, :-1])
        distances = squared_distances(fresh, encoding.standardise(self.points[chosen, :-1]))
        distances /= 2 * np.maximum(radii[chosen], usual) + 0.01
        return distances

    def replay(self, scene: Scene, count: int) -> Replay:
        """Draw from the prototypes whose rows the recent ones lack, as much as they lack."""
        if not len(self):
            return Replay(self.points)
        mass = self.wins / self.wins.sum()
        lacking = mass * self._absence(scene, mass)
        share = lacking.sum()
        if share < 0.02 or not count:
            return Replay(self.points[:0])
        # Evenly spaced draws vary less than independent ones.
        chances = (np.arange(count) + scene.random.random()) / count * share
        drawn = np.minimum(lacking.cumsum().searchsorted(chances), len(self) - 1)
        noise = scene.random.standard_normal((count, self.points.shape[1]))
        noise[:, :-1] *= JITTER * scene.encoding.numeric
        rows = clip(self.points[drawn] + noise * self.spreads[drawn], -LARGEST, LARGEST)
        return Replay(rows, min(BOOST * share, MOST_SHARE))

    def _absence(self, scene: Scene, mass: Array) -> Array:
        """From 0 to 1 for each prototype: by its band of targets, its label, or its own wins."""
        targets, recent = self.points[:, -1], scene.recent[-128:]
        order = targets.argsort(kind="stable")
        cuts = targets[order[mass[order].cumsum().searchsorted(np.arange(1, BANDS) / BANDS)]]
        # Recent rows are put in the band of the prototype target nearest their own.
        ranked = targets[order]
        nearest = ranked[((ranked[1:] + ranked[:-1]) / 2).searchsorted(recent[:, -1])]
        by_target = _shortfall(cuts.searchsorted(targets), cuts.searchsorted(nearest), mass)
        by_label = _shortfall(self.labels, self._tree.labels(recent[:, :-1]), mass)
        missed_wins = mass * (scene.labels_seen - self.last_won)
        absence: Array = np.maximum(
            np.maximum(by_target, by_label), clip(missed_wins / IDLE - 1, 0, 1)
        )
        return absence

    def rearrange(self, change: Rearrangement) -> None:
        super().rearrange(change)
        self.spreads = rearrange_features(self.spreads, change, 0)


def _any_known(values: Array, hosts: Array, like: Array) -> Array:
    """For each host and column, a value from one of its sources, NaN only if that lacks it."""
    chosen = np.empty_like(like)
    chosen[hosts] = values
    return chosen


def _shortfall(groups: Array, recent_groups: Array, mass: Array) -> Array:
    """The share of each prototype's group that the recent rows lack, beyond what chance gives."""
    expected = np.bincount(groups, mass, LEAVES) * len(recent_groups) + 1e-9
    lack = expected - np.bincount(recent_groups, minlength=LEAVES)
    shortfall: Array = (
        np.maximum(lack, 0) / expected * clip(lack / np.sqrt(expected) - NOISE, 0, 1)
    )[groups]
    return shortfall
