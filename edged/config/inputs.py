"""What a model reads, and how its samples and their labels are put together."""

from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from edged.config.base import Duration, Section
from edged.config.fields import Condition, FieldConfig, OneOrMore

IMAGE = "image"  # The field that holds an image model's frames.


class InputConfig(Section):
    task: Literal["regression", "classification"] = Field(
        description="Whether the target is a number or a class."
    )
    input: Literal["sensors", "image"] = Field(default="sensors", description="What a sample is.")
    target: str = Field(default="label", min_length=1, description="The field to predict.")
    features: OneOrMore[str] = Field(
        default=[],
        description="Fields to predict from. Unset, the numeric ones, less clocks and counters.",
    )
    categories: OneOrMore[str] = Field(
        default=[], description="Features whose values are names, not amounts."
    )
    ignore: OneOrMore[str] = Field(default=[], description="Fields that are never features.")
    missing: OneOrMore[float | str] = Field(
        default=[], description="Values that mean no reading in any field, such as -200."
    )
    fields: dict[str, FieldConfig] = Field(
        default={}, description="Fields that come from existing topics, or need converting."
    )
    trigger: OneOrMore[str] | None = Field(
        default=None,
        description="Fields whose arrival asks for a prediction. Unset, any feature with a topic.",
    )
    learn_when: dict[str, Condition] = Field(
        default={},
        description="Learn only while each of these fields has the value given, is in the list "
        "given, or passes the comparison given.",
    )
    label_window: Duration = Field(default="7d", description="How long a sample awaits its label.")
    horizon: Duration = Field(default=0, description="Predict the target this far ahead.")
    tolerance: Duration | None = Field(
        default=None,
        description="Furthest that a truth matched by time may be from the time predicted. "
        "Unset, a quarter of `horizon`, or no limit without one.",
    )
    lags: OneOrMore[Duration] = Field(
        default=[], description="Add the value of each `lagged` field this long ago as a feature."
    )
    rolling: OneOrMore[Duration] = Field(
        default=[],
        description="Add the mean, deviation, least and most of each `lagged` field over these "
        "spans as features.",
    )
    lagged: OneOrMore[str] = Field(
        default=[], description="Fields that `lags` and `rolling` apply to. Unset, the target."
    )
    time_of_day: bool = Field(default=False, description="Add the time of day as a feature.")
    timezone: ZoneInfo | None = Field(
        default=None,
        description="Zone of times that name none, and of the time of day, such as "
        "`Europe/Berlin`. Unset, this machine's.",
    )
    history: Path | None = Field(
        default=None, description="A table, image folder or zip to learn on the first start."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="Decimal mark in tables. Unset, whichever the numbers show."
    )
    day_first: bool | None = Field(
        default=None,
        description="Whether 01/02/2024 in a table is in February. Unset, as the dates show.",
    )

    @property
    def topic_fields(self) -> dict[str, FieldConfig]:
        """Fields of one topic share a message, so a `time` or `id` set on one serves them all."""
        fields = {name: field for name, field in self.fields.items() if field.topic}
        times = {field.topic: field.time for field in fields.values() if field.time}
        ids = {field.topic: field.id for field in fields.values() if field.id}
        return {
            name: it.model_copy(
                update={
                    "time": it.time or times.get(it.topic, False),
                    "id": it.id or ids.get(it.topic),
                }
            )
            for name, it in fields.items()
        }

    def missing_in(self, name: str) -> list[float | str]:
        return [*self.missing, *(self.fields[name].missing if name in self.fields else ())]

    @property
    def looks_back(self) -> bool:
        """Whether a row's features or target come from other rows, so that their order matters."""
        rates = any(field.rate for field in self.fields.values())
        return bool(self.horizon or self.lags or self.rolling or rates)

    @property
    def uses_time(self) -> bool:
        return self.looks_back or self.time_of_day

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.target in (*self.features, *self.categories):
            raise ValueError(f"the target {self.target!r} cannot also be a feature")
        for name in self.trigger or ():
            if name not in self.topic_fields:
                raise ValueError(f"trigger {name!r} should be one of the fields that have a topic")
        if self.input == "image" and self.task == "regression":
            raise ValueError('an image model gives classes, so set task = "classification"')
        if self.input == "image" and (self.features or self.categories or self.uses_time):
            raise ValueError("an image model has no features, horizon, lags or rates to set")
        return self

    @model_validator(mode="after")
    def _check_spans(self) -> Self:
        if 0 in (*self.lags, *self.rolling):
            raise ValueError("lags and rolling should be longer than zero")
        if self.horizon and (self.tolerance or 0) >= self.horizon:
            raise ValueError("tolerance should be shorter than horizon")
        return self
