"""`--record`: a thread stores the answered requests in batches, so that no request waits for the disk."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from sqlite3 import DatabaseError, IntegrityError
from typing import Any, NamedTuple

from think2.errors import RunError, Think2Error, UsageError
from think2.evaluation.items import Item
from think2.evaluation.runs.expiry import DAY, expire
from think2.evaluation.runs.feedback import Feedback, UnknownItemError, give_feedback
from think2.evaluation.runs.recording import Entry, begin_recording, record, require_recording
from think2.evaluation.runs.store import DATABASE, Store, annotating
from think2.proxy.errors import ApiError
from think2.proxy.observing import RecordingMetrics, stack_of, write_line
from think2.proxy.options import KEEP_DAYS
from think2.reasoning.records.trace import Answer
from think2.reasoning.setup import Setup

MAX_WAITING = 5000
MAX_WAITING_BYTES = 64 << 20
"""The total size of queued request bodies. Past either limit, a request is served but not recorded."""
BATCH_SECONDS = 0.1
RETRY_SECONDS = 2.0
LOCK_SECONDS = 5.0
"""If the database stays locked for longer, recording is reported as stopped."""
LOOKUP_SECONDS = 3.0
"""How long feedback waits for its reply, which another worker may be about to store."""
_FEEDBACK_SECONDS = 10
_BATCH_ROWS = 200
_REMINDER_SECONDS = 60
_HOUR = 3600


class _Waiting(NamedTuple):
    entry: Entry
    size: int


class Recorder:
    def __init__(self, folder: Path, keep_days: float | None, setup: Setup, metrics: RecordingMetrics) -> None:
        require_recording(folder)
        self._folder, self._keep_days, self._setup, self._metrics = folder, keep_days, setup, metrics
        self._waiting = deque[_Waiting]()
        # Each counter is written by one thread only, so no lock is needed.
        self._bytes_added = self._bytes_removed = 0
        self._is_stopped = False
        self._quiet_until: dict[str, float] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="think2-recorder", daemon=True)
        # A separate thread, so that a locked database cannot tie up the threads that serve requests.
        self._feedback_thread = ThreadPoolExecutor(1, "think2-feedback")

    def start(self) -> None:
        self._thread.start()

    def add(self, item: Item, answer: Answer, size: int) -> None:
        if len(self._waiting) >= MAX_WAITING or self._bytes_added - self._bytes_removed >= MAX_WAITING_BYTES:
            self._lose(1, "backlog", "The recording queue is full, so new requests are served but not recorded.")
            return
        self._bytes_added += size
        self._waiting.append(_Waiting(Entry(item, answer, time.time()), size))

    async def give_feedback(self, reply_id: str, feedback: Feedback) -> None:
        loop = asyncio.get_running_loop()
        deadline, pause = loop.time() + LOOKUP_SECONDS, BATCH_SECONDS / 2
        with suppress(TimeoutError, RunError, UsageError):  # a UsageError means that the folder is gone
            async with asyncio.timeout(_FEEDBACK_SECONDS):
                while True:
                    is_last = loop.time() >= deadline and not self._holds(reply_id)
                    with suppress(UnknownItemError):
                        await loop.run_in_executor(
                            self._feedback_thread, give_feedback, self._folder, reply_id, feedback
                        )
                        return
                    if is_last:
                        message = "No recorded reply has this id. It may have expired, or was never recorded."
                        raise ApiError(404, "unknown_id", f"{message} Send the `id` from the reply.", param="id")
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, LOOKUP_SECONDS / 4)
        message = "The recording cannot be written now. The proxy's log has the cause. Send this again later."
        raise ApiError(503, "recording_stopped", message, retry_after=RETRY_SECONDS, may_retry=True)

    async def aclose(self) -> None:
        """Store what is waiting."""
        self._closing.set()
        self._feedback_thread.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self._thread.join, 6 * LOCK_SECONDS)
        if self._waiting:
            self._lose(len(self._waiting), "shutdown", "The proxy stopped before it could record its last requests.")

    def _holds(self, reply_id: str) -> bool:
        return any(each.entry.item.id == reply_id for each in self._waiting.copy())

    def _run(self) -> None:
        while True:
            is_last = self._closing.is_set()
            try:
                self._write_until_closed()
            except Exception as error:
                self._is_stopped = True
                self._metrics.stopped.set(1)
                is_known = isinstance(error, Think2Error | OSError)
                cause = str(error.__context__ if isinstance(error.__context__, DatabaseError) else error)
                message = f"Cannot write the recording {self._folder}. Still serving, and will try again."
                self._log("recording_stopped", message, **({"cause": cause} if is_known else stack_of(error)))
            if is_last or (self._closing.wait(RETRY_SECONDS) and not self._waiting):
                return

    def _write_until_closed(self) -> None:
        profile, database = self._setup.profile, self._folder / DATABASE
        meta = {
            "settings": {"model": self._setup.models[0].name},
            "profile": profile and profile.model_dump(mode="json"),
        }
        begin_recording(self._folder, meta | ({"keep_days": self._keep_days} if self._keep_days else {}))
        with annotating(self._folder) as store:
            store.db.execute(f"PRAGMA busy_timeout = {LOCK_SECONDS * 1000:.0f}")
            inode, upkeep = database.stat().st_ino, self._upkeep(store)
            while self._waiting or not self._closing.is_set():
                if len(self._waiting) < _BATCH_ROWS:
                    self._closing.wait(BATCH_SECONDS)
                if database.stat().st_ino != inode:
                    raise RunError("Its database was replaced.")
                next(upkeep)
                if batch := list(islice(self._waiting.copy(), _BATCH_ROWS)):
                    self._write(store, batch)
                if self._is_stopped:
                    self._is_stopped = False
                    self._metrics.stopped.set(0)
                    self._quiet_until.pop("recording_stopped", None)
                    write_line("info", "recording_resumed", message="The recording is being written again.")

    def _write(self, store: Store, batch: list[_Waiting]) -> None:
        """Store a batch. A database error leaves it queued. An error in one request loses only that request."""
        try:
            record(store, [each.entry for each in batch])
            self._metrics.recorded.inc(len(batch))
        except Exception as error:
            if isinstance(error, DatabaseError) and not isinstance(error, IntegrityError):
                raise
            if len(batch) > 1:
                for each in batch:
                    self._write(store, [each])
                return
            self._lose(1, "error", "A request could not be recorded.", **stack_of(error))
        for _ in batch:
            self._bytes_removed += self._waiting.popleft().size

    def _upkeep(self, store: Store) -> Iterator[None]:
        """Delete old requests now and on every hour, a step at a time."""
        while True:
            hour = time.time() // _HOUR
            yield from expire(store, hour * _HOUR - store.get("keep_days", KEEP_DAYS) * DAY)
            while time.time() // _HOUR == hour:
                yield

    def _lose(self, count: int, reason: str, message: str, **facts: Any) -> None:
        self._metrics.lost.labels(reason).inc(count)
        self._log(f"recording_lost_to_{reason}", message, **facts)

    def _log(self, event: str, message: str, **facts: Any) -> None:
        """Log an error, at most once a minute for each `event`."""
        if (now := time.monotonic()) >= self._quiet_until.get(event, now):
            self._quiet_until[event] = now + _REMINDER_SECONDS
            write_line("error", event, message=message, **facts)
