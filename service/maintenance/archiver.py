"""One pass of each chore. A click leaves the store only once the archive has it on disk."""

import time

from ...home.archive import Archive, open_archive
from ...home.edit_journal import EditJournal
from ...home.edits import Edit, merge_edits
from ...home.registry import Home
from ...home.remote.home import SharedHome
from ..experiments.impressions import expire_impressions
from ..stores.protocol import Store
from .served_from import read_served_from

CLICKS_AT_ONCE = 32_000
EDITS_AT_ONCE = 500


class Archiver:
    def __init__(self, home: Home, store: Store, *, takes_clicks: bool = True) -> None:
        """Without `takes_clicks` they are only copied, for a store that may be another copy's of the home."""
        self.home, self.store, self._takes_clicks = home, store, takes_clicks
        self._edit_cursor = 0
        self._last_edited: str | None = None
        self._store_may_lack_edits = True

    async def move_clicks(self, archive: Archive) -> None:
        """Every click that was acknowledged before the call."""
        async for clicks in self.store.waiting_clicks(CLICKS_AT_ONCE):
            archive.add(list(clicks), list(clicks.values()))
            if self._takes_clicks:
                await self.store.drop_clicks(list(clicks))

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

    async def drain(self) -> None:
        await self.copy_edits()
        with open_archive(self.home) as archive:
            await self.move_clicks(archive)


def expire(home: Home) -> None:
    """Delete the clicks and reply counts that are older than the retention that the home was last given."""
    if isinstance(home, SharedHome):
        home.bundles.refresh()
    cutoff = time.time() - read_served_from(home.path).retention_days * 86400
    with open_archive(home) as archive:
        archive.expire(cutoff)
        expire_impressions(home, cutoff)
