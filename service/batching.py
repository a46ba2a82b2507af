"""Dynamic batching: requests that wait together share one store round trip and one engine call.

Clicks and reads have a queue each. A click is worth waiting for and a page is not, and a store that takes no
writes can often still be read.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..data.events import parse_session
from . import metrics
from .errors import OverloadedError, StoreUnavailableError
from .experiments.enrolment import Enroller
from .experiments.impressions import ImpressionCounter
from .experiments.split import External, Split
from .recommender import Recommender
from .shopper_request import ShopperRequest
from .stores.clicks import NewClick
from .stores.countdown import Countdown
from .stores.protocol import Appended, ClicksRefusedError, SessionStore

logger = logging.getLogger("pasbr")

# A queue holds this much work for the processor, within these bounds on the number of requests.
WAITING_SECONDS = 0.25
MIN_WAITING, MAX_WAITING = 256, 2048
# Large requests are also refused once this many bytes wait.
MAX_WAITING_BYTES, LARGE_REQUEST_BYTES = 32 * 2**20, 16 * 1024
# An engine call costs far more than a round trip, so a small batch first fetches those that came meanwhile.
SMALL_BATCH, MAX_ROUND_TRIPS = 8, 2
REFUSAL_LOG_SECONDS = 60


class Breaker:
    """A circuit breaker: while the store is down, no request waits for it. The worker's polling resets it."""

    def __init__(self) -> None:
        self.error: StoreUnavailableError | None = None
        self._quiet_until = 0.0

    def trip(self, error: StoreUnavailableError) -> None:
        metrics.store_errors.inc()
        if not self.error:
            logger.warning("%s Serving popular items until it is back.", error)
        self.error = error

    def reset(self) -> None:
        logger.info("The store is back.")
        self.error = None

    def note_refusal(self, error: StoreUnavailableError) -> None:
        """A store that is full or locked takes no clicks, but can still be read."""
        metrics.store_errors.inc()
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + REFUSAL_LOG_SECONDS
            logger.error("%s Clicks get 503.", error)


@dataclass(slots=True)
class PendingRequest:
    """A click to store, a ranking to make, or both; and their results, once it is done."""

    click: NewClick | None
    ranking: ShopperRequest | None
    done: asyncio.Future[None]
    appended: Appended | None = None
    reply: dict[str, Any] | None = None
    error: Exception | None = None

    def finish(self, error: Exception | None) -> None:
        self.error = error or self.error
        if not self.done.cancelled():
            self.done.set_result(None)


def _finish(batch: Sequence[PendingRequest], failure: Exception | None) -> None:
    for request in batch:
        request.finish(failure)


class BatchQueue:
    """A bounded queue, and the one task that drains it in batches. A lone request never waits for others."""

    def __init__(
        self,
        round_trip: Callable[[list[PendingRequest]], Awaitable[None]],
        process: Callable[[list[PendingRequest]], None],
        max_batch: int,
    ) -> None:
        self._round_trip, self._process, self._max_batch = round_trip, process, max_batch
        self._waiting: list[PendingRequest] = []
        self._fetched: list[PendingRequest] = []  # back from the store, and not yet processed
        self._draining: asyncio.Task[None] | None = None
        self._limit = MAX_WAITING

    def add(self, request: PendingRequest) -> None:
        if len(self._waiting) >= self._limit:
            raise OverloadedError("Too many requests are waiting.")
        self._waiting.append(request)
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())

    def abandon(self, batch: Sequence[PendingRequest]) -> asyncio.Task[None] | None:
        """Requeue the batch that is at the store, under a new task. Keep a reference to the old one, returned."""
        self._process_fetched()
        self._waiting[:0] = batch
        abandoned, self._draining = self._draining, asyncio.create_task(self._drain())
        return abandoned

    def fail_waiting(self, error: Callable[[], Exception]) -> None:
        batch, self._waiting = self._waiting, []
        for request in batch:
            request.finish(error())

    async def _drain(self) -> None:
        own_task = self._draining
        while self._waiting:
            started = time.thread_time() if len(self._waiting) > self._max_batch else None
            for _ in range(MAX_ROUND_TRIPS):
                room = self._max_batch - len(self._fetched)
                batch, self._waiting = self._waiting[:room], self._waiting[room:]
                failure = None
                try:
                    await self._round_trip(batch)
                except Exception as error:
                    failure = error
                if self._draining is not own_task:
                    return
                if failure:
                    _finish(batch, failure)
                else:
                    self._fetched += batch
                if not self._waiting or len(self._fetched) >= SMALL_BATCH:
                    break
            self._process_fetched()
            await asyncio.sleep(0)  # send these replies before the next batch takes the processor
            if started is not None:
                self._adapt_limit((time.thread_time() - started) / self._max_batch)
        self._draining = None

    def _process_fetched(self) -> None:
        batch, self._fetched = self._fetched, []
        if not batch:
            return
        metrics.batch_size.observe(len(batch))
        failure = None
        try:
            self._process(batch)
        except Exception as error:
            failure = error
        _finish(batch, failure)

    def _adapt_limit(self, seconds_per_request: float) -> None:
        """Adapt the queue's length to its speed, which falls in a large catalogue and under overload.

        The steps are small, so that one long piece of other work, such as a large edit, refuses nothing.
        """
        step = 0.9 if self._limit * seconds_per_request > WAITING_SECONDS else 1.1
        self._limit = min(max(round(self._limit * step), MIN_WAITING), MAX_WAITING)


def _not_stored(cause: str) -> StoreUnavailableError:
    return StoreUnavailableError(f"{cause} Send the click again, with an event_id.")


def _attach_session(request: PendingRequest, session: bytes) -> None:
    if request.ranking:
        try:
            request.ranking.events = parse_session(session)
        except (ValueError, TypeError) as error:  # a damaged session must not fail the others
            request.error = error


class Batcher:
    """Takes each request through the store and the recommender of its experiment arm."""

    def __init__(
        self,
        store: SessionStore,
        breaker: Breaker,
        split: Callable[[], Split],
        impressions: ImpressionCounter,
        enroller: Enroller,
        max_batch: int,
        read_timeout: float,
    ) -> None:
        self._store, self._breaker, self._split, self._impressions = store, breaker, split, impressions
        self._enroller, self._read_timeout = enroller, read_timeout
        self._clicks = BatchQueue(self._store_clicks, self._recommend_by_arm, max_batch)
        self._reads = BatchQueue(self._read_sessions, self._recommend_by_arm, max_batch)
        # A read that took too long. Until it returns or fails, later ones do without the store.
        self._late_read: asyncio.Task[None] | None = None
        self._waiting_bytes = 0

    async def submit(
        self, click: NewClick | None, ranking: ShopperRequest | None, size: int
    ) -> PendingRequest:
        """`size` is the memory that the request holds while it waits, in bytes."""
        if size > LARGE_REQUEST_BYTES and self._waiting_bytes >= MAX_WAITING_BYTES:
            raise OverloadedError("Too many large requests are waiting.")
        request = PendingRequest(click, ranking, asyncio.get_running_loop().create_future())
        (self._clicks if click else self._reads).add(request)
        self._waiting_bytes += size
        try:
            await request.done
        finally:
            self._waiting_bytes -= size
        request.ranking = None  # the traceback of a store's failure can keep a whole batch alive
        if request.error:
            raise request.error
        return request

    async def _store_clicks(self, batch: Sequence[PendingRequest]) -> None:
        appended: Sequence[Appended | None] = [None] * len(batch)
        # As text: an exception in a variable would make a reference cycle with this frame.
        failure = str(self._breaker.error or "")
        if not self._breaker.error:
            try:
                appended, _ = await self._store.exchange(
                    [request.click for request in batch if request.click], []
                )
            except StoreUnavailableError as error:
                failure = str(error)
                self._breaker.note_refusal(error)
                if isinstance(error, ClicksRefusedError):
                    appended = error.appended
                else:
                    # Or each batch behind this one would wait for the whole timeout too.
                    self._clicks.fail_waiting(lambda: _not_stored(failure))
        for request, result in zip(batch, appended, strict=True):
            request.appended = result
            if result:
                _attach_session(request, result.session)
            else:
                request.error = _not_stored(failure)
        if experiment := self._split().experiment:
            rankings = (request.ranking for request in batch if request.ranking and not request.error)
            if unsure := self._enroller.recall(experiment, rankings):
                await self._enroller.enrol(experiment, unsure)

    async def _read_sessions(self, batch: Sequence[PendingRequest]) -> None:
        readers = [
            (request, ranking)
            for request in batch
            if (ranking := request.ranking) and ranking.session_id and ranking.reads_session
        ]
        experiment = self._split().experiment
        unsure = self._enroller.recall(experiment, (request.ranking for request in batch if request.ranking))
        if not readers and not unsure:
            return
        if not self._breaker.error and not self._late_read:
            timeout = Countdown(self._read_timeout, lambda: self._abandon_read(batch))
            sessions = None
            try:
                _, sessions = await self._store.exchange([], [each.session_id or "" for _, each in readers])
                if experiment and unsure:
                    await self._enroller.enrol(experiment, unsure)
            except StoreUnavailableError as error:
                self._breaker.trip(error)
            finally:
                timeout.cancel()
                was_late, self._late_read = self._late_read, None
            if was_late:
                return
            if sessions is not None:
                for (request, _), session in zip(readers, sessions, strict=True):
                    _attach_session(request, session)
                return
        metrics.degraded.inc(len(readers))
        for _, ranking in readers:
            ranking.degraded = True

    def _abandon_read(self, batch: Sequence[PendingRequest]) -> None:
        self._late_read = self._reads.abandon(batch)

    def _recommend_by_arm(self, batch: Sequence[PendingRequest]) -> None:
        split = self._split()
        ranked = [(request, request.ranking) for request in batch if request.ranking and not request.error]
        assignments = [split.assign(ranking, self._enroller) for _, ranking in ranked]
        by_answerer: defaultdict[Recommender | External, list[PendingRequest]] = defaultdict(list)
        for (request, _), assignment in zip(ranked, assignments, strict=True):
            by_answerer[assignment.answerer].append(request)
        for answerer, assigned in by_answerer.items():
            self._recommend(answerer, assigned)
        live_version = split.live.manifest.version
        for (request, ranking), (_, arm, version, experiment) in zip(ranked, assignments, strict=True):
            if reply := request.reply:
                reply["arm"] = arm
                placement = ranking.options.placement
                self._impressions.count(reply, experiment, version, placement, experiment and live_version)

    def _recommend(self, recommender: Recommender | External, batch: Sequence[PendingRequest]) -> None:
        try:
            replies = recommender.recommend([request.ranking for request in batch if request.ranking])
        except Exception as error:
            if len(batch) == 1:
                batch[0].error = error
                return
            # One request's failure must not become the others'.
            for request in batch:
                self._recommend(recommender, [request])
            return
        for request, reply in zip(batch, replies, strict=True):
            request.reply = reply
            if reply["strategy"] == "popular":
                metrics.fallbacks.inc()
