"""Keeps a published class steady through single odd frames."""

from edged.samples import Answer, Target


class Debouncer:
    """Changes `value` only after `count` answers in a row agree. `top` is still each frame's own.

    >>> steady = Debouncer(2)
    >>> [steady.apply(Answer(value, {})).value for value in "aabaabb"]
    [None, 'a', 'a', 'a', 'a', 'a', 'b']
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._held: Target | None = None
        self._held_confidence = 0.0
        self._latest: Target | None = None
        self._run = 0

    def apply(self, answer: Answer) -> Answer:
        self._run = self._run + 1 if answer.value == self._latest else 1
        self._latest = answer.value
        if self._run >= self._count or answer.value == self._held:
            self._held = answer.value
            self._held_confidence = answer.details.get("confidence", 0.0)
            return answer
        held = {"confidence": self._held_confidence, "unknown": self._held is None}
        return Answer(self._held, answer.details | held, answer.memo)
