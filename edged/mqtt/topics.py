"""The names of a device's topics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    """
    >>> Topics("line1").model("nox", "prediction")
    'edged/line1/nox/prediction'
    """

    device: str

    @property
    def status(self) -> str:
        return f"edged/{self.device}/status"

    @property
    def telemetry(self) -> str:
        return f"edged/{self.device}/telemetry"

    def request(self, verb: str) -> str:
        return f"edged/{self.device}/request/{verb}"

    def response(self, verb: str) -> str:
        return f"edged/{self.device}/response/{verb}"

    def model(self, name: str, *levels: str) -> str:
        return "/".join(("edged", self.device, name, *levels))

    def snapshot(self, model: str) -> str:
        return self.model(model, "snapshot")

    def statistics(self, model: str, group: str) -> str:
        return self.model(model, "statistics", group)
