"""Requests that wait together share one store round trip and one engine call.

Clicks and reads have a lane each. A click is worth waiting for and a page is not, and a store that takes no
writes can often still be read.
"""

import asyncio
from collections.abc import Callable, Sequence

from ...data.events import parse_session
from ..errors import OverloadedError, StoreUnavailableError
from ..experiments.impressions import ImpressionCounter
from ..experiments.split import Split
from ..observability import metrics
from ..recommender import Recommender, ShopperRequest
from ..stores.clicks import NewClick
from ..stores.countdown import Countdown
from ..stores.protocol import Appended, ClicksRefusedError, SessionStore
from .breaker import Breaker
from .queue import BatchQueue, Job

# Lanes bound the number of requests. Large ones are also refused once this many bytes wait.
MAX_WAITING_BYTES, LARGE_REQUEST_BYTES = 32 * 2**20, 16 * 1024


def _not_stored(cause: str) -> StoreUnavailableError:
    return StoreUnavailableError(f"{cause} Send the click again, with an event_id.")


def _give_session(job: Job, session: bytes) -> None:
    if job.question:
        try:
            job.question.events = parse_session(session)
        except (ValueError, TypeError) as error:  # a damaged session must not fail the others
            job.error = error


class Batcher:
    def __init__(
        self,
        store: SessionStore,
        breaker: Breaker,
        split: Callable[[], Split],
        tally: ImpressionCounter,
        max_batch: int,
        read_timeout: float,
    ) -> None:
        self._store, self._breaker, self._split, self._tally = store, breaker, split, tally
        self._read_timeout = read_timeout
        self._clicks = BatchQueue(self._store_clicks, self._answer_by_arm, max_batch)
        self._reads = BatchQueue(self._read_sessions, self._answer_by_arm, max_batch)
        # A read that took too long. Until it returns or fails, later ones do without the store.
        self._late_read: asyncio.Task[None] | None = None
        self._waiting_bytes = 0

    async def submit(self, click: NewClick | None, question: ShopperRequest | None, size: int) -> Job:
        """`size` is the memory that the request holds while it waits, in bytes."""
        if size > LARGE_REQUEST_BYTES and self._waiting_bytes >= MAX_WAITING_BYTES:
            raise OverloadedError("Too many large requests are waiting.")
        job = Job(click, question, asyncio.get_running_loop().create_future())
        (self._clicks if click else self._reads).add(job)
        self._waiting_bytes += size
        try:
            await job.done
        finally:
            self._waiting_bytes -= size
        job.question = None  # the traceback of a store's failure can keep a whole batch alive
        if job.error:
            raise job.error
        return job

    async def _store_clicks(self, jobs: Sequence[Job]) -> None:
        appended: Sequence[Appended | None] = [None] * len(jobs)
        # As text: an exception in a variable would make a reference cycle with this frame.
        failure = str(self._breaker.error or "")
        if not self._breaker.error:
            try:
                appended, _ = await self._store.exchange([job.click for job in jobs if job.click], [])
            except StoreUnavailableError as error:
                failure = str(error)
                self._breaker.note_refusal(error)
                if isinstance(error, ClicksRefusedError):
                    appended = error.appended
                else:
                    # Or each batch behind this one would wait for the whole timeout in its turn.
                    self._clicks.fail_waiting(lambda: _not_stored(failure))
        for job, result in zip(jobs, appended, strict=True):
            job.appended = result
            if result:
                _give_session(job, result.session)
            else:
                job.error = _not_stored(failure)

    async def _read_sessions(self, jobs: Sequence[Job]) -> None:
        readers = [(job, job.question) for job in jobs if job.question and job.question.session_id]
        if not readers:
            return
        if not self._breaker.error and not self._late_read:
            patience = Countdown(self._read_timeout, lambda: self._go_on_without_store(jobs))
            sessions = None
            try:
                _, sessions = await self._store.exchange([], [each.session_id or "" for _, each in readers])
            except StoreUnavailableError as error:
                self._breaker.trip(error)
            finally:
                patience.cancel()
                was_late, self._late_read = self._late_read, None
            if was_late:
                return
            if sessions is not None:
                for (job, _), session in zip(readers, sessions, strict=True):
                    _give_session(job, session)
                return
        metrics.degraded.inc(len(readers))
        for _, question in readers:
            question.degraded = True

    def _go_on_without_store(self, jobs: Sequence[Job]) -> None:
        self._late_read = self._reads.abandon(jobs)

    def _answer_by_arm(self, jobs: Sequence[Job]) -> None:
        split = self._split()
        asked = [(job, job.question) for job in jobs if job.question and not job.error]
        arms = [split.assign(question) for _, question in asked]
        for recommender in split.recommenders:
            if own := [job for (job, _), arm in zip(asked, arms, strict=True) if arm[0] is recommender]:
                self._answer(recommender, own)
        for (job, question), (_, experiment, version) in zip(asked, arms, strict=True):
            if job.reply:
                self._tally.count(job.reply, experiment, version, question.options.placement)

    def _answer(self, recommender: Recommender, jobs: Sequence[Job]) -> None:
        try:
            replies = recommender.recommend([job.question for job in jobs if job.question])
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].error = error
                return
            # One request's failure must not become the others'.
            for job in jobs:
                self._answer(recommender, [job])
            return
        for job, reply in zip(jobs, replies, strict=True):
            job.reply = reply
            if reply["strategy"] == "popular":
                metrics.fallbacks.inc()
