"""Moving clicks and catalogue edits from a store into the home. They leave the store once the home has them."""

import time

from ...data.edits import Edits
from ...home.archive import Archive, open_archive
from ...home.edits import add_edits, expire_removed_items, migrate_edits, remove_superseded, writing_segments
from ...home.impressions import expire_impressions
from ...home.registry import Home
from ...home.served_from import read_served_from
from ..settings import ServiceSettings
from ..stores.protocol import Store

CLICKS_AT_ONCE = 32_000
EDIT_BATCHES_AT_ONCE = 8  # in one round trip
EDIT_BYTES_AT_ONCE = 32 * 2**20  # in one write


class Archiver:
    def __init__(self, home: Home, store: Store, *, is_owner: bool = True, recopies: bool = False) -> None:
        """Unless `is_owner`, it changes nothing in the store, which may belong to another copy of the home.

        With `recopies`, the first pass takes the whole edit log: a home that this one replaced may have marked it.
        """
        self.home, self.store, self._is_owner = home, store, is_owner
        self._has_migrated, self._trusts_marker = False, is_owner and not recopies

    async def move_clicks(self, archive: Archive) -> None:
        """Every click that was acknowledged before the call."""
        async for clicks in self.store.waiting_clicks(CLICKS_AT_ONCE):
            archive.add(list(clicks), list(clicks.values()))
            if self._is_owner:
                await self.store.drop_clicks(list(clicks))

    async def archive_clicks(self) -> None:
        with open_archive(self.home) as archive:
            await self.move_clicks(archive)

    async def migrate_edits(self) -> None:
        migrate_edits(self.home)
        if batches := [batch async for batch in self.store.format_1_edits()]:
            add_edits(self.home, batches)
            if self._is_owner:
                await self.store.drop_format_1_edits()

    async def copy_edits(self) -> None:
        """Every edit that was acknowledged before the call."""
        if not self._has_migrated:
            await self.migrate_edits()
        position = await self._marker()
        if await self.store.edits_after(position, 1):
            with writing_segments(self.home) as writer:
                position, has_more = await self._marker(), True  # another replica may have moved it
                while has_more:
                    batches, position, has_more = await self._read_edits(position)
                    writer.add(batches)
                    await self._mark(position)
        else:
            add_edits(self.home)
            await self._mark(position)  # which trims the log
        remove_superseded(self.home)
        self._has_migrated, self._trusts_marker = True, self._is_owner

    async def _marker(self) -> str | None:
        return await self.store.copied_up_to() if self._trusts_marker else None

    async def _mark(self, position: str | None) -> None:
        if position and self._is_owner:
            await self.store.mark_copied(position)

    async def _read_edits(self, position: str | None) -> tuple[list[Edits], str | None, bool]:
        """The next batches, the position of the last, and whether more may follow."""
        batches, size, has_more = [], 0, True
        while has_more and size < EDIT_BYTES_AT_ONCE:
            page = await self.store.edits_after(position, EDIT_BATCHES_AT_ONCE)
            batches += page.values()
            size += sum(batch.size_in_bytes() for batch in page.values())
            position, has_more = next(reversed(page), position), len(page) == EDIT_BATCHES_AT_ONCE
        return batches, position, has_more

    async def drain(self) -> None:
        await self.copy_edits()
        self.home.refresh("catalogue")  # for those that other replicas copied
        await self.archive_clicks()


def retention_seconds(home: Home) -> float:
    days = (
        read_served_from(home.path).retention_days or ServiceSettings.model_fields["retention_days"].default
    )
    return days * 86400


def expire(home: Home) -> None:
    """Delete the clicks, reply counts and removed items that are older than the home's retention."""
    home.refresh("models")
    cutoff = time.time() - retention_seconds(home)
    with open_archive(home) as archive:
        archive.expire(cutoff)
        expire_impressions(home, cutoff)
    expire_removed_items(home, cutoff)
