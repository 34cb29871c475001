"""A plain HTTP client and a Chromium for a daemon of the rig."""

import json
import os
import shutil
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1180, "height": 860}}


class Http:
    def __init__(self, daemon):
        self._port = daemon.http_port
        self.url = f"http://127.0.0.1:{self._port}/"

    def fetch(self, path, body=None, headers=None):
        """The response, with its `body` read. It is a POST if it has a body."""
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=120)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response

    def request(self, verb, **body):
        return json.loads(self.fetch(f"/api/{verb}", json.dumps(body)).body)

    def ask(self, verb, **body):
        """The data of a request that must succeed."""
        return _data(self.request(verb, **body))

    def upload(self, payload, **query):
        if not isinstance(payload, bytes):
            payload = json.dumps(payload)
        return _data(json.loads(self.fetch(f"/api/sample?{urlencode(query)}", payload).body))


def _data(reply):
    assert reply["status"] == "ok", reply
    return reply["data"]


def find_chromium():
    """CHROMIUM names another build."""
    return os.environ.get("CHROMIUM") or shutil.which("chromium")


@contextmanager
def open_chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        with closing(playwright.chromium.launch(executable_path=find_chromium())) as browser:
            yield browser
