"""Keeping a worker current with what is derived from clicks: live counts, histories, and new items' showings."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from ..data.catalogue import Catalogue
from ..data.events import id_spellings, visitor_keys
from ..data.histories import History
from ..home.derived import counts_path, history_paths, read_counts, read_histories
from ..home.registry import Home, Releases
from ..home.showings import Showings
from ..model.bundle import Lineage
from ..model.ranking.live_items import LiveItems
from ..model.ranking.pipeline import Pipeline

Content = TypeVar("Content")

STALE_SECONDS = 600  # counts are written anew every minute at least
SHOWINGS_SECONDS = 2.0
IDS_AT_ONCE = 4096  # requests run in between


class DerivedFile(Generic[Content]):
    """Its content and the rows of the items that it names, which follow the file and the catalogue's growth."""

    def __init__(
        self, read: Callable[[Path], tuple[Content, list[str]]], catalogue: Catalogue, max_age: float = np.inf
    ) -> None:
        self._read, self._catalogue, self._max_age = read, catalogue, max_age
        self._signature: tuple[Path, float, int] | None = None
        self.loaded: tuple[Content, np.ndarray] | None = None

    def _signature_of(self, path: Path) -> tuple[Path, float, int] | None:
        with suppress(FileNotFoundError):
            if time.time() < (written := path.stat().st_mtime) + self._max_age:
                return path, written, len(self._catalogue)
        return None

    async def _load(self, path: Path) -> tuple[Content, np.ndarray] | None:
        try:
            content, ids = await asyncio.to_thread(self._read, path)
        except (OSError, ValueError, EOFError):  # it is a cache, so lists go without it
            return None
        rows = np.zeros(len(ids), np.int32)
        for first in range(0, len(ids), IDS_AT_ONCE):
            rows[first : first + IDS_AT_ONCE] = self._catalogue.rows(ids[first : first + IDS_AT_ONCE])
            await asyncio.sleep(0)
        return content, rows

    async def follow(self, path: Path | None) -> bool:
        """Whether it has changed."""
        if (signature := path and self._signature_of(path)) == self._signature:
            return False
        self._signature = signature
        self.loaded = signature and await self._load(signature[0])
        return True


class CountFollower:
    def __init__(self, pipeline: Pipeline, version: str) -> None:
        self._pipeline, self._version = pipeline, version
        self._file = DerivedFile(read_counts, pipeline.catalogue, STALE_SECONDS)

    async def follow(self, home: Home, releases: Releases) -> None:
        if await self._file.follow(None if releases.pinned else counts_path(home, releases, self._version)):
            self._pipeline.follow(self._file.loaded and LiveItems(*self._file.loaded))


class HistoryFollower:
    def __init__(self, catalogue: Catalogue, lineage: Lineage | None) -> None:
        self._lineage, self._files = lineage, [DerivedFile(read_histories, catalogue) for _ in range(3)]

    async def follow(self, home: Home, releases: Releases) -> None:
        if self._lineage:
            for file, path in zip(self._files, history_paths(home, releases, self._lineage), strict=True):
                await file.follow(path)

    def of(self, user_id: str) -> History | None:
        now, parts = time.time(), []
        own, exported = visitor_keys(id_spellings(user_id)).tolist()
        for (histories, _, retention), rows in filter(None, (file.loaded for file in self._files)):
            if len(histories.users):
                for key in (own,) if len(rows) else (own, exported):
                    items, *others = histories.part(key, now - retention, np.inf)
                    parts.append((rows.take(items) if len(rows) else items, *others))
        return History.joined(parts, now) if parts else None


class ShowingCounter:
    """Of one worker, whichever versions it serves."""

    def __init__(self, home: Home) -> None:
        self._files, self._due = Showings(home), 0.0
        self.unsaved, self._totals = Counter[str](), Counter[str]()
        self.revision = 0

    async def exchange(self) -> None:
        if time.monotonic() >= self._due:
            self._due, new = time.monotonic() + SHOWINGS_SECONDS, self.unsaved.copy()
            if (totals := await asyncio.to_thread(self._files.exchange, new)) is not None:
                self.unsaved -= new
                self._totals, self.revision = totals, self.revision + 1

    def totals(self) -> Counter[str]:
        return self._totals + self.unsaved
