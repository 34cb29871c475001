"""A message in the shape of each kind of publisher, with its settings and its right reading."""

import base64
import json
from typing import NamedTuple

from tests.ingest.harness import NOON, metric, sparkplug

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(200, 256))  # Only its wrapping is under test.
BASE64 = base64.b64encode(PICTURE).decode()
SECONDS = int(NOON)


class Shape(NamedTuple):
    topic: str
    payloads: list
    fields: dict  # Name to path, or to a table of settings.
    expected: list  # For each reading: its values with any image and label, and its time.
    settings: dict = {}  # noqa: RUF012
    retained: bool = False

    @property
    def config(self):
        tables = {n: {"path": it} if isinstance(it, str) else it for n, it in self.fields.items()}
        fields = {name: {"topic": self.topic} | table for name, table in tables.items()}
        kind = {"task": "classification", "input": "image"} if "image" in fields else {}
        return {"fields": fields, "target": "label"} | kind | self.settings


def summary(reading):
    extras = {"image": reading.image, "label": reading.target}
    return reading.values | {n: it for n, it in extras.items() if it is not None}, reading.time


def bare(topic, payload, value, **options):
    return Shape(topic, [payload], {"x": {}}, [({"x": value}, None)], **options)


def radio(model, id, **values):
    return {"time": "2027-01-15 12:00:00", "model": model, "id": id, **values}


SHAPES = {
    "nested, with a local time": Shape(
        "tele/kiln/SENSOR",
        [{"Time": "2027-01-15T13:00:00", "ENERGY": {"Power": [90, 75]}, "BME-2": {"pm2.5": 7}}],
        {"a": {"path": "ENERGY.Power[1]", "time": "Time"}, "b": "BME-2.pm2.5"},
        [({"a": 75, "b": 7}, NOON)],
        {"timezone": "Europe/Berlin"},
    ),
    "null, with an unset clock": Shape(
        "tele/barn/SENSOR",
        [{"Time": "1970-01-01T00:01:02", "SI7021": {"Temperature": None, "Humidity": 0}}],
        {"t": {"path": "SI7021.Temperature", "time": "Time"}, "h": "SI7021.Humidity"},
        [({"t": None, "h": 0}, None)],
    ),
    "switch": bare("stat/fan/POWER", "ON", 1),
    "number": bare("mast/sensor/wind/state", "-3.25\n", -3.25),
    "nan": bare("mast/sensor/gust/state", "nan", None),
    "None": bare("mast/sensor/rain/state", "None", None),
    "unavailable": bare("ha/sensor/load/state", "unavailable", None),
    "quoted": bare("ha/sensor/load/peak", '"12.5"', 12.5),
    "retained": bare("ha/sun/sun/azimuth", "181.5", 181.5, retained=True),
    "counter": bare("shellies/oven/relay/0/energy", "90210", 90210),
    "cleared": Shape("mast/sensor/hail/state", [""], {"x": {}}, []),
    "booleans, with epoch ms": Shape(
        "zigbee2mqtt/Bay 4/side gate",
        [{"contact": True, "last_seen": SECONDS * 1000 + 500, "update": {"state": "idle"}}],
        {"contact": {"time": "last_seen"}},
        [({"contact": 1}, NOON + 0.5)],
    ),
    "availability": Shape(
        "zigbee2mqtt/vent/availability",
        [{"state": "online"}, {"state": "offline"}],
        {"x": {"topic": "zigbee2mqtt/vent", "availability": "zigbee2mqtt/vent/availability"}},
        [({"x": None}, None)],
    ),
    "loose JSON": Shape(
        "mast/json",
        ['{"a":NaN,"b":"OFF","c":nan,"note":"nan, he said"}\0'],
        {"a": {}, "b": {}, "c": {}},
        [({"a": None, "b": 0, "c": None}, None)],
    ),
    "partial update": Shape(
        "pump/events/rpc",
        [{"params": {"ts": NOON + 0.25, "em:1": {"id": 1, "act_power": 55.5}}}],
        {"p": {"path": "params.em:1.act_power", "time": "params.ts"}, "v": "params.em:1.voltage"},
        [({"p": 55.5}, NOON + 0.25)],
    ),
    "shared topic, with a repeat": Shape(
        "rtl_433/attic/events",
        [radio("TH", 7, c=4.5), radio("TH", 7, c=4.5), radio("TH", 8, c=30)],
        {"c": {"where": {"model": "TH", "id": 7}, "time": "time"}},
        [({"c": 4.5}, NOON)],
    ),
    "epoch as text": Shape(
        "rtl_433/yard/events",
        [{"time": f"{SECONDS}.125000", "mm": 12}],
        {"mm": {"time": "time"}},
        [({"mm": 12}, NOON + 0.125)],
    ),
    "Telegraf batch": Shape(
        "telegraf/a/press",
        [
            {
                "metrics": [
                    {"name": "p", "tags": {"line": line}, "fields": it, "timestamp": SECONDS + at}
                    for line, it, at in (
                        ("1", {"a": 1, "b": 2}, 0),
                        ("2", {"a": 9}, 0),
                        ("1", {"a": 3}, 5),
                    )
                ]
            }
        ],
        {"a": {"where": {"line": 1}, "time": True}, "b": "fields.b"},
        [({"a": 1, "b": 2}, NOON), ({"a": 3}, NOON + 5)],
    ),
    "line protocol": Shape(
        "telegraf/a/dryer",
        [
            f'dryer,bay=east\\ wing rh=4e1,n=-3i,lit=F,step="a \\"b\\", c" {SECONDS}500000000\n'
            f"# a comment\ndryer,bay=west rh=1 {SECONDS}600000000\n"
        ],
        {"rh": {"where": {"bay": "east wing"}, "time": True}, "n": {}, "lit": {}, "step": {}},
        [({"rh": 40, "n": -3, "lit": 0, "step": 'a "b", c'}, NOON + 0.5)],
        {"categories": "step"},
    ),
    "LoRaWAN uplink": Shape(
        "v3/farm@x/devices/probe-2/up",
        [{"received_at": "2027-01-15T12:00:00.250000917Z", "up": {"decoded": {"ec": "1.75"}}}],
        {"ec": {"path": "up.decoded.ec", "time": "received_at"}},
        [({"ec": 1.75}, NOON + 0.25)],
    ),
    "SenML": Shape(
        "senml/ahu",
        [
            [
                {"bn": "ahu:", "bt": SECONDS, "bv": 20, "n": "air", "t": 10, "v": 1.5},
                {"n": "fan", "t": 10, "vb": False},
                {"n": "air", "v": -1},
            ]
        ],
        {"air": {"path": "ahu:air", "time": True}, "fan": "ahu:fan"},
        [({"air": 19}, NOON), ({"air": 21.5, "fan": 0}, NOON + 10)],
    ),
    "Sparkplug birth": Shape(
        "spBv1.0/mill/DBIRTH/gw/saw",
        [sparkplug(metric(name="Blade/Tilt", alias=4, type=2, int=65_533))],
        {"tilt": {"topic": "spBv1.0/mill/DDATA/gw/saw", "path": "Blade/Tilt", "time": True}},
        [({"tilt": -3}, NOON)],
    ),
    "image bytes": Shape("cam/a/frame", [PICTURE], {"image": {}}, [({"image": PICTURE}, None)]),
    "image as base64": Shape("cam/b/frame", [BASE64], {"image": {}}, [({"image": PICTURE}, None)]),
    "image with time since boot": Shape(
        "cam/a/json",
        [{"timestamp": 91_500, "image": BASE64}],
        {"image": {"time": "timestamp"}},
        [({"image": PICTURE}, None)],
    ),
    "class in the topic": Shape(
        "frigate/gate/cat/snapshot",
        [PICTURE],
        {"image": {}, "label": {"level": 3}},
        [({"image": PICTURE, "label": "cat"}, None)],
    ),
    "retained image": Shape(
        "frigate/gate/dog/snapshot", [PICTURE], {"image": {}}, [], retained=True
    ),
    "bare class": Shape(
        "frigate/gate/classification/latch",
        ["none"],
        {"label": {}},
        [({"label": "none"}, None)],
        {"task": "classification"},
    ),
    "labelled data URI": Shape(
        "flow/labelled",
        [{"label": "burr", "ts": f"{SECONDS}750", "image": f"data:image/jpeg;base64,{BASE64}"}],
        {"image": {"time": "ts"}, "label": {}},
        [({"image": PICTURE, "label": "burr"}, NOON + 0.75)],
    ),
    "Node Buffer": Shape(
        "flow/frame",
        [json.dumps({"shot": {"type": "Buffer", "data": list(PICTURE)}})],
        {"image": "shot"},
        [({"image": PICTURE}, None)],
    ),
}
