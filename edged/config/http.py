"""The HTTP listener."""

from pydantic import Field, field_validator

from edged.config.base import Section


class HttpConfig(Section):
    """Serves /metrics and /healthz."""

    listen: str = Field(
        default="127.0.0.1:9464", description='Address and port. `""` turns HTTP off.'
    )

    @field_validator("listen")
    @classmethod
    def _check_listen(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if listen and not (host and port.isdecimal() and int(port) <= 65535):
            raise ValueError('should be an address and a port, such as "127.0.0.1:9464"')
        return listen

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)
