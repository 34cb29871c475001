"""Requests, and what a classifier keeps for people to look at."""

from pydantic import Field

from edged.config.base import Section


class RequestsConfig(Section):
    """Requests such as `stats`, `rename_class` and `rollback`."""

    destructive_over_mqtt: bool = Field(
        default=False,
        description="Obey requests that forget, merge, roll back or reset when they come over "
        "MQTT. Anyone whom the broker lets publish can then send them.",
    )


class ReviewConfig(Section):
    """What a classifier keeps for the teaching page."""

    queue: int = Field(
        default=40, ge=0, le=500, description="Most doubtful samples that wait for a label."
    )
    below: float = Field(
        default=0.8, ge=0, le=1, description="An answer with less confidence is doubtful."
    )
    store_pictures: bool = Field(
        default=True,
        description="Store thumbnails of labelled and queued frames. Off, they stay in memory.",
    )
