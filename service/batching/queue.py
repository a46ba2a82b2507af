"""A bounded queue of requests, and the one task that takes them in batches. A lone request never waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import OverloadedError
from ..observability import metrics
from ..recommender import ShopperRequest
from ..stores.clicks import NewClick
from ..stores.protocol import Appended

# A lane holds this much work for the processor, within these bounds on the number of requests.
WAITING_SECONDS = 0.25
MIN_WAITING, MAX_WAITING = 256, 2048
# An engine call costs far more than a round trip, so a batch of a few first fetches those that came meanwhile.
FEW, VISITS_A_BATCH = 8, 2


@dataclass(slots=True)
class Job:
    """A click to store, a question to answer, or both; and, once it is done, what came of them."""

    click: NewClick | None
    question: ShopperRequest | None
    done: asyncio.Future[None]
    appended: Appended | None = None
    reply: dict[str, Any] | None = None
    error: Exception | None = None

    def finish(self, error: Exception | None) -> None:
        self.error = error or self.error
        if not self.done.cancelled():
            self.done.set_result(None)


def _finish(jobs: Sequence[Job], failure: Exception | None) -> None:
    for job in jobs:
        job.finish(failure)


class BatchQueue:
    def __init__(
        self,
        visit_store: Callable[[list[Job]], Awaitable[None]],
        answer: Callable[[list[Job]], None],
        max_batch: int,
    ) -> None:
        self._visit_store, self._answer, self._max_batch = visit_store, answer, max_batch
        self._waiting: list[Job] = []
        self._visited: list[Job] = []  # back from the store, and not yet answered
        self._draining: asyncio.Task[None] | None = None
        self._limit = MAX_WAITING

    def add(self, job: Job) -> None:
        if len(self._waiting) >= self._limit:
            raise OverloadedError("Too many requests are waiting.")
        self._waiting.append(job)
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())

    def abandon(self, jobs: Sequence[Job]) -> asyncio.Task[None] | None:
        """Start again from the batch that is at the store. Returns the task left behind, which must be kept."""
        self._answer_visited()
        self._waiting[:0] = jobs
        abandoned, self._draining = self._draining, asyncio.create_task(self._drain())
        return abandoned

    def fail_waiting(self, error: Callable[[], Exception]) -> None:
        jobs, self._waiting = self._waiting, []
        for job in jobs:
            job.finish(error())

    async def _drain(self) -> None:
        own_task = self._draining
        while self._waiting:
            started = time.thread_time() if len(self._waiting) > self._max_batch else None
            for _ in range(VISITS_A_BATCH):
                room = self._max_batch - len(self._visited)
                jobs, self._waiting = self._waiting[:room], self._waiting[room:]
                failure = None
                try:
                    await self._visit_store(jobs)
                except Exception as error:
                    failure = error
                if self._draining is not own_task:
                    return
                if failure:
                    _finish(jobs, failure)
                else:
                    self._visited += jobs
                if not self._waiting or len(self._visited) >= FEW:
                    break
            self._answer_visited()
            await asyncio.sleep(0)  # send these replies before the next batch takes the processor
            if started is not None:
                self._adapt_limit((time.thread_time() - started) / self._max_batch)
        self._draining = None

    def _answer_visited(self) -> None:
        jobs, self._visited = self._visited, []
        if not jobs:
            return
        metrics.batch_size.observe(len(jobs))
        failure = None
        try:
            self._answer(jobs)
        except Exception as error:
            failure = error
        _finish(jobs, failure)

    def _adapt_limit(self, seconds_a_job: float) -> None:
        """The queue moves slower in a large catalogue, and while the worker is busy refusing the excess.

        A little at a time, so that one long piece of other work, such as a large edit, refuses nothing.
        """
        step = 0.9 if self._limit * seconds_a_job > WAITING_SECONDS else 1.1
        self._limit = min(max(round(self._limit * step), MIN_WAITING), MAX_WAITING)
