"""The click archive: Parquet files in the home, which the service writes and retraining reads."""

import glob
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import duckdb
import orjson
from filelock import FileLock

from ..common.database import connect
from ..common.errors import PasbrError
from ..common.files import replacing, require_format
from ..data.events import ARCHIVE_COLUMNS
from .registry import Home

logger = logging.getLogger("pasbr")

FORMAT_VERSION = 2  # 2 added `trusted`

RECORD = orjson.dumps(ARCHIVE_COLUMNS).decode()
DAMAGED_SUFFIX = ".damaged"
# The newest file is written anew with each batch until it is this large, so that small files never pile up.
FULL_BYTES = 2 * 2**20
CLOCK_SKEW_SECONDS = 600


class Archive:
    """Beside `ARCHIVE_COLUMNS`, a click has a unique `key`, and its order as `batch` and `place` within that.

    `batch` is the time of archiving, and only rises: what is above a given one came after it.
    """

    def __init__(self, folder: Path, database: duckdb.DuckDBPyConnection) -> None:
        self._folder, self._database = folder, database

    def files(self) -> list[Path]:
        """Oldest first."""
        paths = sorted(self._folder.glob("clicks-*.v*.parquet"))
        for path in paths:
            require_format(path, path.suffixes[-2].removeprefix(".v"), FORMAT_VERSION)
        return paths

    def fetch(self) -> None:
        """Make every file present, in a home that is a cache."""

    def query(self, sql: str, **values: Any) -> duckdb.DuckDBPyConnection:
        """Run `sql` on the table `clicks`."""
        self.fetch()
        return self._query(self.files(), sql, values)

    def query_newest(
        self, sql: str, after: float, enough: int, needs: Literal["verified"] | None = None, /, **values: Any
    ) -> duckdb.DuckDBPyConnection:
        """The same on the newest files only: back to the batch `after`, or to where they have `enough` clicks.

        It may skip the files that have no click of the kind that `sql` `needs`.
        """
        paths, count = [], 0
        for path in self._newest_first(needs):
            if count >= enough:
                break
            paths.append(path)
            clicks, first = self._query([path], "SELECT count(*), min(batch) FROM clicks", {}).fetchall()[0]
            count += enough if clicks and first <= after else clicks
        return self._query([path for path in paths if path.exists()], sql, values)

    def _newest_first(self, needs: str | None = None) -> Iterator[Path]:
        return reversed(self.files())

    def _run(self, paths: Sequence[Path], sql: str, values: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        # The empty table adds the columns that files of an earlier format lack.
        view = "CREATE OR REPLACE VIEW clicks AS (FROM arrived LIMIT 0)"
        if paths:
            names = [glob.escape(str(path)) for path in paths]
            self._database.read_parquet(names, union_by_name=True).create_view("stored")
            view += " UNION ALL BY NAME FROM stored"
        return self._database.execute(view).execute(sql, values)

    def _query(self, paths: Sequence[Path], sql: str, values: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        """Run `sql` on these files. Those that prove damaged are set aside, so that they stop nothing."""
        try:
            return self._run(paths, sql, values)
        except duckdb.Error:
            damaged = [path for path in paths if not self._is_sound(path)]
            if not damaged:
                raise
        for path in damaged:
            self._set_aside(path)
        return self._run([path for path in paths if path.exists()], sql, values)

    def _is_sound(self, path: Path) -> bool:
        path.read_bytes()  # a missing permission or a failing disk is an error, and not damage
        try:
            self._run([path], "SELECT max(hash(clicks)) FROM clicks", {}).fetchall()
        except (duckdb.OutOfMemoryException, duckdb.InterruptException):
            raise
        except duckdb.Error:
            return False
        return True

    def _set_aside(self, path: Path) -> None:
        aside = path.replace(f"{path}{DAMAGED_SUFFIX}")
        logger.error(
            "%s cannot be read, so it is now %s and its clicks are left out. Put a backup's copy of the file in "
            "its place, or delete it.",
            path,
            aside.name,
        )

    def damaged(self) -> list[str]:
        """Where the files are that could not be read."""
        return sorted(map(str, self._folder.glob(f"clicks-*{DAMAGED_SUFFIX}")))

    def drop_damaged(self, before: float = float("inf")) -> None:
        for path in map(Path, self.damaged()):
            if path.stat().st_mtime < before:
                path.unlink()

    def _write(self, path: Path, sources: Sequence[Path], sql: str, values: dict[str, Any]) -> None:
        with replacing(path) as draft:
            copy = f"COPY ({sql}) TO $draft (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)"
            self._query(sources, copy, values | {"draft": str(draft)}).fetchall()
            if not all(source.exists() for source in sources):
                raise PasbrError(f"{path} was damaged, and is now set aside. Run this again.")

    def newest_batch(self) -> float:
        for path in self._newest_first():
            if batch := self._query([path], "SELECT max(batch) FROM clicks", {}).fetchall()[0][0]:
                return batch
        return 0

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

    def add(self, positions: Sequence[str], records: Sequence[bytes]) -> int:
        """Archive the records that are not here yet, and count them. `positions` are theirs in the store.

        A kill before the store drops them, or a store that was restored, offers the same ones again.
        """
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
            newest = [
                path for path in self.files()[-1:] if path.name > day and path.suffixes == Path(name).suffixes
            ]
            growing = [path for path in newest if path.stat().st_size < FULL_BYTES]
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
                path.unlink(missing_ok=True)
            elif matches:
                self._write(path, [path], f"FROM clicks WHERE ({condition}) IS NOT TRUE", values)
            erased += matches
        return erased

    def expire(self, cutoff: float) -> int:
        self.drop_damaged(before=cutoff)
        return self.erase("received < $cutoff", cutoff=cutoff)


@contextmanager
def open_archive(home: Home) -> Iterator[Archive]:
    """The archive under its lock, which replicas, retraining and erasure all take."""
    folder = home.path.absolute() / "events"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds session ids, which are secrets
    # One thread, since the workers want the cores.
    settings: dict[str, Any] = {"threads": 1, "temp_directory": str(folder / ".spill")}
    try:
        with (
            FileLock(folder / ".lock"),
            connect(**settings) as database,
            home.locked("archive") as mirror,
        ):
            for draft in folder.glob(".*.draft"):
                draft.unlink()
            for spilled in folder.glob(".spill/*"):
                spilled.unlink()
            database.execute("SET enable_progress_bar = false")
            archive = mirror.open(folder, database) if mirror else Archive(folder, database)
            archive.stage([], [])
            yield archive
    except duckdb.Error as error:
        raise PasbrError(f"The click archive in {folder} failed: {str(error).splitlines()[0]}") from error
