"""How to reach the broker."""

from pathlib import Path
from typing import Literal, Self
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from edged.config.base import Duration, Section

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


class MqttConfig(Section):
    """The broker. TLS certificates and host names are always verified."""

    url: SecretStr = Field(
        default="mqtt://127.0.0.1:1883",
        description="`mqtt://`, `mqtts://`, `ws://` or `wss://`, with host and optional port.",
    )
    protocol: Literal["auto", "5", "3.1.1"] = Field(
        default="auto", description="MQTT version. `auto` tries 5, then 3.1.1."
    )
    username: str | None = Field(default=None, description="Login name.")
    password: SecretStr | None = Field(default=None, description="Login password.")
    ca_file: FilePath | None = Field(
        default=None, description="Authority that signed the broker. Default: the system's."
    )
    cert_file: FilePath | None = Field(default=None, description="Client certificate, in PEM.")
    key_file: FilePath | None = Field(default=None, description="Its key, if in a separate file.")
    keepalive: Duration = Field(
        default="30s", ge=5, le=65535, description="Silence after which the link is checked."
    )
    session_expiry: Duration = Field(
        default="7d", le=2**32 - 1, description="How long the broker queues for a stopped daemon."
    )
    publish_qos: int = Field(default=0, ge=0, le=1, description="QoS of predictions and errors.")

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        try:
            parts = urlsplit(url.get_secret_value())
            valid = parts.scheme in DEFAULT_PORTS and parts.hostname and parts.port != 0
        except ValueError:  # Its text may quote part of a password.
            valid = False
        if not valid or "@" in parts.path + parts.query + parts.fragment:
            raise ValueError("should look like mqtt://host:1883, or use mqtts, ws or wss")
        return url

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        files: list[Path | None] = [self.ca_file, self.cert_file, self.key_file]
        if any(files) and not self.uses_tls:
            raise ValueError("certificates are set, so url should start with mqtts:// or wss://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password and not self.login[0]:
            raise ValueError("password needs username")
        return self

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value())

    @property
    def port(self) -> int:
        return self.parts.port or DEFAULT_PORTS[self.parts.scheme]

    @property
    def uses_tls(self) -> bool:
        return self.parts.scheme in ("mqtts", "wss")

    @property
    def address(self) -> str:
        """The URL without any login in it, safe to log."""
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}"

    @property
    def login(self) -> tuple[str | None, str | None]:
        password = self.password.get_secret_value() if self.password else None
        return (
            self.username or unquote(self.parts.username or "") or None,
            password or unquote(self.parts.password or "") or None,
        )
