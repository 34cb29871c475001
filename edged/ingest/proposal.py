"""A survey's findings as a table, and as settings that are ready to paste."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from edged.config.inputs import IMAGE
from edged.errors import InputError
from edged.ingest.history import spell
from edged.ingest.survey import Finding, Survey
from edged.ingest.values import quote

_USABLE = ("number", "on/off", "counter", "missing")
_FILLER = {"state", "value", "status", "sensor"}
# Battery and radio health say nothing of what is being measured.
_HOUSEKEEPING = re.compile(r"battery|linkquality|rssi|snr|f_port|bdseq|heap|node control", re.I)


def _printable(text: str) -> str:
    """Anyone may publish, and a control character would be obeyed by the terminal."""
    return "".join(it if it.isprintable() else f"\\U{ord(it):08x}" for it in text)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(it)}" for key, it in value.items()) + " }"
    if isinstance(value, str):
        return '"' + _printable(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    return str(value).lower()


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def describe(survey: Survey) -> Iterator[str]:
    """The findings, as comments, so that all of the output is a settings file."""
    for (topic, where), group in groupby(survey.findings, lambda it: (it.topic, it.where)):
        yield f"# {_printable(topic)}" + (f"  where {_toml(dict(where))}" if where else "")
        for it in group:
            rate = "retained" if not it.arrivals else "once"
            rate = rate if it.interval is None else f"every {it.interval:.3g} s"
            cells = f"{it.path or '(payload)':<36} {it.kind:<8} {rate:<14} {it.example}"
            yield f"#   {_printable(cells)}".rstrip()
    for topic, problem in survey.problems.items():
        yield _printable(f"# {topic}: {problem}")


def _names(findings: list[Finding]) -> list[str]:
    """The fewest last words of each topic and path that tell it from the others."""

    def words(it: Finding) -> list[str]:
        text = " ".join([it.topic, *(str(value) for _, value in it.where), it.path or ""])
        found = re.findall(r"[a-z0-9_]+(?:\[\d+\])*", text.lower())
        kept = [re.sub(r"\[(\d+)\]", r"_\1", word) for word in found if word not in _FILLER]
        return kept or ["field"]

    spelled = [words(it) for it in findings]
    counts = Counter("_".join(it[start:]) for it in spelled for start in range(len(it)))
    names = []
    for index, parts in enumerate(spelled):
        endings = ("_".join(parts[start:]) for start in reversed(range(len(parts))))
        unique = (it for it in endings if counts[it] == 1 and it[0].isalpha() and it != IMAGE)
        names.append(next(unique, f"{parts[-1]}-{index + 1}"))
    return names


def _availability(topic: str) -> str:
    """Where Tasmota, or else Zigbee2MQTT, says whether the device is online."""
    if topic.startswith("tele/") and not topic.endswith("/LWT"):
        return f"{topic.rpartition('/')[0]}/LWT"
    return f"{topic}/availability"


def _entry(finding: Finding, topics: set[str]) -> dict[str, Any]:
    entry: dict[str, Any] = {"topic": finding.topic}
    if finding.path:
        entry["path"] = finding.path
    if finding.where:
        entry["where"] = dict(finding.where)
    if (availability := _availability(finding.topic)) in topics:
        entry["availability"] = availability
    if finding.batched:
        entry["time"] = True
    if finding.kind == "counter":
        entry["rate"] = True
    # A sensor that reports only changes is valid however long it is silent.
    gaps = finding.gaps
    if len(gaps) >= 2 and max(gaps) <= 1.5 * min(gaps):
        entry["max_age"] = spell(60 * math.ceil(3 * max(gaps) / 60))
    return entry


def _choose_target(named: dict[str, Finding], wanted: str | None, has_image: bool) -> str | None:
    if wanted is None:
        kind = "text" if has_image else "number"
        fitting = [n for n, it in named.items() if it.kind == kind and not _is_housekeeping(it)]
        preferred = [name for name in fitting if name in ("label", "class")]
        return next(reversed(preferred or ([] if has_image else fitting)), None)
    for name, finding in named.items():
        if wanted.lower() in (name, finding.label.lower()):
            return name
    known = ", ".join(map(quote, list(named)[:30]))
    raise InputError("no_target", f"No field {quote(wanted)} was heard", f"Name one of {known}")


def _is_housekeeping(finding: Finding) -> bool:
    return bool(_HOUSEKEEPING.search(finding.path or finding.topic.split("/", 2)[-1]))


def propose(survey: Survey, model: str, wanted_target: str | None) -> Iterator[str]:
    """A model that uses every measurement heard. Other fields are there as comments."""
    findings = [it for it in survey.findings if it.kind not in ("time", "id")]
    topics = {it.topic for it in findings}
    named = dict(zip(_names(findings), findings, strict=True))
    image = next((name for name, it in named.items() if it.kind == "image"), None)
    target = _choose_target(named, wanted_target, image is not None)
    is_class = bool(image) or (target is not None and named[target].kind in ("text", "on/off"))
    yield f"[models.{_key(model)}]"
    yield f'task = "{"classification" if is_class else "regression"}"'
    if image:
        yield 'input = "image"'
    hint = "" if wanted_target else "  # Change this to the field to predict."
    yield f"target = {_toml(target or 'label')}{hint}"
    yield ""
    yield f"[models.{_key(model)}.fields]"
    for name, finding in named.items():
        is_feature = not image and finding.kind in _USABLE and not _is_housekeeping(finding)
        line = f"{_key(IMAGE if name == image else name)} = {_toml(_entry(finding, topics))}"
        yield line if is_feature or name in (image, target) else f"# {line}"
