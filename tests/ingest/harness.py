"""A decoder and an assembler with a clock that tests move, and a Sparkplug encoder."""

import json
import struct

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.assembler import Assembler
from edged.ingest.decoder import Decoder
from edged.samples import Message

BASE = "edged/site/m"
NOON = 1_800_014_400.0  # 2027-01-15T12:00:00Z


def as_bytes(payload):
    if isinstance(payload, bytes):
        return payload
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


class Inlet:
    def __init__(self, limits=None, **settings):
        defaults = {"task": "regression", "target": "y", "timezone": "UTC"}
        self.config, self.limits = InputConfig(**defaults | settings), Limits(**limits or {})
        self.decoder = Decoder(self.config, self.limits, BASE)
        self.assembler = Assembler(self.config, self.limits)
        self.wall, self.uptime = NOON, 500.0
        self.errors = []

    def wait(self, seconds):
        self.wall += seconds
        self.uptime += seconds

    def decode(self, topic, payload, retained=False):
        topic = f"{BASE}/{topic}" if topic.startswith(("sample", "label")) else topic
        return self.decoder.decode(
            Message(topic, as_bytes(payload), self.wall, self.uptime, retained)
        )

    def send(self, topic, payload, *, after=0, retained=False):
        """The events that a message gives. Errors collect in `errors`."""
        self.wait(after)
        events = []
        for reading in self.decode(topic, payload, retained):
            try:
                if isinstance(reading, InputError):
                    raise reading
                events += self.assembler.add(reading)
            except InputError as error:
                self.errors.append(error)
        self.errors += self.assembler.warnings
        self.assembler.warnings.clear()
        return events

    def inputs(self, topic, payload, **options):
        [event] = self.send(topic, payload, **options)
        return event.sample.inputs

    def lessons(self, topic, payload, **options):
        events = self.send(topic, payload, **options)
        return [(it.sample.inputs, it.target) for it in events if it.target is not None]

    @property
    def codes(self):
        return [error.code for error in self.errors]

    def restart(self):
        decoder, assembler = json.dumps(self.decoder.snapshot()), self.assembler.snapshot()
        self.decoder = Decoder(self.config, self.limits, BASE)
        self.assembler = Assembler(self.config, self.limits)
        self.decoder.restore(json.loads(decoder))
        self.assembler.restore(assembler)


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def protobuf(*fields):
    """Pairs of field number and value, written without the schema that is under test."""
    wire = b""
    for number, value in fields:
        if isinstance(value, int):
            wire += _varint(number << 3) + _varint(value)
        elif isinstance(value, float):
            wire += _varint(number << 3 | (5 if number == 12 else 1))
            wire += struct.pack("<f" if number == 12 else "<d", value)
        else:
            wire += _varint(number << 3 | 2) + _varint(len(as_bytes(value))) + as_bytes(value)
    return wire


_METRIC = {"name": 1, "alias": 2, "ms": 3, "type": 4, "historical": 5, "null": 7, "properties": 9}
_METRIC |= {"int": 10, "long": 11, "float": 12, "double": 13, "bool": 14, "text": 15}
_METRIC |= {"template": 18}


def metric(**parts):
    return protobuf(*((_METRIC[name], value) for name, value in parts.items()))


def sparkplug(*metrics, time=NOON):
    return protobuf((1, int(time * 1000)), *((2, it) for it in metrics))
