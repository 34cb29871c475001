"""One model's MQTT session, and the thread that alone touches that model."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import structlog

from edged.config.settings import Settings
from edged.daemon.hangs import HangGuard
from edged.daemon.inbox import Delivery, Inbox
from edged.daemon.model import Model
from edged.daemon.outbox import Outbox
from edged.daemon.receipts import Receipts
from edged.daemon.session import open_session, unlabelled_frame_test
from edged.daemon.suspects import Suspects
from edged.errors import EdgedError, InputError
from edged.pipeline.pipeline import Outcome
from edged.samples import Event, Message
from edged.telemetry.timings import Timings

T = TypeVar("T")

IDLE_WAKE_S = 1.0
BATCH_BYTES = 1_000_000
BATCH_MESSAGES = {"sensors": 256, "image": 8}
ADAPT_AFTER_QUIET_S = 0.01
ADAPT_PATIENCE_S = 0.2  # The longest that jobs, commits and stopping wait for a step.

log = structlog.get_logger()


class Worker:
    def __init__(self, name: str, settings: Settings, on_change: Callable[[], None]) -> None:
        self.name, self._on_change = name, on_change
        self._model = Model(name, settings)
        self._inbox = Inbox(settings.limits.queue, unlabelled_frame_test(name, settings))
        self._outbox = Outbox(name, settings)
        self._receipts = Receipts(self._model.store)
        self._suspects = Suspects(self._model.store.folder)
        self.guard = HangGuard(settings.hang_timeout)
        self.connection = open_session(name, settings, self._inbox, on_change)
        self._jobs: queue.SimpleQueue[tuple[Callable[[Model], Any], Future[Any]]]
        self._jobs = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._may_adapt = True
        self._adapt_failed = False
        self._adapt_step_s = 0.0
        self.training_share = 1.0  # Of idle time, for adaptation. The governor lowers it.
        self.timings = Timings()
        self._failure: str | None = None
        self._reported_problem: str | None = None
        self.state = "loading"  # Then "running", and "stopped" if it cannot go on.
        self.recoveries = 0
        self.last_progress = time.monotonic()

    @property
    def is_ready(self) -> bool:
        return self.state == "running" and self.connection.ready

    @property
    def problem(self) -> str | None:
        store = self._model.store
        disk = store.journal_problem or store.checkpoint_problem
        return self._failure or disk or self.connection.problem

    def start(self) -> None:
        # Subscribing first means that nothing sent while the model loads is missed.
        self.connection.start()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._inbox.wake()

    def join(self, timeout: float) -> bool:
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def submit(self, job: Callable[[Model], T]) -> Future[T]:
        """Run `job` on the worker's thread, between batches."""
        future: Future[T] = Future()
        self._jobs.put((job, future))
        self._inbox.wake()
        return future

    def counters(self) -> dict[str, Any]:
        """What can be read from any thread, even while the model is busy."""
        return {
            "task": self._model.config.task,
            "state": self.state,
            "problem": self.problem,
            "received": self._inbox.received,
            "predicted": self._outbox.predicted,
            "errors": self._outbox.errors,
            "shed": self._inbox.shed,
            "queue": len(self._inbox),
            "recoveries": self.recoveries,
        }

    def _run(self) -> None:
        try:
            self._model.open()
            self.state = "running"
            self._on_change()
            while not self._stopping.is_set():
                self._turn()
            self._finish()
        except Exception as error:
            is_bug = not isinstance(error, EdgedError)
            self._failure = repr(error) if is_bug else str(error)
            log.error("model stopped", model=self.name, reason=self._failure, exc_info=is_bug)
        finally:
            self.state = "stopped"
            self._on_change()
            self._model.close()
            if self._failure and not self._model.is_replica:  # The others must get its share.
                self._refuse_all(self._failure)
            self.connection.close()

    def _refuse_all(self, reason: str) -> None:
        """Tell senders why. Nothing is acknowledged, so the broker delivers it again later."""
        error = InputError("model_stopped", "This model has stopped", reason.removesuffix("."))
        while not self._stopping.is_set():
            refused = [(each.message, error) for each in self._take(IDLE_WAKE_S)]
            self.connection.send(self._outbox.refusals(refused))

    def _turn(self) -> None:
        self.last_progress = time.monotonic()
        share = self.training_share if self._may_adapt else 0
        rest = ADAPT_AFTER_QUIET_S + self._adapt_step_s * (1 / share - 1) if share else IDLE_WAKE_S
        wait = min(rest, IDLE_WAKE_S, self._receipts.seconds_to_commit())
        if not self._receipts.has_room:
            self._stopping.wait(max(wait, 0))
        elif batch := self._take(wait):
            self._handle(batch)
            self._may_adapt = not self._adapt_failed
        elif share:
            self._adapt()
        if self._receipts.seconds_to_commit() <= 0:
            self._commit()
        self._run_jobs()
        if self._model.store.checkpoint_is_due():
            self._model.save()

    def _take(self, wait: float) -> list[Delivery]:
        return self._inbox.take(BATCH_MESSAGES[self._model.config.input], BATCH_BYTES, wait)

    def _finish(self) -> None:
        """QoS 1 messages that are still waiting will be redelivered, but QoS 0 ones would not."""
        deadline = time.monotonic() + 5
        while time.monotonic() < deadline and (batch := self._take(0)):
            self._handle(batch)
        self._commit()
        if self._model.store.changed:
            self._model.save()

    def _handle(self, batch: list[Delivery]) -> None:
        messages = [delivery.message for delivery in batch if delivery.message is not None]
        started = time.monotonic()
        outcome = self._attempt(messages) if messages else Outcome()
        if outcome is None:  # Close in on the message at fault, and lose none of the others.
            self._handle(batch[: len(batch) // 2])
            self._commit()
            self._handle(batch[len(batch) // 2 :])
            return
        replies = [] if outcome.answered_early else self._outbox.predictions(outcome.events)
        replies += self._outbox.refusals(outcome.errors)
        # The first copy of a repeat may not be on flash yet.
        must_store = outcome.has_labels or outcome.repeats > 0
        receipts = (delivery.receipt for delivery in batch if delivery.receipt)
        self.connection.send(replies, self._receipts.add(receipts, must_store=must_store))
        now = time.monotonic()
        if not outcome.answered_early:
            self.timings.answered(messages, now)
        if outcome.has_labels:
            self.timings.trained(now - started)
        self._model.record(outcome)

    def _attempt(self, messages: list[Message]) -> Outcome | None:
        """None if these messages have to be tried in smaller batches."""
        if self._suspects.need_isolation(messages):
            return None
        if self._suspects.is_fatal(messages):
            return self._set_aside(messages, "it stopped the daemon every time it was delivered")

        def answer_early(event: Event) -> None:
            self.connection.send(self._outbox.predictions([event]))
            self.timings.answered(messages, time.monotonic())

        try:
            with self._suspects.watching(messages), self.guard.step():
                return self._model.pipeline.handle(messages, answer_early)
        except Exception as error:
            self._recover()
            return None if len(messages) > 1 else self._set_aside(messages, repr(error))

    def _set_aside(self, messages: list[Message], reason: str) -> Outcome:
        self._model.keep_fatal(messages)
        error = InputError(
            "model_failed",
            f"The model failed on this message ({reason}) and went back to its last good state",
            "Please report this, with the file fatal-message from the model's folder",
        )
        return Outcome(errors=[(messages[0], error)])

    def _recover(self) -> None:
        log.error("step failed; returning to the last good state", model=self.name, exc_info=True)
        self.recoveries += 1
        self._model.reload()
        self.last_progress = time.monotonic()

    def _adapt(self) -> None:
        started = time.monotonic()

        def give_way() -> bool:
            return len(self._inbox) > 0 or time.monotonic() - started > ADAPT_PATIENCE_S

        try:
            with self.guard.step():
                self._may_adapt = self._model.adapt(give_way)
            self._model.store.changed |= self._may_adapt
            self._adapt_step_s = time.monotonic() - started
            self.timings.trained(self._adapt_step_s)
        except Exception:
            self._may_adapt, self._adapt_failed = False, True  # It would only fail again.
            self._recover()

    def _commit(self) -> None:
        acks = self._receipts.commit()
        problem, replies = self._model.store.journal_problem, []
        if problem and not self._reported_problem:
            log.error(problem, model=self.name)
            remedy = "Free or repair the disk; labels stay unacknowledged until it can be written"
            replies = self._outbox.refusals([(None, InputError("storage", problem, remedy))])
        elif self._reported_problem and not problem:
            log.info("the journal can be written again", model=self.name)
        self._reported_problem = problem
        if acks or replies:
            self.connection.send(replies, acks)

    def _run_jobs(self) -> None:
        while not self._jobs.empty():
            job, future = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job(self._model))
                except Exception as error:
                    future.set_exception(error)
            self._may_adapt = not self._adapt_failed  # A correction can call for a new round.
