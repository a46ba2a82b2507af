"""The click archive: Parquet files in the home, which the service writes and retraining reads."""

import glob
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock

from .errors import PasbrError
from .files import replacing, require_format
from .home import Home

FORMAT_VERSION = 1

# Times are epoch seconds. `time` is what the shopper's page said, and `received` our own clock.
RECORD = """{"session_id": "VARCHAR", "item_id": "VARCHAR", "type": "VARCHAR", "time": "DOUBLE",
    "received": "DOUBLE", "quantity": "DOUBLE", "user_id": "VARCHAR", "recommendation_id": "VARCHAR"}"""
# The newest file is written anew with each batch until it is this large, so that small files never pile up.
FULL_BYTES = 2 * 2**20
CLOCK_SKEW_SECONDS = 600

# Gets some work, which is safe to repeat, and a way to make it fail from another thread.
Runner = Callable[[Callable[[], int], Callable[[], None]], int]


class Archive:
    """Beside a record's fields, a click has `key`, which is its own, and `batch` and `place`, its order.

    `batch` is the time of archiving, and only rises: what is above a given one came after it.
    """

    def __init__(self, folder: Path, database: duckdb.DuckDBPyConnection) -> None:
        self._folder, self._database = folder, database

    def files(self) -> list[Path]:
        """Oldest first."""
        paths = sorted(self._folder.glob("clicks-*.v*.parquet"))
        for path in paths:
            require_format(path, path.suffixes[-2].removeprefix(".v"), str(FORMAT_VERSION))
        return paths

    def query(self, sql: str, **values: Any) -> duckdb.DuckDBPyConnection:
        """Run `sql` on the table `clicks`."""
        return self._query(self.files(), sql, values)

    def _query(self, paths: Sequence[Path], sql: str, values: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        if paths:
            self._database.read_parquet([glob.escape(str(path)) for path in paths]).create_view("clicks")
        else:
            self._database.execute("CREATE OR REPLACE VIEW clicks AS FROM arrived LIMIT 0")
        return self._database.execute(sql, values)

    def _write(self, path: Path, sources: Sequence[Path], sql: str, values: dict[str, Any]) -> int:
        with replacing(path) as draft:
            copy = f"COPY ({sql}) TO $draft (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)"
            return self._query(sources, copy, values | {"draft": str(draft)}).fetchall()[0][0]

    def newest_batch(self) -> float:
        return self._query(self.files()[-1:], "SELECT coalesce(max(batch), 0) FROM clicks", {}).fetchall()[0][
            0
        ]

    def stage(self, positions: Sequence[str], records: Sequence[bytes]) -> None:
        """Fill the table `arrived`. One text is handed over many times faster than a list of them."""
        self._database.execute(
            f"""CREATE OR REPLACE TABLE arrived AS
            SELECT unnest(from_json(record, '{RECORD}')), md5_number_lower(position || record) AS key,
                $batch::DOUBLE AS batch, place::INTEGER AS place
            FROM (SELECT unnest(string_split($records, chr(10))) AS record,
                unnest(string_split($positions, chr(10))) AS position, unnest(range($count)) AS place)
            WHERE record <> ''""",
            {
                "records": b"\n".join(records).decode(),
                "positions": "\n".join(positions),
                "count": len(records),
                "batch": max(time.time(), self.newest_batch() + 0.001) if records else 0,
            },
        )

    def add(self, positions: Sequence[str], records: Sequence[bytes], run: Runner | None = None) -> int:
        """Archive the records that are not here yet, and count them. `positions` are theirs in the store.

        A kill before the store drops them, or a store that was restored, offers the same ones again.
        """
        work = partial(self._add, positions, records)
        return run(work, self._database.interrupt) if run else work()

    def _add(self, positions: Sequence[str], records: Sequence[bytes]) -> int:
        self.stage(positions, records)
        paths = self.files()
        oldest, batch = self._database.execute("SELECT min(received), max(batch) FROM arrived").fetchall()[0]
        self._query(
            [path for path in paths if path.stat().st_mtime >= oldest - CLOCK_SKEW_SECONDS],
            "DELETE FROM arrived WHERE key IN (SELECT key FROM clicks WHERE received >= $oldest)",
            {"oldest": oldest},
        )
        count = self._database.execute("SELECT count(*) FROM arrived").fetchall()[0][0]
        if count:
            name = f"clicks-{datetime.fromtimestamp(batch, UTC):%Y%m%d-%H%M%S-%f}.v{FORMAT_VERSION}.parquet"
            day = name[: len("clicks-YYYYMMDD")]
            growing = [path for path in paths[-1:] if path.name > day and path.stat().st_size < FULL_BYTES]
            path = growing[0] if growing else self._folder / name
            self._write(path, growing, "FROM clicks UNION ALL FROM arrived", {})
        return count

    def erase(self, condition: str, **values: Any) -> int:
        """Remove the clicks that meet an SQL condition, and count them."""
        erased = 0
        for path in self.files():
            counting = f"SELECT count(*) FILTER ({condition}), count(*) FROM clicks"
            matches, total = self._query([path], counting, values).fetchall()[0]
            if matches == total:
                path.unlink()
            elif matches:
                self._write(path, [path], f"FROM clicks WHERE ({condition}) IS NOT TRUE", values)
            erased += matches
        return erased

    def expire(self, cutoff: float) -> int:
        return self.erase("received < $cutoff", cutoff=cutoff)


@contextmanager
def open_archive(home: Home) -> Iterator[Archive]:
    """The archive, to oneself: replicas, retraining and erasure take turns."""
    folder = home.path.absolute() / "events"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds session ids, which are secrets
    # One thread, since the workers want the cores.
    settings: dict[str, Any] = {"threads": 1, "temp_directory": str(folder / ".spill")}
    try:
        with (
            FileLock(folder / ".lock"),
            duckdb.connect(config=settings) as database,
            home.turn("archive") as mirror,
        ):
            for draft in folder.glob(".*.draft"):
                draft.unlink()
            database.execute("SET enable_progress_bar = false")
            archive = mirror.open(folder, database) if mirror else Archive(folder, database)
            archive.stage([], [])
            yield archive
    except duckdb.Error as error:
        raise PasbrError(f"The click archive in {folder} failed: {str(error).splitlines()[0]}") from error
