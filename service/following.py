"""Keeping a worker's catalogue current: from the store's edit log at once, and from the home's files after it."""

import asyncio
from pathlib import Path

from ..data.edits import Edits
from ..home.edits import EditFiles, open_edit_files
from ..home.registry import Home
from ..model.ranking.pipeline import Pipeline
from .stores.protocol import EditLog

BATCHES_AT_ONCE = 8  # in one round trip
# Requests run between slices of this many items. Those of a file are mostly known, and cost far less.
LOG_SLICE, FILE_SLICE = 200, 1024


class EditFollower:
    """The merge takes edits in any order and any number of times, so the two sources need no coordination."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._position: str | None = None  # in the store's log
        self._files: set[Path] = set()
        self._generation = 0
        self.is_outdated = False  # the home has dropped edits that this catalogue has

    def start_from(self, loaded: EditFiles) -> None:
        self._files, self._generation = set(loaded.files), loaded.generation

    async def apply(self, edits: Edits, size: int = LOG_SLICE) -> None:
        for first in range(0, len(edits), size):
            self._pipeline.apply(edits, slice(first, first + size))
            await asyncio.sleep(0)

    async def follow_log(self, log: EditLog) -> None:
        has_more = True
        while has_more:
            batches = await log.edits_after(self._position, BATCHES_AT_ONCE)
            for position, edits in batches.items():
                await self.apply(edits)
                self._position = position
            has_more = len(batches) == BATCHES_AT_ONCE

    async def follow_files(self, home: Home, *, with_journal: bool = False) -> None:
        """A new segment brings the edits that the store has lost, and replaces the others' copies in memory."""
        found = await asyncio.to_thread(
            open_edit_files, home, skip=self._files, segments_only=not with_journal
        )
        self.is_outdated = found.generation > self._generation
        for edits in filter(None, found.files.values()):
            await self.apply(edits, FILE_SLICE)
        self._files = set(found.files)
