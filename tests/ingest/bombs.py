"""Inputs that are as costly as they can be made, tried under caps on memory and CPU time.

    python -m tests.ingest.bombs

It prints a line for each: its name, its error's code or `accepted`, CPU seconds, and peak MiB.
"""

import gzip
import os
import resource
import struct
import tempfile
import time
import traceback
import zipfile
import zlib
from pathlib import Path

import psutil

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.files import open_source
from edged.ingest.images import decode_image
from tests.ingest.harness import Inlet, protobuf

MEMORY_CAP, CPU_CAP_S = 256 << 20, 10  # Beyond what the process had before.
FULL = int(Limits().payload) - 100
SPARKPLUG = "spBv1.0/g/NDATA/n"


def filled(start, unit, end=b"", size=FULL):
    return start + unit * (size // len(unit)) + end


def nested_names():
    rows = (b'{"%0250d":[%s0]}' % (row, b"0," * 1990) for row in range(3900))
    return b"[" + b",".join(rows) + b"]"


def keys(count):
    return b"{" + b",".join(b'"%x":0' % key for key in range(count)) + b"}"


def buffer():
    return filled(b'{"type":"Buffer","data":[', b"0,", b"0]}")


# Name: the topic, what makes the payload, and the code expected.
MESSAGES = {
    "bytes": ("sample", lambda: bytes(FULL + 200), "too_large"),
    "brackets": ("sample", lambda: filled(b"", b"["), "too_many_rows"),
    "depth": ("sample", lambda: b"[" * 100_000, "too_deep"),
    "numbers": ("sample", lambda: filled(b"[", b"1.5,", b"1]"), "too_many_rows"),
    "nested-names": ("sample", nested_names, "too_many_rows"),
    "fields": ("sample", lambda: keys(500_000), "too_many_fields"),
    "digits": ("sample", lambda: filled(b'{"a":', b"9", b"}"), "bad_json"),
    "category": ("sample", lambda: filled(b'{"mode":"', b"x", b'"}'), "text_too_long"),
    "label": ("label", lambda: filled(b'{"id":1,"value":"', b"x", b'"}'), "text_too_long"),
    "class-in-topic": ("sample/" + "x" * 60_000, lambda: b'{"a":1}', "text_too_long"),
    "buffer": ("sample", buffer, "too_many_fields"),
    "bare-text": ("t", lambda: filled(b"", b"x"), "wrong_type"),
    "lines": ("t", lambda: filled(b"m a=1\n", b"x\n"), "too_many_rows"),
    "line-fields": ("t", lambda: filled(b"m ", b"a=1,", b"a=1"), "too_many_rows"),
    "line-escapes": ("t", lambda: filled(b'm a="', b"\\\\", size=FULL), "bad_payload"),
    "senml": ("t", lambda: filled(b"[", b'{"n":"a","v":1},', b"{}]", 10**6), "too_many_rows"),
    "sparkplug": (SPARKPLUG, lambda: protobuf((2, b"")) * 10**6, "too_many_rows"),
}


def gzip_of(unit):
    def write(folder):
        member = gzip.compress(filled(b"", unit), 9)
        (folder / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n1,2\n") + member * 600)  # 10 GB
        return folder / "t.csv.gz"

    return write


def zip_of_zeros(folder):
    with zipfile.ZipFile(folder / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index in range(4):
            archive.writestr(f"a/{index}.png", bytes(FULL))
    return folder / "t.zip"


def wide_table(folder):
    (folder / "t.csv").write_bytes((b"a," * 500_000 + b"a\n") * 20)
    return folder / "t.csv"


def many_keys(folder):
    (folder / "t.jsonl").write_bytes(b"".join(b'{"%x":0}\n' % key for key in range(10**6)))
    return folder / "t.jsonl"


FILES = {
    "a-new-key-each-line": (many_keys, "too_many_fields"),
    "gzip-of-blank-lines": (gzip_of(b"\n"), "too_large"),
    "gzip-of-rows": (gzip_of(b"1,2\n"), "too_large"),
    "zip-of-zeros": (zip_of_zeros, "too_large"),
    "wide-table": (wide_table, "too_many_fields"),
}


def png(side):
    """Black and transparent, so it packs to a thousandth of its size."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    rows = chunk(b"IDAT" + zlib.compress(bytes(min(side * (4 * side + 1), FULL))))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND")


IMAGES = {
    "png-over-the-limit": (lambda: png(8000), "image_too_large"),
    "png-of-40-GB": (lambda: png(100_000), "image_too_large"),
}


def look(image):
    try:
        decode_image(image, (160, 160), crop=None, max_pixels=Limits().pixels)
    except InputError as error:
        return error.code
    return "accepted"


def send(topic, payload):
    fields = {"a": {"topic": "t"}, "b": {"topic": SPARKPLUG}}
    inlet = Inlet(task="classification", categories="mode", fields=fields)
    inlet.send(topic, payload)
    return inlet.codes[0] if inlet.codes else "accepted"


def read(path):
    try:
        for record in open_source(path, target=None, task=None, limits=Limits()):
            if record.load_image:
                record.load_image()
    except InputError as error:
        return error.code
    return "accepted"


def capped(name, work, *arguments):
    """In a process of its own, so that a broken cap ends nothing else."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        before = psutil.Process().memory_info()
        resource.setrlimit(resource.RLIMIT_AS, (before.vms + MEMORY_CAP,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_S,) * 2)
        code = work(*arguments)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024 - before.rss / 2**20
        print(f"{name:20} {code:16} {time.process_time():.2f} {peak:.0f}", flush=True)
    except BaseException:
        traceback.print_exc()
    os._exit(0)


if __name__ == "__main__":
    for name, (topic, make, _) in MESSAGES.items():
        capped(name, send, topic, make())
    for name, (make, _) in IMAGES.items():
        capped(name, look, make())
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, _) in FILES.items():
            capped(name, read, write(Path(folder)))
