"""Home Assistant's MQTT discovery."""

from pydantic import Field

from edged.config.base import Section


class HomeAssistantConfig(Section):
    """Makes each model's predictions, quality and availability appear in Home Assistant."""

    discovery: bool = Field(default=False, description="Announce the models.")
    prefix: str = Field(
        default="homeassistant",
        pattern=r"^[^#+/]+(/[^#+/]+)*$",
        description="Home Assistant's discovery prefix.",
    )
