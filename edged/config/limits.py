"""How much input a model accepts."""

from pydantic import Field

from edged.config.base import Section, Size


class Limits(Section):
    """Input past a limit is refused with an error that names the limit."""

    payload: Size = Field(default="16MiB", description="Largest message.")
    pixels: int = Field(default=50_000_000, gt=0, description="Most pixels in an image.")
    json_depth: int = Field(
        default=32, gt=0, le=200, description="Deepest nesting of a JSON message."
    )
    rows: int = Field(default=10_000, gt=0, description="Most rows in one message.")
    fields: int = Field(
        default=2000, gt=0, description="Most fields in a row, and features in a model."
    )
    classes: int = Field(default=2000, gt=1, description="Most classes in a model.")
    text: int = Field(
        default=256, gt=0, description="Longest id, class name, field name or category."
    )
    pending: int = Field(default=20_000, gt=0, description="Most samples awaiting a label.")
    pending_size: Size = Field(
        default="16MiB", description="Most memory for samples awaiting a label."
    )
    queue: Size = Field(default="32MiB", description="Most memory for a model's waiting messages.")
    errors_per_second: int = Field(
        default=20, gt=0, description="Most errors that a model publishes."
    )
