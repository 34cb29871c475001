"""The whole settings file."""

import socket
from typing import Annotated

from pydantic import AfterValidator, Field

from edged.config.base import Duration, Section
from edged.config.governor import GovernorConfig
from edged.config.home_assistant import HomeAssistantConfig
from edged.config.http import HttpConfig
from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.config.mqtt import MqttConfig
from edged.config.names import Name
from edged.config.storage import StorageConfig
from edged.config.teaching import RequestsConfig
from edged.config.telemetry import LogConfig, TelemetryConfig
from edged.errors import SetupError

RESERVED_NAMES = ("status", "telemetry", "request", "response")


def _check_model_name(name: str) -> str:
    if name in RESERVED_NAMES:
        raise ValueError(f"'{name}' is a topic of the daemon itself; choose another model name")
    return name


def _check_target(model: ModelConfig) -> ModelConfig:
    if model.target == "id" and "id" not in model.topic_fields:
        raise ValueError("`id` names a sample, so the target needs another name")
    return model


_ModelName = Annotated[Name, AfterValidator(_check_model_name)]


class Settings(Section):
    """The top of the file."""

    device: Name = Field(
        default_factory=socket.gethostname,
        description="Name in topics, unique on the broker. Default: the host name.",
    )
    threads: int = Field(default=1, ge=1, description="CPU threads that one backbone may use.")
    hang_timeout: Duration = Field(
        default="60s", gt=0, description="Time after which a model's step counts as hung."
    )
    mqtt: MqttConfig = Field(default_factory=MqttConfig)
    storage: StorageConfig = Field(default_factory=StorageConfig)
    http: HttpConfig = Field(default_factory=HttpConfig)
    requests: RequestsConfig = Field(default_factory=RequestsConfig)
    home_assistant: HomeAssistantConfig = Field(default_factory=HomeAssistantConfig)
    telemetry: TelemetryConfig = Field(default_factory=TelemetryConfig)
    governor: GovernorConfig = Field(default_factory=GovernorConfig)
    log: LogConfig = Field(default_factory=LogConfig)
    limits: Limits = Field(default_factory=Limits)
    models: dict[_ModelName, Annotated[ModelConfig, AfterValidator(_check_target)]] = Field(
        default={}, description="One `[models.<name>]` table for each model."
    )

    def device_of(self, model: str) -> str:
        """The name under which a model takes samples and answers. Replicas share their pool's."""
        sharing = self.models[model].sharing
        return (sharing.pool or f"{sharing.follow}-replicas") if sharing.follow else self.device

    def require_models(self) -> None:
        if not self.models:
            raise SetupError(
                "no_models",
                "The settings name no model",
                "Add a [models.<name>] table to the file, and name the file with -c",
            )

    def choose_model(self, name: str | None) -> tuple[str, ModelConfig]:
        """The named model, or the only one."""
        self.require_models()
        if name is None and len(self.models) == 1:
            return next(iter(self.models.items()))
        if name is None or name not in self.models:
            cause = f"There is no model {name!r}" if name else "The settings have several models"
            raise SetupError("no_model", cause, f"Choose among {', '.join(self.models)}")
        return name, self.models[name]
