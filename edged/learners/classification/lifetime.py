"""All that a model has ever learned from frozen embeddings, by class name, with exact undo."""

from collections import Counter
from collections.abc import Mapping, Sequence

from edged.errors import InputError
from edged.learners.classification.corrections import too_many_classes
from edged.learners.classification.head import ClassHead, Points
from edged.learners.classification.moments import Moments
from edged.learners.classification.peers import decode_share, encode_share
from edged.learners.classification.replay.state import nest, part
from edged.learners.protocol import Snapshot

MOST_PEERS = 32

Labelled = tuple[Points, str]


class LifetimeStatistics:
    """Gives a `ClassHead` names for its rows, and adds other devices' statistics to it."""

    def __init__(self, widths: Sequence[int], backbone: str, max_classes: int) -> None:
        self.head = ClassHead(widths)
        self.labels: list[str] = []
        self.rows: dict[str, int] = {}
        self.own_counts: Counter[str] = Counter()
        self._backbone, self._max_classes = backbone, max_classes
        self._shares: dict[str, bytes] = {}

    def learn(self, points: Points, label: str) -> int:
        if label not in self.rows:
            self.rows[label] = len(self.labels)
            self.labels.append(label)
        self.own_counts[label] += 1
        self.head.learn(points, self.rows[label])
        return self.rows[label]

    def correct(
        self,
        *,
        remove: Sequence[Labelled] = (),
        add: Sequence[Labelled] = (),
        moves: Mapping[str, str | None] = {},
    ) -> None:
        """Take samples out, put samples in, and then rename, merge or remove whole classes."""
        counts = self.own_counts + Counter(label for _, label in add)
        counts -= Counter(label for _, label in remove)
        before = list(dict.fromkeys([*self.labels, *counts]))
        names = [moves.get(label, label) if counts[label] else None for label in before]
        own = [discriminant.own() for discriminant in self.head.discriminants]
        for samples, sign in ((remove, -1), (add, 1)):
            rows = [before.index(label) for _, label in samples]
            for number, moments in enumerate(own):
                moments.add([points[number] for points, _ in samples], rows, sign)
        self._rebuild(own, names, self._shares)

    def peers(self) -> list[str]:
        return sorted(self._shares)

    def own_share(self) -> bytes:
        labels = sorted(self.own_counts)
        rows = {label: row for row, label in enumerate(labels)}
        moves = [rows.get(label) for label in self.labels]
        parts = [d.own().regrouped(moves, len(labels)) for d in self.head.discriminants]
        return encode_share(self._backbone, labels, parts)

    def set_share(self, peer: str, share: bytes | None) -> None:
        if share == self._shares.get(peer):
            return
        shares = {k: v for k, v in (self._shares | {peer: share}).items() if v is not None}
        if len(shares) > MOST_PEERS:
            raise InputError(
                "too_many_peers",
                f"This model already holds the statistics of {MOST_PEERS} other devices",
                "Drop one of them first",
            )
        self._reshare(shares)

    def snapshot(self) -> Snapshot:
        counts = [self.own_counts[label] for label in self.labels]
        peers = self.peers()
        return nest(
            classes=Snapshot(meta={"labels": list(self.labels), "counts": counts}),
            peers=Snapshot(meta={"names": peers}, blobs=[self._shares[peer] for peer in peers]),
            head=self.head.snapshot(),
        )

    @staticmethod
    def labels_in(snapshot: Snapshot) -> list[str]:
        return list(part(snapshot, "classes").meta["labels"])

    def restore(self, snapshot: Snapshot) -> None:
        """A damaged share is left out until its device sends it again."""
        classes, peers = part(snapshot, "classes").meta, part(snapshot, "peers")
        self._name_rows(classes["labels"], classes["counts"])
        shares = zip(peers.meta["names"], peers.blobs, strict=True)
        self._shares = {peer: share for peer, share in shares if share is not None}
        self._attach(self._shares, self.rows)
        self.head.restore(part(snapshot, "head"))
        if None in peers.blobs:
            self._reshare(self._shares)

    def _reshare(self, shares: dict[str, bytes]) -> None:
        names = [label if self.own_counts[label] else None for label in self.labels]
        self._rebuild([d.own() for d in self.head.discriminants], names, shares)

    def _rebuild(
        self, own: Sequence[Moments], names: Sequence[str | None], shares: dict[str, bytes]
    ) -> None:
        """Start again from these statistics. `names` says what each of their classes becomes."""
        labels = list(dict.fromkeys(name for name in names if name is not None))
        theirs = {label for share in shares.values() for label in self._decode(share)[0]}
        labels += sorted(theirs.difference(labels))
        if len(labels) > max(self._max_classes, len(self.labels)):
            raise too_many_classes(self._max_classes)
        rows = {label: row for row, label in enumerate(labels)}
        moves = [None if name is None else rows[name] for name in names]
        own = [moments.regrouped(moves, len(labels)) for moments in own]
        self._shares = shares
        self._name_rows(labels, own[0].counts.tolist())
        self._attach(shares, rows)
        for discriminant, moments in zip(self.head.discriminants, own, strict=True):
            discriminant.replace(moments)

    def _name_rows(self, labels: Sequence[str], own_counts: Sequence[int]) -> None:
        self.labels = list(labels)
        self.rows = {label: row for row, label in enumerate(labels)}
        self.own_counts = +Counter(dict(zip(labels, own_counts, strict=True)))

    def _attach(self, shares: Mapping[str, bytes], rows: Mapping[str, int]) -> None:
        for discriminant in self.head.discriminants:
            discriminant.shared = None
        for labels, parts in map(self._decode, shares.values()):
            moves = [rows[label] for label in labels]
            for discriminant, moments in zip(self.head.discriminants, parts, strict=True):
                moved = moments.regrouped(moves, max(moves, default=-1) + 1)
                discriminant.shared = discriminant.shared + moved if discriminant.shared else moved

    def _decode(self, share: bytes) -> tuple[list[str], list[Moments]]:
        return decode_share(share, self._backbone, self.head.widths)
