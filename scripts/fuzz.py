"""Fuzz the readers of messages, tables, zips or settings. Any error but edged's own is a bug.

    pip install atheris
    python -m scripts.fuzz messages -max_total_time=60

Further options go to libFuzzer. Give it the crash file that it writes to see a failure again.
"""

import io
import sys
import tempfile
import tomllib
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import atheris
import msgspec

with atheris.instrument_imports(include=["edged.ingest", "edged.config"]):
    from edged.config.inputs import InputConfig
    from edged.config.limits import Limits
    from edged.config.load import load_settings
    from edged.errors import InputError, SetupError
    from edged.ingest.assembler import Assembler
    from edged.ingest.decoder import Decoder
    from edged.ingest.files import open_source, to_message
    from edged.ingest.proposal import describe, propose
    from edged.ingest.survey import Survey
    from edged.samples import Message
    from tests.ingest.harness import BASE, NOON, Inlet, as_bytes
    from tests.ingest.shapes import BASE64, SHAPES
    from tests.ingest.tables import SAVED

LIMITS = Limits()
FORECAST = {"horizon": 2, "lags": 1, "rolling": 3, "time_of_day": True}
NATIVE = [
    ({}, "sample", {"id": 1, "time": "2027-01-15T12:00:00Z", "a": 1.5, "b": {"c": ["on"]}, "y": 2}),
    ({"categories": "m", "missing": -1}, "sample", [{"a": "1", "m": "x", "n": 1, "y": None}]),
    (FORECAST | {"fields": {"a": {"rate": True}}}, "sample", {"time": NOON, "a": 1, "y": 2}),
    ({"task": "classification", "learn_when": {"k": 1}}, "sample", {"a": 1, "k": True, "y": "p"}),
    ({"task": "classification", "input": "image"}, "sample/p", {"image": BASE64}),
    ({}, "label", {"id": "1", "value": 2}),
]
ROUTES = [(Inlet(**settings).config, f"{BASE}/{topic}", it) for settings, topic, it in NATIVE]
ROUTES += [(Inlet(**it.config).config, it.topic, it.payloads[0]) for it in SHAPES.values()]
TABLE_SETTINGS = [None, InputConfig(task="regression", target="power", **FORECAST)]
SETTINGS = """
device = "a"
mqtt = { url = "mqtts://u:p@host:8883", keepalive = "30s" }
storage.dir = "~/state"
http.listen = "[::1]:9464"
limits.payload = "1MiB"
[models.m]
task = "regression"
history = "h.csv"
timezone = "Europe/Berlin"
lags = ["1h"]
learn_when = { a = { above = 1 }, b = "on" }
fields.a = { topic = "t/+", path = "a.b[0]", where = { id = 1 }, time = true }
"""
# Pieces that changing single bytes would seldom arrive at.
WORDS = ["1e999", "1e-999", "-1e30", "9" * 25, "NaN", "-inf", "null", "true", "[]", "{}", '""']
WORDS += [r"\ud800", r"\u0000", "\u00b2", "\u0663", "\ufeff", "\n\n", "%", "Total", "12:00", "pm"]
WORDS += ["0001-01-01T00:00+23:59", "9999-12-31T23:59Z", "31/02/27", "00000000", "../", "~x"]


def fuzz_messages(data):
    """The first byte picks settings and a topic. The rest is sent between two good messages."""
    config, topic, good = ROUTES[data[0] % len(ROUTES) if data else 0]
    decoder, assembler = Decoder(config, LIMITS, BASE), Assembler(config, LIMITS)
    survey = Survey(LIMITS)
    for second, payload in enumerate((as_bytes(good), data[1:], as_bytes(good))):
        message = Message(topic, payload, NOON + second, second)
        survey.observe(message)
        for reading in decoder.decode(message):
            if isinstance(reading, InputError):
                str(reading).encode()
                continue
            assert msgspec.msgpack.decode(msgspec.msgpack.encode(reading), type=type(reading))
            with suppress(InputError):
                for event in assembler.add(reading):
                    check_event(event)
    assembler.restore(assembler.snapshot())
    decoder.restore(msgspec.json.decode(msgspec.json.encode(decoder.snapshot())))
    tomllib.loads("\n".join([*describe(survey), *propose(survey, "m", None)]))


def check_event(event):
    inputs = event.sample.inputs
    values = [event.target, *(inputs.values() if isinstance(inputs, dict) else ())]
    assert all(abs(it) <= 2e30 for it in values if isinstance(it, float)), event
    assert datetime.fromtimestamp(event.sample.time, UTC).year >= 1970


def fuzz_tables(data, path):
    path.write_bytes(data)
    for config in TABLE_SETTINGS:
        with suppress(InputError):
            source = open_source(path, target=None, task=None, limits=LIMITS, config=config)
            messages = [msgspec.json.encode(to_message(it, source.target, True)) for it in source]
            assert len(messages) == source.count


def a_zip():
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("train/a/1.jpg", "train/b/2.png", "test/a/3.jpg"):
            archive.writestr(name, b"image")
    return packed.getvalue()


def fuzz_zips(data, path):
    path.write_bytes(data)
    with suppress(InputError):
        source = open_source(path, target=None, task=None, limits=LIMITS)
        for record in (*source, *(source.test or ())):
            msgspec.json.encode(to_message(record, "label", True))


def fuzz_settings(data, path):
    path.write_bytes(data)
    with suppress(SetupError):
        for model in load_settings(path, {}).models.values():
            Decoder(model, LIMITS, BASE), Assembler(model, LIMITS)


def main(what, *options):
    with tempfile.TemporaryDirectory() as name:
        corpus = Path(name, "corpus")
        corpus.mkdir()
        work, seeds = {
            "messages": (
                fuzz_messages,
                [bytes([n]) + as_bytes(it[2]) for n, it in enumerate(ROUTES)],
            ),
            "tables": (lambda data: fuzz_tables(data, Path(name, "t.csv")), SAVED.values()),
            "zips": (lambda data: fuzz_zips(data, Path(name, "t.zip")), [a_zip()]),
            "settings": (lambda data: fuzz_settings(data, Path(name, "t.toml")), [SETTINGS]),
        }[what]
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(as_bytes(seed))
        crashes = [it for it in options if not it.startswith("-")]
        words = Path(name, "words")
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
        words.write_text("".join(f'"{word}"\n' for word in escaped))
        fixed = [sys.argv[0], "-timeout=5", f"-dict={words}"]
        atheris.Setup([*fixed, *options, *([] if crashes else [str(corpus)])], work)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
