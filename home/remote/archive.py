"""The click archive on object storage. Each step fetches only the files that it could touch."""

import glob
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import orjson

from ...common.database import connect
from ..archive import Archive, logger
from ..edits import FORMAT_1_FILE
from .mirror import Mirror

UNUSED_SECONDS = 3600


class ArchiveMirror(Mirror):
    """Format 1 kept the catalogue's edits in this part too, where they stay until they are migrated."""

    part, patterns = "archive", ("events/clicks-*.parquet", FORMAT_1_FILE)

    def _note(self, name: str) -> Any:
        """When a file's first and last clicks were received; and then "verified", if any of its clicks is."""
        if name == FORMAT_1_FILE:
            return None
        with connect(threads=1) as database:
            clicks = database.read_parquet(glob.escape(str(self._home / name)))
            span = clicks.aggregate("min(received), max(received)").fetchall()[0]
            has_verified = "verified" in clicks.columns and clicks.filter("verified").limit(1).fetchall()
            return [*span, "verified"] if has_verified else [*span]

    def _fetch_needed(self) -> None:
        self.fetch([FORMAT_1_FILE])

    def _finish(self) -> None:
        """Sweeping lists the whole archive, so it is left to erasure, which retention does every hour."""
        self.commit()

    def open(self, folder: Path, database: duckdb.DuckDBPyConnection) -> "SharedArchive":
        return SharedArchive(folder, database, self)

    def spans(self) -> dict[str, list[float]]:
        """Oldest file first."""
        return {name: self.files[name].note[:2] for name in sorted(self.files) if name != FORMAT_1_FILE}

    def trim(self) -> None:
        """Keep a replica's disk from filling with files that it needed once."""
        with self.reading():
            cutoff = time.time() - UNUSED_SECONDS
            cached = self.local_names() & set(list(self.spans())[:-1])
            self._evict([name for name in cached if (self._home / name).stat().st_mtime < cutoff])


class SharedArchive(Archive):
    def __init__(self, folder: Path, database: duckdb.DuckDBPyConnection, mirror: ArchiveMirror) -> None:
        super().__init__(folder, database)
        self._mirror = mirror
        self._damaged: set[str] = set()

    def _note_damaged(self, names: Iterable[str]) -> None:
        for name in set(names) - self._damaged:
            logger.error("%s is missing or damaged, so its clicks are left out.", self._mirror.url_of(name))
            self._damaged.add(name)

    def fetch(self, names: Iterable[str] | None = None) -> None:
        """By default, the whole archive."""
        self._note_damaged(self._mirror.fetch_sound(self._mirror.spans() if names is None else names))

    def _set_aside(self, path: Path) -> None:
        """It is the cached copy that is damaged, since a download checks the object's hash."""
        self._note_damaged(self._mirror.refetch(f"{path.parent.name}/{path.name}"))

    def damaged(self) -> list[str]:
        return sorted(map(self._mirror.url_of, self._damaged))

    def drop_damaged(self, before: float = float("inf")) -> None:
        expired = {name for name in self._damaged if self._mirror.spans()[name][1] < before}
        self._mirror.discard(expired)
        self._mirror.commit()
        self._damaged -= expired

    def _newest_first(self, needs: str | None = None) -> Iterator[Path]:
        """Each is fetched only once it is asked for."""
        for name in reversed(self._mirror.spans()):
            if needs and needs not in self._mirror.files[name].note[2:]:
                continue
            self.fetch([name])
            if name not in self._damaged:
                yield self._folder.parent / name

    def add(self, positions: Sequence[str], records: Sequence[bytes]) -> int:
        """The storage has the records on return, so the store may drop them."""
        oldest = min(orjson.loads(record)["received"] for record in records)
        self.fetch([name for name, (_, last) in self._mirror.spans().items() if last >= oldest])
        count = super().add(positions, records)
        self._mirror.commit()
        return count

    def _erase_fetched(self, condition: str, values: dict[str, Any]) -> int:
        erased = super().erase(condition, **values)
        self._mirror.commit()
        self._mirror.sweep()
        return erased

    def erase(self, condition: str, **values: Any) -> int:
        self.fetch()
        return self._erase_fetched(condition, values)

    def expire(self, cutoff: float) -> int:
        self.fetch([name for name, (first, _) in self._mirror.spans().items() if first < cutoff])
        self.drop_damaged(before=cutoff)
        return self._erase_fetched("received < $cutoff", {"cutoff": cutoff})
