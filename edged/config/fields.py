"""Where one field of a model comes from, and conditions on fields."""

import re
from typing import Annotated, Literal, Self, TypeAlias, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from edged.config.base import Duration, Section

Scalar: TypeAlias = bool | float | str
_Item = TypeVar("_Item")
OneOrMore = Annotated[
    list[_Item], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]


def check_filter(topic: str) -> str:
    if not topic or not re.fullmatch(r"(?:(?:[^/+#\0]*|\+)/)*(?:[^/+#\0]*|\+|#)", topic):
        raise ValueError("should be an MQTT topic, with + only as a whole level and # only last")
    if topic.startswith("$share/"):
        raise ValueError("should not be a shared subscription, since a join needs every message")
    return topic


TopicFilter = Annotated[str, AfterValidator(check_filter)]


class FieldConfig(Section):
    """One entry of `[models.<name>.fields]`."""

    topic: TopicFilter | None = Field(
        default=None, description="Topic that carries it. Unset, it comes in samples and files."
    )
    path: str | None = Field(
        default=None,
        min_length=1,
        description="Its place in the payload, such as `ENERGY.Power[0]`, or its metric name. "
        "Unset, it is the whole payload, or else the field's own name or `value`.",
    )
    level: int | None = Field(
        default=None, ge=1, description="Take the value from this level of the topic, from 1."
    )
    format: Literal["auto", "json", "text"] = Field(
        default="auto",
        description="`auto` tells bare values, JSON, Telegraf, line protocol, SenML and "
        "Sparkplug B apart. The others read a payload as plain JSON, or as one bare value.",
    )
    where: dict[str, Scalar] = Field(
        default={}, description="Read only rows with these values, by path or tag."
    )
    time: str | bool = Field(
        default=False,
        description="Path of the payload's time, or `true` for the time that Telegraf, line "
        "protocol, SenML and Sparkplug B define. Unset, the time of arrival.",
    )
    id: str | None = Field(
        default=None, description="Path of the id that ties a truth to its sample."
    )
    delay: Duration = Field(
        default=0, description="How long before its time a value was true, as for an analyser."
    )
    max_age: Duration | None = Field(
        default=None, description="How long a value stays valid. Unset, until the next."
    )
    availability: TopicFilter | None = Field(
        default=None, description="Topic on which `offline` ends the value's validity."
    )
    missing: OneOrMore[float | str] = Field(
        default=[], description="Values that mean no reading, such as -200."
    )
    scale: float = Field(default=1, description="Multiplies the value.")
    offset: float = Field(default=0, description="Added after `scale`.")
    rate: bool = Field(
        default=False, description="Turn a running total into its rise per second, before `scale`."
    )

    @model_validator(mode="after")
    def _needs_topic(self) -> Self:
        stray = self.model_fields_set - {"missing", "scale", "offset", "rate"}
        if self.topic is None and any(
            getattr(self, key) != type(self).model_fields[key].default for key in stray
        ):
            raise ValueError(f"needs a topic to go with {', '.join(sorted(stray))}")
        return self


class Comparison(Section):
    """A table in `learn_when`. All of its parts must hold."""

    above: float | None = Field(default=None, description="The value must be more than this.")
    below: float | None = Field(default=None, description="The value must be less than this.")
    one_of: OneOrMore[Scalar] = Field(default=[], description="The value must be one of these.")
    none_of: OneOrMore[Scalar] = Field(
        default=[], description="The value must be missing, or none of these."
    )


Condition = Annotated[
    Comparison,
    BeforeValidator(lambda it: it if isinstance(it, dict | Comparison) else {"one_of": it}),
]
