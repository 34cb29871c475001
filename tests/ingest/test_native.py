"""A model's own topics."""

import base64

import pytest

from tests.ingest.harness import BASE, NOON, Inlet
from tests.ingest.shapes import BASE64, PICTURE


@pytest.fixture
def inlet():
    taught = Inlet()
    taught.send("sample", {"a": 1, "b": 2, "y": 3})
    return taught


def test_id_time_and_target_are_not_features(inlet):
    [event] = inlet.send("sample", {"id": 7, "time": "2027-01-15T11:00:00Z", "a": 0, "y": "2.5"})
    sample = event.sample
    assert (sample.id, sample.time, sample.inputs, event.target) == (
        "7",
        NOON - 3600,
        {"a": 0},
        2.5,
    )


def test_values_as_people_send_them(inlet):
    row = {
        "a": " 1.5",
        "b": None,
        "c": True,
        "d": "OFF",
        "e": "unknown",
        "f": {"x": [4]},
        "g": "hi",
    }
    assert inlet.inputs("sample", row) == {"a": 1.5, "c": 1, "d": 0, "f.x[0]": 4}


@pytest.mark.parametrize(
    ("payload", "code"),
    [
        (b"", "empty"),
        ('{"a": 1', "bad_json"),
        (b'{"a": "\xff"}', "bad_json"),
        ('{"a": 1, "id": "\\ud800"}', "bad_json"),
        ("42", "wrong_type"),
        ('{"a": NaN, "y": 1}', "not_finite"),
        ('{"a": "nan", "y": 1}', "not_finite"),
        ('{"a": 1e999, "y": 1}', "not_finite"),
        ('{"a": 3.4e38, "y": 1}', "not_finite"),
        ('{"a": 1, "y": -Infinity}', "not_finite"),
        ({"a": 10**400, "y": 1}, "not_finite"),
        ({"a": "warm", "b": 1, "y": 1}, "wrong_type"),
        ({"a": [1], "b": 1, "y": 1}, "wrong_type"),
        ({"a": {}, "b": 1, "y": 1}, "wrong_type"),
        ({"a": 1, "y": "high"}, "wrong_type"),
        ({"a": 1, "y": [1]}, "wrong_type"),
        ({"a": 1, "id": [1]}, "wrong_type"),
        ({"y": 1}, "no_features"),
        ({"other": 1}, "no_features"),
        ({"a": 1, "Y": 1}, "wrong_case"),
        ({"A": 1, "b": 1, "y": 1}, "wrong_case"),
        ({"a": 1, "id": "x" * 257}, "text_too_long"),
        ({"x" * 257: 1, "y": 1}, "text_too_long"),
        ({f"f{n}": 1 for n in range(2001)}, "too_many_fields"),
        ({f"f{n}": 1 for n in range(1999)} | {"y": 1}, "too_many_fields"),
        ({"v": [0] * 2001}, "too_many_fields"),
        ([{}] * 10_001, "too_many_rows"),
        ("[" * 200_000, "too_many_rows"),
        ('{"a":' * 40 + "1" + "}" * 40, "too_deep"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "too_deep"),
        (b" " * (16 * 2**20 + 1), "too_large"),
    ],
    ids=lambda value: str(value)[:20] if not isinstance(value, bytes) else len(value),
)
def test_bad_input_is_refused_and_changes_nothing(inlet, payload, code):
    before = inlet.assembler.snapshot()
    assert inlet.send("sample", payload, after=5) == []
    assert inlet.codes == [code]
    assert inlet.assembler.snapshot() == before


def test_a_bad_row_is_named_and_the_others_go_on(inlet):
    events = inlet.send("sample", '[{"id":1,"a":1}, {"id":2,"a":NaN}, 3, {"id":4,"a":4}]')
    assert [event.sample.id for event in events] == ["1", "4"]
    assert [error.id for error in inlet.errors] == ["2", None]


def test_an_image_for_a_sensor_model_is_named_as_one(inlet):
    assert inlet.send("sample", b"\xff\xd8\xff\xe0\0\x10JFIF") == []
    assert 'input = "image"' in str(inlet.errors[0])


def test_an_unreadable_time_is_refused_only_where_it_would_change_the_answer(inlet):
    forecast, arrival = Inlet(horizon="1h"), pytest.approx(NOON, abs=0.001)
    row = {"time": "14.03.2026 10:00", "a": 1, "y": 1}
    assert inlet.send("sample", row)[0].sample.time == arrival
    assert forecast.send("sample", row) == []
    for unset in ("1970-01-01T00:00:14", "48211", "", None):
        assert forecast.send("sample", row | {"time": unset})[0].sample.time == arrival
    assert forecast.codes == ["bad_time"]


def test_long_ids_keep_every_digit(inlet):
    [event] = inlet.send("sample", {"id": 1800014400123456789, "a": 1})
    assert event.sample.id == "1800014400123456789"


def test_a_class_has_one_spelling():
    inlet = Inlet(task="classification")
    rows = [{"a": 1, "y": label} for label in (1, 1.0, "1", "1.0", "cafe\u0301", "caf\u00e9")]
    assert [it.target for it in inlet.send("sample", rows)] == ["1"] * 4 + ["caf\u00e9"] * 2


def test_categories_are_text_even_when_they_look_like_numbers():
    inlet = Inlet(categories=["recipe", "mode"])
    assert inlet.inputs("sample", {"recipe": 12, "mode": "off"}) == {"recipe": "12", "mode": "off"}


def test_a_mode_first_seen_as_off_does_not_block_later_rows():
    inlet = Inlet()
    inlet.send("sample", {"a": 1, "mode": "off"})
    assert inlet.inputs("sample", {"a": 2, "mode": "eco"}) == {"a": 2}


def test_sentinels_and_scales_apply_to_samples():
    inlet = Inlet(missing=[-200, "ERR"], fields={"a": {"scale": 0.5, "offset": 1}, "b": {}})
    assert inlet.lessons("sample", {"a": 4, "b": -200, "y": 1}) == [({"a": 3}, 1)]
    assert inlet.lessons("sample", {"a": 4, "b": "err", "y": -200}) == []
    assert inlet.codes == []


def test_retained_messages_and_other_topics_are_ignored(inlet):
    assert inlet.send("sample", {"a": 1, "y": 1}, retained=True) == []
    assert inlet.send(f"{BASE}/prediction", "{") == []
    assert inlet.codes == []


@pytest.mark.parametrize(
    "payload",
    [
        PICTURE,
        base64.encodebytes(PICTURE),
        base64.urlsafe_b64encode(PICTURE).rstrip(b"="),
        f'"data:image/png;base64,{BASE64}"',
        {"image": BASE64},
        {"type": "Buffer", "data": list(PICTURE)},
    ],
)
def test_an_image_in_any_wrapping(payload):
    inlet = Inlet(task="classification", input="image")
    assert inlet.lessons("sample/bent pin", payload) == [(PICTURE, "bent pin")]


@pytest.mark.parametrize("image", ["not base64!", "", 5, {"type": "Buffer", "data": [300]}])
def test_a_bad_wrapping_is_refused(image):
    inlet = Inlet(task="classification", input="image")
    inlet.send("sample", {"id": "f", "image": image})
    assert [(error.code, error.id) for error in inlet.errors] == [("bad_image", "f")]
