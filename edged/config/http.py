"""The HTTP listener."""

from pydantic import Field, SecretStr, field_validator

from edged.config.base import Section

SHORTEST_TOKEN = 8


class HttpConfig(Section):
    """Serves /metrics, /healthz, the teaching page and its requests."""

    listen: str = Field(
        default="127.0.0.1:9464", description='Address and port. `""` turns HTTP off.'
    )
    token: SecretStr | None = Field(
        default=None,
        description="Password of the teaching page and its requests. Off loopback they are "
        "refused until one is set. /metrics and /healthz never need it.",
    )
    hosts: list[str] = Field(
        default=[],
        description="Names by which the page may be opened with the token, beside addresses, "
        "`localhost` and this machine's own name.",
    )

    @field_validator("listen")
    @classmethod
    def _check_listen(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if listen and not (host and port.isdecimal() and int(port) <= 65535):
            raise ValueError('should be an address and a port, such as "127.0.0.1:9464"')
        return listen

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: SecretStr | None) -> SecretStr | None:
        # Compose files pass an unset variable on as empty text.
        text = token.get_secret_value().strip() if token else ""
        if text and not (len(text) >= SHORTEST_TOKEN and text.isascii() and text.isprintable()):
            raise ValueError(
                f"should be {SHORTEST_TOKEN} or more ASCII characters; "
                "`openssl rand -hex 16` makes a good one"
            )
        return SecretStr(text) if text else None

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)
