"""Every verb, by every way, against a real broker."""

import json

import pytest

from edged.daemon.teaching.verbs import VERBS
from scripts.rig import BASE, Probe, wait_until
from scripts.trials.common import rows
from tests.teach.lessons import REGRESSOR, counts, photo, recognise, teach

OPT_IN = "requests.destructive_over_mqtt = true\n"


@pytest.mark.parametrize("way", ["mqtt", "http", "ctl"])
def test_every_verb(way, start, parts, broker, probe, command):
    sharing = 'sharing = { exchange = "line", interval = "0s" }\n'
    daemon, used = start((OPT_IN if way == "mqtt" else "") + parts() + sharing), set()
    http = daemon.http

    def ask(verb, **body):
        used.add(verb)
        if way == "ctl":
            status, output = command(daemon, "ctl", verb, *(f"{k}={v}" for k, v in body.items()))
            assert status == 0, output
            return json.loads(output)
        reply = (probe if way == "mqtt" else http).request(verb, **body)
        assert reply["status"] == "ok", reply
        return reply["data"]

    doubtful = [http.upload(photo(part, 50))["predictions"][0] for part in ("washer", "screw")]
    steps = teach(http, "nut", "bolt")
    assert ask("stats")["models"]["parts"]["learned"] == 10
    assert ask("models")["models"]["parts"]["input"] == "image"
    assert [len(each["examples"]) for each in ask("classes")["classes"]] == [5, 5]
    listed = ask("samples", label="nut", limit=2)
    assert (listed["total"], [s["step"] for s in listed["samples"]]) == (5, [steps[8], steps[6]])

    assert len(ask("live")["queue"]) == 2
    ask("teach", id=doubtful[0]["id"], label="washer")
    ask("skip", step=doubtful[1]["step"])
    assert (ask("live")["queue"], counts(http)["washer"]) == ([], 1)

    ask("snapshot", name="good")
    ask("relabel_sample", step=steps[0], to="bolt")
    ask("forget_sample", step=steps[2])
    ask("rename_class", label="nut", to="M8 nut")
    assert counts(http) == {"M8 nut": 3, "bolt": 6, "washer": 1}
    ask("merge_classes", label="washer", to="bolt")
    ask("forget_class", label="M8 nut")
    assert counts(http) == {"bolt": 7}
    ask("undo")
    assert counts(http) == {"M8 nut": 3, "bolt": 7}
    ask("reset")
    assert counts(http) == {}
    ask("rollback", name="good")
    assert counts(http) == {"nut": 5, "bolt": 5, "washer": 1}
    ask("delete_snapshot", name="good")
    assert all(each["automatic"] for each in ask("snapshots")["snapshots"])

    ask("freeze")
    probe.send("parts/sample/nut", photo("nut", 60))
    assert probe.wait("parts/prediction")[0]["top"][0]["label"] == "nut"
    assert counts(http)["nut"] == 5
    ask("resume")
    probe.send("parts/sample/nut", photo("nut", 60))
    wait_until(lambda: counts(http)["nut"] == 6)

    with Probe(broker, [topic := f"{BASE}/parts/statistics/line"]) as listener:
        statistics = wait_until(lambda: listener.heard[topic])[-1]
    probe.publish("edged/twin/parts/statistics/line", statistics, retain=True)
    wait_until(lambda: http.ask("classes")["peers"] == ["twin/parts"])
    ask("forget_peer", peer="twin/parts")
    assert ask("classes")["peers"] == []
    ask("accept_peer", peer="twin/parts")
    wait_until(lambda: http.ask("classes")["peers"] == ["twin/parts"])
    assert used == set(VERBS)


def test_every_bad_request_is_answered_with_its_cause(start, parts, probe):
    http = start(OPT_IN + parts() + REGRESSOR).http
    teach(http, "nut", "bolt", seeds=[0])
    for verb, body, code in [
        ("dance", {}, "unknown_verb"),
        ("a/b", {}, "unknown_verb"),
        ("classes", {"model": None}, "no_model"),
        ("classes", {"model": "ghost"}, "no_model"),
        ("classes", {"model": "nox"}, "not_a_classifier"),
        ("forget_sample", {"model": "nox", "step": 1}, "not_a_classifier"),
        ("forget_sample", {}, "bad_request"),
        ("forget_sample", {"step": 77}, "no_such_sample"),
        ("forget_class", {"lable": "nut"}, "bad_request"),
        ("forget_class", {"label": "ghost"}, "no_such_class"),
        ("rename_class", {"label": "nut", "to": "bolt"}, "class_exists"),
        ("rename_class", {"label": "nut", "to": " "}, "bad_request"),
        ("rename_class", {"label": "nut", "to": ["x"]}, "bad_request"),
        ("merge_classes", {"label": "nut", "to": "nut"}, "bad_request"),
        ("merge_classes", {"label": "nut", "to": "ghost"}, "no_such_class"),
        ("teach", {"step": 0, "label": "nut"}, "no_such_sample"),
        ("snapshot", {"name": "../up"}, "bad_name"),
        ("snapshot", {"name": "自" * 64}, None),
        ("rollback", {"name": "../checkpoint"}, "no_such_snapshot"),
        ("forget_peer", {"peer": "ghost"}, "no_such_peer"),
        ("undo", {"change": 1}, "stale_undo"),
    ]:
        reply = probe.request(verb, **{"model": "parts", **body})
        assert reply.get("code") == code, (verb, reply)
        if code:
            assert http.request(verb, **{"model": "parts", **body})["error"] == reply["error"]
    unreadable = [b"{", b"[1]", b"\xff", b"[" * 60_000, b'{"a":' * 10_000, b" " * 70_000]
    for payload in unreadable:
        probe.send("request/stats", payload)
    assert {reply["status"] for reply in probe.wait("response/stats", len(unreadable))} == {"error"}
    assert counts(http) == {"nut": 1, "bolt": 1}
    assert not any(each["automatic"] for each in http.ask("snapshots", model="parts")["snapshots"])


def test_destructive_verbs_are_refused_over_mqtt_by_default(start, parts, probe):
    probe.send("request/freeze", "", retain=True).wait_for_publish()
    http = start(parts()).http
    teach(http, "nut", "bolt")
    destructive = "forget_sample forget_class merge_classes forget_peer rollback reset undo"
    for verb in [*destructive.split(), "delete_snapshot"]:
        assert probe.request(verb)["code"] == "not_over_mqtt"
    assert counts(http) == {"nut": 5, "bolt": 5}
    assert not http.ask("live")["frozen"], "a retained request was obeyed"


def test_each_destructive_verb_leaves_a_snapshot_of_what_was_before(start, parts, probe):
    http = start(OPT_IN + parts()).http
    http.ask("snapshot", name="empty")
    steps = teach(http, "nut", "bolt")
    for verb, body in [
        ("forget_sample", {"step": steps[0]}),
        ("forget_class", {"label": "nut"}),
        ("merge_classes", {"label": "nut", "to": "bolt"}),
        ("rollback", {"name": "empty"}),
        ("reset", {}),
    ]:
        snapshot = probe.request(verb, **body)["data"]["snapshot"]
        assert counts(http) != {"nut": 5, "bolt": 5}
        http.ask("rollback", name=snapshot)
        assert counts(http) == {"nut": 5, "bolt": 5}
        assert recognise(http, "nut") == "nut"
        assert http.fetch(f"/api/picture?step={steps[0]}").status == 200


def test_nothing_is_destroyed_if_its_snapshot_cannot_be_written(start, parts):
    daemon = start(parts())
    teach(daemon.http, "nut", "bolt")
    (daemon.state / "parts" / "snapshots").touch()
    for verb, body in [("forget_class", {"label": "nut"}), ("reset", {})]:
        assert daemon.http.request(verb, **body)["code"] == "storage"
        assert counts(daemon.http) == {"nut": 5, "bolt": 5}


def test_a_regressor_is_rolled_back_to_the_same_answers(start):
    daemon = start(REGRESSOR)
    http, question = daemon.http, next(rows(1, start=9000, labelled=False))
    http.upload(list(rows(200)))
    http.ask("snapshot", name="good")
    good = http.upload(question)["predictions"][0]["value"]
    http.upload([{**row, "y": 1000} for row in rows(200, start=200)])
    assert http.upload(question)["predictions"][0]["value"] > 100
    http.ask("reset")
    http.upload(list(rows(20, start=400)))
    http.ask("undo")
    assert http.ask("live")["learned"] == 420
    assert http.ask("rollback", name="good")["learned"] == 200
    daemon.kill()
    daemon.start()
    assert http.upload(question)["predictions"][0]["value"] == pytest.approx(good, abs=0.5)
