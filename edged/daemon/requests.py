"""Answer requests, whichever way they came."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

import msgspec
import structlog

from edged.config.settings import Settings
from edged.daemon.model import Model
from edged.daemon.reports import Reports
from edged.daemon.teaching import corrections, restoring, verbs, views
from edged.daemon.worker import Worker
from edged.errors import EdgedError, InputError
from edged.mqtt.topics import Topics

T = TypeVar("T")
Way = Literal["mqtt", "post", "get"]

MAX_REQUEST_BYTES = 65536
BUSY_TIMEOUT_S = 30

HANDLERS: dict[type[verbs.Verb], Callable[[Model, Any], Any]] = {
    verbs.Live: views.live,
    verbs.Classes: views.classes,
    verbs.Samples: views.samples,
    verbs.Snapshots: views.snapshots,
    verbs.Teach: corrections.teach,
    verbs.Skip: corrections.skip,
    verbs.RelabelSample: corrections.relabel_sample,
    verbs.RenameClass: corrections.rename_class,
    verbs.Freeze: corrections.freeze,
    verbs.Resume: corrections.freeze,
    verbs.ForgetSample: corrections.forget_sample,
    verbs.ForgetClass: corrections.forget_class,
    verbs.MergeClasses: corrections.merge_classes,
    verbs.ForgetPeer: corrections.forget_peer,
    verbs.AcceptPeer: corrections.accept_peer,
    verbs.Undo: corrections.undo,
    verbs.Snapshot: restoring.snapshot,
    verbs.DeleteSnapshot: restoring.delete_snapshot,
    verbs.Rollback: restoring.rollback,
    verbs.Reset: restoring.reset,
}

log = structlog.get_logger()


class Requests:
    """Safe to ask from any thread but a worker's."""

    def __init__(self, settings: Settings, workers: Mapping[str, Worker], reports: Reports) -> None:
        self._settings, self._workers, self._reports = settings, workers, reports

    def answer(
        self, verb: str, payload: bytes, way: Way, query: Mapping[str, str] = {}
    ) -> dict[str, Any]:
        """Always a reply, in the one shape: `status`, `data` or `error`, and `transaction`."""
        transaction = None

        def obey() -> Any:
            nonlocal transaction
            body = {**query, **_parse(payload)}
            transaction = body.pop("transaction", None)
            return self._obey(self._read(verb, body, way), way)

        return {**reply_of(obey), "transaction": transaction}

    def on_model(self, name: str | None, job: Callable[[Model], T]) -> T:
        """Run a job on the thread of the named model, or of the only one."""
        name, _ = self._settings.choose_model(name)
        worker = self._workers[name]
        if worker.state != "running":
            remedy = (worker.problem or "Ask again in a moment").removesuffix(".")
            raise EdgedError("unavailable", f"The model '{name}' is {worker.state}", remedy)
        future = worker.submit(lambda model: _undone_if_broken(job, model))
        try:
            future.exception(BUSY_TIMEOUT_S)
        except TimeoutError:
            if future.cancel():
                cause = f"The model '{name}' was busy for {BUSY_TIMEOUT_S} s, and did nothing"
                raise EdgedError("unavailable", cause, "Ask again") from None
        return future.result()

    def prepare_snapshot(self, name: str | None) -> None:
        """Draw its thumbnails on this thread. After a burst they would stall the model's."""
        if review := self.on_model(name, lambda model: model.review):
            review.album.drawn()

    def _read(self, verb: str, body: dict[str, Any], way: Way) -> verbs.Verb:
        kind = verbs.VERBS.get(verb)
        if kind is None:
            known = ", ".join(verbs.VERBS)
            raise InputError(
                "unknown_verb", f"There is no verb {verb[:80]!r}", f"Use one of {known}"
            )
        if way == "get" and kind.effect != "reads":
            raise InputError("use_post", f"{verb} changes the model", "Send it with POST")
        destroys = kind.effect == "destroys"
        if way == "mqtt" and destroys and not self._settings.requests.destructive_over_mqtt:
            raise InputError(
                "not_over_mqtt",
                f"{verb} is destructive, and such requests are not obeyed over MQTT",
                "Use the page or `edged ctl` on the device, or set requests.destructive_over_mqtt",
            )
        try:
            return msgspec.convert(body, kind, strict=False)  # A query's values are all text.
        except msgspec.ValidationError as error:
            cause = f"The request is not valid: {str(error)[:200]}"
            raise InputError("bad_request", cause, f"It takes: {kind.usage()}") from None

    def _obey(self, request: verbs.Verb, way: Way) -> Any:
        if isinstance(request, verbs.Stats):
            return self._reports.collect()
        if isinstance(request, verbs.Models):
            return self._describe_models()

        def job(model: Model) -> Any:
            if request.effect != "reads" and model.is_replica:
                raise restoring.not_on_a_replica(model)
            data = HANDLERS[type(request)](model, request)
            if request.effect == "destroys":
                log.info("request", model=model.name, way=way, did=data["summary"])
            return data

        if request.effect == "destroys" or isinstance(request, verbs.Snapshot):
            self.prepare_snapshot(request.model)
        return self.on_model(request.model, job)

    def _describe_models(self) -> dict[str, Any]:
        models = {
            name: {
                **config.model_dump(include={"task", "input", "target", "unit"}),
                "follows": config.sharing.follow,
                "topics": sorted({str(field.topic) for field in config.topic_fields.values()})
                or [Topics(self._settings.device_of(name)).model(name, "sample")],
            }
            for name, config in self._settings.models.items()
        }
        return {"device": self._settings.device, "models": models}


def refusal(error: EdgedError) -> dict[str, Any]:
    return {"status": "error", "code": error.code, "error": str(error)}


def reply_of(work: Callable[[], Any]) -> dict[str, Any]:
    try:
        return {"status": "ok", "data": work()}
    except EdgedError as error:
        return refusal(error)
    except Exception as error:
        log.error("request failed", exc_info=True)
        return {"status": "error", "code": "internal", "error": f"{error!r}. See the log."}


def _undone_if_broken(job: Callable[[Model], T], model: Model) -> T:
    try:
        return job(model)
    except EdgedError:
        raise
    except Exception:
        model.reload()  # It may have stopped half way.
        raise


def _parse(payload: bytes) -> dict[str, Any]:
    remedy = f"Send a JSON object of at most {MAX_REQUEST_BYTES} bytes, or nothing"
    if len(payload) > MAX_REQUEST_BYTES:
        raise InputError("too_large", f"The request has {len(payload)} bytes", remedy)
    try:
        return msgspec.json.decode(payload.decode("utf-8-sig").strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError("bad_json", f"The request cannot be read ({error})", remedy) from None
