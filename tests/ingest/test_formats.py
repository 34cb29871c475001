"""The corners of each payload format, and of the settings that describe topics."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub
from pydantic import ValidationError

from edged.config.limits import Limits
from edged.ingest.filters import overlap, without_overlap
from edged.ingest.formats import influx
from edged.ingest.proposal import describe, propose
from edged.ingest.survey import Survey
from edged.ingest.times import parse_time
from edged.samples import Message
from tests.ingest.harness import NOON, Inlet, as_bytes, metric, protobuf, sparkplug
from tests.ingest.shapes import SHAPES, summary

seeded = settings(derandomize=True, deadline=None, max_examples=100)


@pytest.mark.parametrize(
    "spelling",
    [
        *(int(NOON) * unit for unit in (1, 10**3, 10**6, 10**9)),
        f"{int(NOON)}000",
        "2027-01-15T12:00:00.000000000Z",
        "2027-01-15t12:00:00z",
        "2027-01-15 07:00:00-0500",
        "2027-01-15 12:00:00 UTC",
    ],
)
def test_times(spelling):
    assert parse_time(spelling, None) == NOON


@pytest.mark.parametrize("raw", [0, True, 10**400, "nan", "0001-01-01", "9999-12-31", "noon", []])
def test_unbelievable_times(raw):
    assert parse_time(raw, None) is None


@pytest.mark.parametrize("payload", ["21,5", "21.5 C", b"\xff\xd8", {"value": [1]}, '{"value": 1'])
def test_a_value_that_is_not_a_number_is_an_error(payload):
    inlet = Inlet(fields={"a": {"topic": "a"}})
    assert (inlet.send("a", payload), len(inlet.errors)) == ([], 1)


def test_a_path_that_is_never_found_is_reported_once():
    inlet = Inlet(fields={"a": {"topic": "t", "path": "energy.power"}})
    for power in range(50):
        inlet.send("t", {"ENERGY": {"Power": power}})
    assert inlet.codes == ["path_not_found"]
    assert "'ENERGY'" in str(inlet.errors[0])


@pytest.mark.parametrize("setting", ["time", "id"])
def test_a_mistyped_time_or_id_is_reported_once(setting):
    right, wrong = (Inlet(fields={"a": {"topic": "t", setting: it}}) for it in ("at", "when"))
    for second in range(50):
        for inlet in (right, wrong):
            assert inlet.inputs("t", {"at": NOON + second, "a": 1}, after=1) == {"a": 1}
    assert (right.codes, wrong.codes) == ([], [f"{setting}_not_found"])


def test_the_hour_that_comes_twice_is_told_by_arrival():
    inlet = Inlet(fields={"a": {"topic": "t", "time": "at"}}, timezone="Europe/Berlin")
    first = parse_time("2027-10-31T00:30:00Z", None)
    for time in (first, first + 3600):
        inlet.wall = time + 2
        assert inlet.decode("t", {"at": "2027-10-31T02:30:00", "a": time})[0].time == time


def test_a_wildcard_does_not_hear_the_models_own_answers():
    inlet = Inlet(fields={"a": {"topic": "edged/site/+/prediction"}})
    assert inlet.inputs("edged/site/other/prediction", {"value": 1}) == {"a": 1}
    assert inlet.send("edged/site/m/prediction", {"value": 1}) == []


def test_equal_values_without_a_time_are_not_repeats():
    inlet = Inlet(fields={"a": {"topic": "a"}})
    assert [inlet.inputs("a", {"a": 1}) for _ in range(2)] == [{"a": 1}] * 2


WORDS = st.text("ab ,=é", min_size=1, max_size=5)
VALUES = st.floats(allow_nan=False, allow_infinity=False) | st.text('a ,="\\\n', max_size=6)


@seeded
@given(WORDS, st.dictionaries(WORDS, WORDS, max_size=2), st.dictionaries(WORDS, VALUES, min_size=1))
def test_line_protocol_round_trips(name, tags, fields):
    def word(text):
        return text.replace(" ", "\\ ").replace(",", "\\,").replace("=", "\\=")

    def value(it):
        return (
            it
            if isinstance(it, float)
            else '"' + it.replace("\\", "\\\\").replace('"', '\\"') + '"'
        )

    head = ",".join([word(name), *(f"{word(key)}={word(it)}" for key, it in tags.items())])
    line = f"{head} " + ",".join(f"{word(key)}={value(it)}" for key, it in fields.items())
    assert influx.is_line_protocol(line)
    [row] = influx.read(line, Limits())
    assert (row.tags, row.metrics) == ({"name": name} | tags, fields)


def test_a_bad_line_does_not_lose_the_others():
    inlet = Inlet(fields={"a": {"topic": "t"}})
    events = inlet.send("t", "m a=1\r\nm a=oops\nm a=3u")
    assert ([it.sample.inputs["a"] for it in events], inlet.codes) == ([1, 3], ["bad_payload"])


def test_senml_relative_times_and_sums():
    inlet = Inlet(fields={"a": {"topic": "t", "path": "x", "time": True}})
    readings = inlet.decode("t", [{"bn": "x", "bs": 10, "s": 2}, {"t": -30, "v": 1}])
    assert [summary(it) for it in readings] == [({"a": 1}, NOON - 30), ({"a": 12}, None)]


@pytest.mark.parametrize(
    "record", [{"v": "1"}, {"v": 1, "scale_": 2}, {"v": 1, "t": 10**400}, {"v": 1, "bver": 42}]
)
def test_senml_that_could_be_misread_is_refused(record):
    [error] = Inlet(fields={"a": {"topic": "t"}}).decode("t", [{"n": "a"} | record])
    assert error.code == "bad_payload"


def plant(kind):
    return f"spBv1.0/g/{kind}/node" + ("/dev" if kind.startswith("D") else "")


@pytest.fixture
def device():
    return Inlet(fields={"a": {"topic": plant("DDATA"), "path": "M/a"}})


def read(inlet, kind, *metrics):
    return [reading.values["a"] for reading in inlet.decode(plant(kind), sparkplug(*metrics))]


@pytest.mark.parametrize(
    ("datatype", "sent", "value"),
    [
        (1, {"int": 0xF9}, -7),
        (1, {"int": 0xFFFFFFF9}, -7),
        (3, {"int": 0xFFFFFFF9}, -7),
        (4, {"long": 2**64 - 7}, -7),
        (7, {"long": 0xFFFFFFF9}, 4294967289),
        (3, {"int": 0}, 0),
        (9, {"float": 1.5}, 1.5),
        (10, {"double": -0.1}, -0.1),
        (11, {"bool": 0}, 0),
        (12, {"text": "4.5"}, 4.5),
        (9, {"null": 1}, None),
        (9, {"float": 1.5, "properties": protobuf((1, "Quality"), (2, protobuf((3, 500))))}, None),
    ],
)
def test_sparkplug_values_by_alias_after_a_restart(device, datatype, sent, value):
    read(device, "DBIRTH", metric(name="M/a", alias=0, type=datatype))
    assert device.decoder.changed
    device.restart()
    assert read(device, "DDATA", metric(alias=0, **sent)) == [value]
    assert not device.decoder.changed


@pytest.mark.parametrize("sent", [{"alias": 9, "int": 1}, {"name": "M/a", "int": 0xFFFFFFF9}])
def test_sparkplug_data_that_needs_a_missed_birth_is_reported(device, sent):
    device.send(plant("DDATA"), sparkplug(metric(**sent)))
    assert device.codes == ["unknown_alias"]


def test_a_rebirth_replaces_the_aliases(device):
    read(device, "DBIRTH", metric(name="M/a", alias=1, type=3))
    read(
        device, "DBIRTH", metric(name="other", alias=1, type=3), metric(name="M/a", alias=2, type=3)
    )
    assert read(device, "DDATA", metric(alias=1, int=5), metric(alias=2, int=6)) == [6]


def test_a_death_ends_values_unless_it_is_of_an_older_session(device):
    assert plant("NDEATH") in device.decoder.subscriptions
    read(device, "NBIRTH", metric(name="bdSeq", type=4, long=4))
    assert read(device, "NDEATH", metric(name="bdSeq", long=3)) == []
    assert read(device, "NDEATH", metric(name="bdSeq", long=4)) == [None]
    assert read(device, "DDEATH") == [None]


def test_templates_and_backfill(device):
    member = protobuf((2, metric(name="a", type=10, double=2.0)))
    assert read(device, "DDATA", metric(name="M", type=19, template=member)) == [2]
    assert read(device, "DDATA", metric(name="M/a", double=1.0, historical=1)) == []


LEVELS = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)
FILTERS = st.tuples(st.lists(st.sampled_from("ab+"), min_size=1, max_size=3), st.booleans()).map(
    lambda it: "/".join(it[0] + ["#"] * it[1])
)


@seeded
@given(st.lists(FILTERS, max_size=5), LEVELS)
def test_subscriptions_deliver_each_wanted_topic_exactly_once(filters, topic):
    assert all(overlap(it, topic) == topic_matches_sub(it, topic) for it in filters)
    deliveries = sum(topic_matches_sub(it, topic) for it in without_overlap(filters))
    assert any(topic_matches_sub(it, topic) for it in filters) <= deliveries <= 1


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        ({"fields": {"a": {"topic": "x/#/y"}}}, "only last"),
        ({"fields": {"a": {"path": "x"}}}, "needs a topic"),
        ({"trigger": "a"}, "trigger 'a'"),
        ({"features": ["y"]}, "cannot also be a feature"),
        ({"horizon": 10, "tolerance": 10}, "shorter than horizon"),
        ({"timezone": "Mars/Olympus"}, "timezone"),
        ({"learn_when": {"a": {"eval": "1"}}}, "eval"),
    ],
)
def test_mistakes_in_settings(mistake, hint):
    with pytest.raises(ValidationError, match=hint):
        Inlet(**mistake)


def proposal_for(messages):
    survey = Survey(Limits())
    for second, (topic, payload) in enumerate(messages):
        survey.observe(Message(topic, as_bytes(payload), NOON + 30 * second, 30 * second))
    return "\n".join([*describe(survey), *propose(survey, "m", None)])


@pytest.mark.parametrize("name", sorted(SHAPES.keys() - {"cleared"}))
def test_proposed_settings_read_the_messages_that_they_came_from(name):
    messages = [(SHAPES[name].topic, payload) for payload in SHAPES[name].payloads]
    model = tomllib.loads(proposal_for(messages))["models"]["m"]
    inlet = Inlet(**model)
    readings = [it for message in messages for it in inlet.decode(*message)]
    assert {key for it in readings for key in summary(it)[0]} >= model["fields"].keys() - {
        model["target"]
    }


def test_a_proposal_has_rates_and_ages_and_keeps_text_as_text():
    odd = 'a"\\\n\x1b[2J\U0001f600'
    text = proposal_for(("t", {"energy": 5 * row, odd: row % 2, "load": 1}) for row in range(4))
    fields = tomllib.loads(text)["models"]["m"]["fields"]
    assert fields["energy"] == {"topic": "t", "path": "energy", "rate": True, "max_age": "2m"}
    assert odd in [it["path"] for it in fields.values()]
    assert "\x1b" not in text and "every 30 s" in text
