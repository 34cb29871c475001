"""Which fields are features."""

from msgspec import Struct

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import names
from edged.ingest.documents import check_fields
from edged.ingest.times import from_epoch
from edged.ingest.values import (
    SWITCH_WORDS,
    Value,
    Values,
    all_numbers,
    comparable,
    comparables,
    not_a_number,
    quote,
    to_text,
)
from edged.samples import Row

# A suspect gains a point for moving like a counter and loses several for any other move, so a
# counter survives its publisher's restart while a measurement is cleared within a few rows.
_MOST_POINTS, _PENALTY = 20, 8
_DAY = 86_400


class Suspect(Struct):
    """A field that is held back for as long as it moves like a counter."""

    by_one: bool
    last: float
    points: int = 0

    def is_cleared_by(self, value: float) -> bool:
        rise, self.last = value - self.last, value
        if rise == 1 or (rise > 0 and not self.by_one):
            self.points = min(self.points + 1, _MOST_POINTS)
        elif rise or self.by_one:
            self.points -= _PENALTY
        return self.points < 0


class Inferred(Struct):
    numbers: list[str] = []
    switches: set[str] = set()  # Features first seen as a word such as ON.
    suspects: dict[str, Suspect] = {}
    left_out: set[str] = set()


def never_features(config: InputConfig) -> set[str]:
    """A flag that pauses learning would be constant in all that is learned."""
    flags = (name for name, it in config.learn_when.items() if it.one_of or it.none_of)
    return {config.target, *config.ignore, *flags} - {*config.features, *config.categories}


def topic_features(config: InputConfig) -> list[str]:
    if config.input == "image":
        return []
    wanted = {*(config.features or config.fields), *config.categories} - never_features(config)
    return [name for name in config.topic_fields if name in wanted]


def triggers(config: InputConfig) -> set[str]:
    if config.trigger is not None:
        return set(config.trigger)
    # In a forecast, the target's present value is a feature like any other.
    own = [config.target] if config.horizon and config.target in config.topic_fields else []
    return {*topic_features(config), *own}


class Features:
    def __init__(self, config: InputConfig, limits: Limits, state: Inferred) -> None:
        self._limits, self._target = limits, config.target
        self._categories = dict.fromkeys(config.categories)
        self._never = never_features(config)
        self._sentinels = comparables(
            [*config.missing, *(it for field in config.fields.values() for it in field.missing)]
        )
        joined = bool(topic_features(config)) and config.trigger != []
        self._infers = not (config.features or joined)
        self.state = state
        named = config.features or [*config.fields, *(self.state.numbers if self._infers else ())]
        self._numbers = dict.fromkeys(
            name for name in named if name not in self._never and name not in self._categories
        )
        self._folded = {name.casefold(): name for name in self.names}

    @property
    def names(self) -> list[str]:
        return [*self._numbers, *self._categories]

    def is_plain(self, values: Values) -> bool:
        """Whether every value is a number for a known feature, so that it is a row as it is."""
        return bool(values) and values.keys() <= self._numbers.keys() and all_numbers(values)

    def check(self, values: Values, *, labelled: bool, now: float) -> bool:
        """Whether a row has any feature. Refuses one with a bad field, changing nothing."""
        known = new = 0
        for name, value in values.items():
            if name in self._numbers:
                known += 1
                if isinstance(value, str) and not self._accepts_text(name, value):
                    raise not_a_number(name, value)
            elif name in self._categories:
                known += 1
            elif self._is_candidate(name, value, now):
                to_text("A field's name", name, self._limits.text)
                self._refuse_other_case(name, values, labelled)
                new += name not in self.state.suspects
                known += name in self.state.suspects
        if new:
            check_fields(len(self._numbers) + len(self.state.suspects) + new, self._limits)
        return bool(known or (new and (labelled or not self.state.numbers)))

    def none_given(self) -> InputError:
        expected = ", ".join(map(quote, self.names[:5])) or "numbers besides ids and clocks"
        return InputError(
            "no_features",
            "This sample has none of the model's features",
            f"Send fields such as {expected}, or name them in `features` or `categories`",
        )

    def _refuse_other_case(self, name: str, values: Values, labelled: bool) -> None:
        """Taken as a new feature, it would leave the known one missing in silence."""
        folded = name.casefold()
        is_target = not labelled and folded == self._target.casefold()
        twin = self._target if is_target else self._folded.get(folded)
        if twin and twin not in values:
            raise InputError(
                "wrong_case",
                f"This sample has {quote(name)} where the model has {quote(twin)}",
                "Spell them alike, or name the field in `features` or `ignore`",
            )

    def _accepts_text(self, name: str, text: str) -> bool:
        # A mode first seen as "off" may go on to "eco", which must not get every row refused.
        return (
            name in self.state.switches
            or _switch(text) is not None
            or comparable(text) in self._sentinels
        )

    def _is_candidate(self, name: str, value: Value, now: float) -> bool:
        if not self._infers or name in self._never or name in self.state.left_out:
            return False
        if value is None or isinstance(value, str):
            return value is not None and _switch(value) is not None
        return name in self.state.suspects or not _is_bookkeeping(name, value, now)

    def select(self, values: Values, now: float) -> Row:
        """The features among values that have passed `check`, taking on any new ones."""
        row: Row = {}
        for name, value in values.items():
            if value is None:
                continue
            if name in self._categories:
                row[name] = value
            elif name in self._numbers or self._admits(name, value, now):
                number = _switch(value) if isinstance(value, str) else value
                if number is not None:
                    row[name] = number
        if not self._numbers and not self._categories:
            # With nothing else to go on, even a counter is what the user meant.
            for name, suspect in list(self.state.suspects.items()):
                row[name] = suspect.last
                self._add(name)
        return row

    def _admits(self, name: str, value: float | str, now: float) -> bool:
        state = self.state
        if not self._is_candidate(name, value, now):
            remember = not isinstance(value, str) and len(name) <= self._limits.text
            if remember and self._is_open(name) and len(state.left_out) < self._limits.fields:
                state.left_out.add(name)
            return False
        if isinstance(value, str):
            state.switches.add(name)
        elif name in state.suspects:
            if not state.suspects[name].is_cleared_by(value):
                return False
        elif kind := names.suspicion(name, value):
            state.suspects[name] = Suspect(kind == "tally", value)
            return False
        self._add(name)
        return True

    def _is_open(self, name: str) -> bool:
        return self._infers and name not in self._never

    def _add(self, name: str) -> None:
        self.state.suspects.pop(name, None)
        self.state.numbers.append(name)
        self._numbers[name] = None
        self._folded[name.casefold()] = name


def _switch(text: str) -> float | None:
    return SWITCH_WORDS.get(text.strip().lower())


def _is_bookkeeping(name: str, value: float, now: float) -> bool:
    tells_time = abs((from_epoch(value) or -_DAY) - now) < _DAY
    return tells_time or names.is_id(name[-100:]) or names.is_clock(name[-100:], value)
