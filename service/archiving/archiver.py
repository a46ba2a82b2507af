"""One pass of each chore. A click leaves the store only once the archive has it on disk."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ...model.archive import Archive, open_archive
from ...model.edits import Edit, merge_edits
from ...model.errors import PasbrError
from ...model.storage import open_home
from ..edit_journal import EditJournal
from ..errors import StoreUnavailableError
from ..results.tally import expire_tallies
from ..settings import ServiceSettings
from ..stores import open_store
from .spare_time import SpareTime

CLICKS_AT_ONCE = 32_000
EDITS_AT_ONCE = 500
POLITE_ROUNDS = 3
REST_SECONDS = 1e-5  # for each click that is read or dropped


class Archiver:
    def __init__(self, settings: ServiceSettings) -> None:
        self.home = open_home(settings.home, settings.storage, refresh=False)
        self.store = open_store(settings)
        self._retention = settings.retention_days * 86400
        self._edit_cursor = 0
        self._last_edited: str | None = None
        self._store_may_lack_edits = True

    async def move_clicks(self, archive: Archive, *, politely: bool = False) -> None:
        """Every click that was acknowledged before the call.

        `politely` rests between steps and writes in spare time, but only while that keeps up with the clicks.
        """
        has_more, rounds, spare_time = True, 0, SpareTime(is_left=politely)
        while has_more:
            rest = REST_SECONDS if spare_time.is_left else 0
            clicks, has_more = await self.store.oldest_clicks(CLICKS_AT_ONCE, rest)
            if clicks:
                archive.add(list(clicks), list(clicks.values()), spare_time.run)
                await self.store.drop_clicks(list(clicks), rest)
            rounds += 1
            spare_time.is_left &= rounds < POLITE_ROUNDS

    async def copy_edits(self) -> None:
        edits: dict[str, Edit] = {}
        # From the last edit that was copied. If that is gone, the store has been emptied or set back.
        cursor, previous, last_edited = max(0, self._edit_cursor - 1), None, None
        while cursor != previous:
            previous = cursor
            some, cursor = await self.store.edits_after(cursor, EDITS_AT_ONCE)
            edits |= some
            last_edited = next(reversed(some), last_edited)
        if self._last_edited is not None and self._last_edited not in edits:
            self._edit_cursor, self._last_edited, self._store_may_lack_edits = 0, None, True
            return await self.copy_edits()
        if edits and cursor != self._edit_cursor:
            with open_archive(self.home):
                merge_edits(self.home, edits)
        self._edit_cursor, self._last_edited = cursor, last_edited

    async def reconcile_edits(self) -> None:
        """Give the store the edits that it has lost, and copy its own into the home.

        Only for the service: a command may have been given a copy of the home.
        """
        journal = EditJournal(self.home)
        files = journal.old_files()
        edits = list((journal.with_snapshot() if self._store_may_lack_edits else journal.read(files)).items())
        for first in range(0, len(edits), EDITS_AT_ONCE):
            await self.store.restore_edits(dict(edits[first : first + EDITS_AT_ONCE]))
        self._store_may_lack_edits = False
        await self.copy_edits()
        for path in files:
            path.unlink(missing_ok=True)

    async def drain(self, *, politely: bool = False) -> None:
        await self.copy_edits()
        with open_archive(self.home) as archive:
            await self.move_clicks(archive, politely=politely)

    def expire(self) -> None:
        cutoff = time.time() - self._retention
        with open_archive(self.home) as archive:
            archive.expire(cutoff)
            expire_tallies(self.home, cutoff)


@asynccontextmanager
async def open_archiver(settings: ServiceSettings) -> AsyncIterator[Archiver]:
    """For a command, to which a store that is down is an error."""
    archiver = Archiver(settings)
    try:
        await archiver.store.check_format()
        yield archiver
    except StoreUnavailableError as error:
        raise PasbrError(f"{error} Run this again once it is back.") from error
    finally:
        await archiver.store.close()


def bring_home_up_to_date(settings: ServiceSettings) -> None:
    """Drain the store and apply the retention, whether a service runs or not."""

    async def work() -> None:
        async with open_archiver(settings) as archiver:
            await archiver.drain()
            archiver.expire()

    asyncio.run(work())
