"""Notices that the mapping from features to target has changed."""

from edged.learners.regression.arrays import Array, Saved

TOLERATED = 0.22  # A settled model is surprised by one label in ten.
EVIDENCE = 16.0


class Drift(Saved):
    """A cumulative sum (Page's test) of labels that surprise the network in familiar places."""

    saved = ("signal", "events", "alarmed")

    def __init__(self) -> None:
        self.signal = 0.0
        self.events = 0
        self.alarmed = False

    def observe(self, surprises: Array) -> bool:
        """Say whether a change has just been found. The signal must fall before the next."""
        found = False
        for surprise in surprises.tolist():
            self.signal = min(max(self.signal + (surprise - TOLERATED) / EVIDENCE, 0.0), 1.0)
            found |= self.signal == 1 and not self.alarmed
            self.alarmed = self.signal == 1 or (self.alarmed and self.signal > 0.25)
        self.events += found
        return found

    def declare(self) -> None:
        """Record a change that is too plain to need evidence."""
        self.events += not self.alarmed
        self.signal, self.alarmed = 1.0, True
