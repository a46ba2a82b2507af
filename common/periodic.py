"""Periodic background jobs, on the running event loop or on a thread of their own."""

import asyncio
import inspect
import logging
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from .errors import PasbrError

logger = logging.getLogger("pasbr")

RETRY_SECONDS = 1.0  # the longest wait before a job's first run, and after one that failed


@dataclass
class Job:
    """The log gets one line when it starts to fail, and one when it works again."""

    name: str
    work: Callable[[], object]  # a plain function, or one that returns an awaitable
    seconds: float  # between the end of one run and the start of the next
    runs_at_end: bool = False
    ignored: tuple[type[Exception], ...] = ()  # failures that something else reports
    _is_failing: bool = field(default=False, init=False)

    async def run(self) -> None:
        try:
            if inspect.isawaitable(result := self.work()):
                await result
        except self.ignored:
            pass
        except Exception as error:
            if not self._is_failing:
                # Any other message may quote a visitor's data.
                is_expected = isinstance(error, PasbrError | OSError)
                reason = error if is_expected else type(error).__name__
                logger.error("%s has stalled: %s", self.name, reason, exc_info=not is_expected)
            self._is_failing = True
        else:
            if self._is_failing:
                logger.info("%s has resumed.", self.name)
            self._is_failing = False

    async def repeat(self) -> None:
        wait = soon = min(self.seconds, RETRY_SECONDS)
        while True:
            await asyncio.sleep(wait)
            await self.run()
            wait = soon if self._is_failing else self.seconds


@asynccontextmanager
async def repeating(*jobs: Job) -> AsyncIterator[None]:
    """Run the jobs until the block ends."""
    tasks = [asyncio.create_task(job.repeat()) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for job in jobs:
            if job.runs_at_end:
                await job.run()


@contextmanager
def on_thread(context: AbstractAsyncContextManager[object], *, niceness: int = 0) -> Iterator[None]:
    """Hold `context` open on a new thread with its own event loop. For a job that blocks."""
    ended: Future[None] = Future()

    async def hold() -> None:
        if sys.platform == "linux":  # where this is the thread's priority, and not the whole process's
            os.nice(niceness)
        async with context:
            await asyncio.wrap_future(ended)

    thread = threading.Thread(target=asyncio.run, args=(hold(),))
    thread.start()
    try:
        yield
    finally:
        ended.set_result(None)
        thread.join()
