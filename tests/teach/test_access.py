"""Who may ask what over HTTP."""

import json
import socket

import pytest

from edged.config.http import HttpConfig
from edged.web.access import Access, Refusal
from tests.teach.lessons import counts, photo, teach

TOKEN = "correct-horse"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PRIVATE = ("/api/picture?step=0", "/api/live", "/api/export", "/api/stats", "/api/samples")


def test_the_default_is_loopback():
    assert HttpConfig().address[0] == "127.0.0.1"


def test_other_sites_and_names_are_refused(start, parts):
    http = start(parts()).http
    teach(http, "nut")
    for headers, code in [
        ({"Host": "rebound.example"}, "bad_host"),
        ({"Host": "127.0.0.1.rebound.example"}, "bad_host"),
        ({"Origin": "http://other.example"}, "bad_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "bad_origin"),
        ({"Origin": "null"}, "bad_origin"),
        ({"Sec-Fetch-Site": "cross-site"}, "bad_origin"),
        ({"X-Forwarded-For": "192.0.2.7"}, "no_token_set"),
    ]:
        for path, body in [("/api/reset", b""), *((path, None) for path in PRIVATE)]:
            response = http.fetch(path, body, headers)
            assert (response.status, json.loads(response.body)["code"]) == (403, code)
    for path in ("/", "/metrics"):
        assert http.fetch(path, headers={"Host": "rebound.example"}).status == 403
    assert http.fetch("/api/reset").status == http.fetch("/api/sample").status == 405
    assert http.fetch("/../server.py").status == 404
    assert counts(http) == {"nut": 5}
    assert http.fetch("/api/freeze", b"", {"Origin": http.url.rstrip("/")}).status == 200


def test_a_token_guards_all_but_metrics_health_and_the_empty_page(start, parts, command):
    daemon = start(f'http.token = "{TOKEN}"\n' + parts())
    http, frame = daemon.http, photo("nut", 0)
    assert http.fetch("/api/sample?label=secret-part", frame, BEARER).status == 200
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}):
        assert {http.fetch(path, headers=headers).status for path in PRIVATE} == {401}
        for path in ("/api/reset", "/api/sample?label=x", "/api/import"):
            assert http.fetch(path, frame, headers).status == 401
    assert {http.fetch(path, headers=BEARER).status for path in PRIVATE} == {200}
    for path in ("/", "/app.js", "/metrics", "/healthz"):
        response = http.fetch(path)
        assert response.status == 200
        assert b"secret-part" not in response.body and TOKEN.encode() not in response.body
    assert "secret-part" in command(daemon, "ctl", "classes", "--http")[1]
    assert TOKEN not in daemon.log


@pytest.mark.parametrize(
    ("token", "headers", "code"),
    [
        (None, {"Host": "192.0.2.7:9464"}, "no_token_set"),
        (None, {"Host": "localhost:9464"}, "no_token_set"),
        (TOKEN, {"Host": "localhost:9464"}, "bad_token"),
        (TOKEN, {"Host": "rebound.example", **BEARER}, "bad_host"),
        (TOKEN, {"Host": "192.0.2.7:9464", **BEARER}, None),
        (TOKEN, {"Host": "[2001:db8::7]:9464", **BEARER}, None),
        (TOKEN, {"Host": f"{socket.gethostname().split('.')[0]}.local:9464", **BEARER}, None),
        (TOKEN, {"Host": "line.example", "Origin": "https://line.example", **BEARER}, None),
    ],
)
def test_off_loopback_only_metrics_are_open_without_the_token(token, headers, code):
    config = HttpConfig(listen="0.0.0.0:9464", token=token, hosts=["line.example"])
    access = Access(config, "0.0.0.0")
    access.check_public(headers)
    refused = None
    try:
        access.check_private(headers)
    except Refusal as refusal:
        refused = refusal.code
    assert refused == code


def test_bad_uploads_name_their_cause_and_teach_nothing(start, parts):
    http = start('limits.payload = "100kB"\n' + parts()).http
    assert http.fetch("/api/sample?label=nut", bytes(3_000_000)).status == 413
    for label, body in [("nut", b"text"), ("nut", b""), ("+", photo("nut", 0))]:
        response = http.fetch(f"/api/sample?label={label}", body)
        assert (response.status, json.loads(response.body)["status"]) == (400, "error")
    assert counts(http) == {}


def test_class_names_stay_text(start, parts):
    daemon = start(parts())
    names = ["../../up", "a/b", "#", "+", "007", "7", "null", "=1+1", "'; DROP--", "%41", "螺母 🔩"]
    for name in names:
        daemon.http.upload(photo("nut", 0), label=name)
    daemon.kill()
    daemon.start()
    assert counts(daemon.http) == dict.fromkeys(names, 1)
    assert not list(daemon.folder.parent.rglob("up*"))
