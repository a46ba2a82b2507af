"""Archiving beside the service. It runs in the supervising process, where no request waits for it."""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from ...common.errors import PasbrError
from ...home.remote import open_home
from ..errors import StoreUnavailableError
from ..settings import ServiceSettings
from ..stores import open_store
from .archiver import Archiver, expire
from .served_from import owner_for

logger = logging.getLogger("pasbr")

EDIT_SECONDS, EXPIRY_SECONDS = 1.0, 3600.0
# Workers come first for the cores, and on a saturated machine archiving still gets a tenth of one.
NICENESS = 10


class Chore:
    """Runs when it is due, and at each turn while it fails. One that fails does not hold up the others."""

    def __init__(self, name: str, work: Callable[[], Awaitable[None]], seconds: float) -> None:
        self._name, self._work, self._seconds = name, work, seconds
        self._due, self._is_failing = 0.0, False

    async def run(self, *, at_once: bool = False) -> None:
        now = time.monotonic()
        if now < self._due and not at_once:
            return
        try:
            await self._work()
        except Exception as error:
            if not self._is_failing:
                is_expected = isinstance(error, StoreUnavailableError | PasbrError | OSError)
                reason = error if is_expected else type(error).__name__
                logger.error("%s has stalled: %s", self._name, reason, exc_info=not is_expected)
            self._is_failing = True
        else:
            if self._is_failing:
                logger.info("%s has resumed.", self._name)
            self._due, self._is_failing = now + self._seconds, False


async def _keep_archiving(settings: ServiceSettings, stop: threading.Event) -> None:
    home, store, owner = (
        open_home(settings.home, settings.storage, refresh=False),
        open_store(settings),
        owner_for(settings),
    )
    archiver = Archiver(home, store)

    async def if_ours(work: Callable[[], Awaitable[None]]) -> None:
        await store.claim(owner)
        await work()

    edits = Chore("Copying catalogue edits", lambda: if_ours(archiver.reconcile_edits), 0)
    clicks = Chore("Archiving", lambda: if_ours(archiver.drain), settings.archive_seconds)
    expiry = Chore("Expiring old clicks", lambda: asyncio.to_thread(expire, home), EXPIRY_SECONDS)
    is_last = False
    while not is_last:
        is_last = stop.wait(min(EDIT_SECONDS, settings.archive_seconds))
        with suppress(StoreUnavailableError):
            await archiver.store.reconnect()
        await edits.run()
        await clicks.run(at_once=is_last)
        await expiry.run()
    await archiver.store.close()


def _archive_at_low_priority(settings: ServiceSettings, stop: threading.Event) -> None:
    if sys.platform == "linux":  # where this is the thread's priority, and not the whole process's
        os.nice(NICENESS)
    asyncio.run(_keep_archiving(settings, stop))


@contextmanager
def archiving(settings: ServiceSettings) -> Iterator[None]:
    """Archive until the block ends, and once more after that."""
    stop = threading.Event()
    thread = threading.Thread(target=_archive_at_low_priority, args=(settings, stop), name="archiver")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
