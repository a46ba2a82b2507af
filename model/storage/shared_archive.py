"""The click archive on object storage. Each step fetches only the files that it could touch."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import orjson

from ..archive import Archive, Runner

if TYPE_CHECKING:
    from .parts import ArchiveMirror


class SharedArchive(Archive):
    def __init__(self, folder: Path, database: duckdb.DuckDBPyConnection, mirror: "ArchiveMirror") -> None:
        super().__init__(folder, database)
        self._mirror = mirror

    def query(self, sql: str, **values: Any) -> duckdb.DuckDBPyConnection:
        self._mirror.fetch(self._mirror.spans())
        return super().query(sql, **values)

    def newest_batch(self) -> float:
        self._mirror.fetch(list(self._mirror.spans())[-1:])
        return super().newest_batch()

    def add(self, positions: Sequence[str], records: Sequence[bytes], run: Runner | None = None) -> int:
        """The storage has the records on return, so the store may drop them."""
        oldest = min(orjson.loads(record)["received"] for record in records)
        self._mirror.fetch([name for name, (_, last) in self._mirror.spans().items() if last >= oldest])
        count = super().add(positions, records, run)
        self._mirror.commit()
        return count

    def _erase_from(self, names: list[str], condition: str, values: dict[str, Any]) -> int:
        self._mirror.fetch(names)
        erased = super().erase(condition, **values)
        self._mirror.commit()
        self._mirror.sweep()
        return erased

    def erase(self, condition: str, **values: Any) -> int:
        return self._erase_from(list(self._mirror.spans()), condition, values)

    def expire(self, cutoff: float) -> int:
        names = [name for name, (first, _) in self._mirror.spans().items() if first < cutoff]
        return self._erase_from(names, "received < $cutoff", {"cutoff": cutoff})
