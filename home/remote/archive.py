"""The click archive on object storage. Each step fetches only the files that it could touch."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import orjson

from ..archive import Archive, logger

if TYPE_CHECKING:
    from .parts import ArchiveMirror


class SharedArchive(Archive):
    def __init__(self, folder: Path, database: duckdb.DuckDBPyConnection, mirror: "ArchiveMirror") -> None:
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

    def query(self, sql: str, **values: Any) -> duckdb.DuckDBPyConnection:
        self.fetch()
        return super().query(sql, **values)

    def newest_batch(self) -> float:
        for name in reversed(self._mirror.spans()):
            self.fetch([name])
            if name not in self._damaged:
                break
        return super().newest_batch()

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
