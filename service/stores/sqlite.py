"""The embedded store: one SQLite file in the home directory, which the workers of one machine share.

Calls run on the event loop. A transaction takes less time than handing it to a thread would.
"""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import orjson
from filelock import FileLock, Timeout

from ...common.errors import PasbrError
from ...data.edits import Edits
from ...data.events import session_length
from ..errors import StoreUnavailableError
from ..settings import ServiceSettings
from .clicks import MAX_SESSION_BYTES, MAX_SESSION_LENGTH, NewClick
from .countdown import STEPS
from .owner import Owner
from .protocol import (
    ARM_SECONDS,
    EDIT_LOG_SECONDS,
    FORMAT_1_EDITS_AT_ONCE,
    FORMAT_VERSION,
    Appended,
    Status,
    decode_format_1,
    require_format,
)

Result = TypeVar("Result")

FILE_NAME = "store.sqlite"
# A click writes half a dozen whole pages to the journal, and uses little of each.
PAGE_BYTES = 1024
CHECKPOINT_BYTES = 2 * 2**20  # small, so that no checkpoint keeps a core from the workers for long
# A commit survives a killed process at once, and a power cut after the next checkpoint. The journal is then
# written over: emptying it would hold up writers for some ten milliseconds.
JOURNAL_SETTINGS = f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {CHECKPOINT_BYTES};"
EXPIRED_AT_ONCE = DROPPED_AT_ONCE = 200
SESSIONS_AT_ONCE = 500
PAUSE_SECONDS = 0.002  # between such transactions, for the workers' own
# Another worker's transaction is usually over sooner than the event loop's shortest sleep.
SPIN_SECONDS = 0.0005


class SqliteStore:
    kind = "sqlite"

    def __init__(self, settings: ServiceSettings) -> None:
        self._path = settings.home / FILE_NAME
        self._ttl, self._timeout = settings.session_ttl, settings.store_timeout
        self._path.touch(mode=0o600)  # it holds session ids, which are secrets
        try:
            self._database = sqlite3.connect(self._path, isolation_level=None)
            self._set_up()
        except sqlite3.Error as error:
            raise PasbrError(f"The store {self._path} cannot be opened: {error}.") from error

    def _set_up(self) -> None:
        database = self._database
        if database.execute("PRAGMA user_version").fetchone()[0] < FORMAT_VERSION:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            database.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(
                f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            )
        database.executescript(JOURNAL_SETTINGS)
        database.execute("PRAGMA secure_delete = ON")  # a visitor who is forgotten stays in no free page
        # Checkpoints and busy waits would stall the event loop: see `maintain` and `_run`.
        database.execute("PRAGMA wal_autocheckpoint = 0")
        database.execute("PRAGMA busy_timeout = 0")

    async def _run(self, work: Callable[[], Result], *, writes: bool) -> Result:
        waited, tried = 0.0, time.monotonic()
        while True:
            try:
                with self._database:  # commits, or rolls back
                    if writes:
                        self._database.execute("BEGIN IMMEDIATE")
                    return work()
            except sqlite3.DatabaseError as error:
                # A long pause between tries means that this worker was busy, not the store.
                now = time.monotonic()
                waited, tried = waited + min(now - tried, self._timeout / STEPS), now
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or waited > self._timeout:
                    raise StoreUnavailableError(f"The store is not available ({error}).") from error
            await asyncio.sleep(0 if waited < SPIN_SECONDS else 0.001)

    async def _select(self, query: str, *values: object) -> list[Any]:
        return await self._run(lambda: self._database.execute(query, values).fetchall(), writes=False)

    async def _change(self, statement: str, *values: object) -> None:
        await self._run(lambda: self._database.execute(statement, values), writes=True)

    async def _delete_gradually(self, table: str, condition: str, at_once: int, *values: object) -> None:
        """In short transactions, since clicks wait for each."""
        some = f"SELECT rowid FROM {table} WHERE {condition} LIMIT {at_once}"
        while await self._select(some, *values):
            await self._change(f"DELETE FROM {table} WHERE rowid IN ({some})", *values)
            await asyncio.sleep(PAUSE_SECONDS)

    async def check_format(self) -> None:
        require_format((await self._select("PRAGMA user_version"))[0][0])

    async def claim(self, home: Owner, *, take_over: bool = False) -> None:
        """It lies in its home."""

    async def status(self) -> Status:
        # The log's numbers have no gaps, and counting its rows would take long.
        query = "SELECT (SELECT max(number) FROM log) - number + 1, click FROM log ORDER BY number LIMIT 1"
        rows = await self._select(query)
        return Status(rows[0][0], orjson.loads(rows[0][1])["received"]) if rows else Status(0, None)

    async def exchange(
        self, clicks: Sequence[NewClick], session_ids: Sequence[str]
    ) -> tuple[list[Appended], list[bytes]]:
        def work() -> tuple[list[Appended], list[bytes]]:
            now = time.time()
            return [self._append(click, now) for click in clicks], self._read(session_ids, now)

        return await self._run(work, writes=bool(clicks))

    def _read(self, session_ids: Sequence[str], now: float) -> list[bytes]:
        if not session_ids:
            return []
        marks = ",".join("?" * len(session_ids))
        query = f"SELECT id, clicks FROM sessions WHERE id IN ({marks}) AND +expires > ?"
        found = dict(self._database.execute(query, (*session_ids, now)))
        return [found.get(session_id, b"") for session_id in session_ids]

    def _append(self, click: NewClick, now: float) -> Appended:
        (session,) = self._read([click.session_id], now)
        if click.marker in session:
            return Appended(session, duplicate=click.has_event_id)
        session += click.line
        while session_length(session) > MAX_SESSION_LENGTH or len(session) > MAX_SESSION_BYTES:
            session = session[session.index(b"\n", 1) :]
        self._database.execute(
            "INSERT INTO sessions VALUES (?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET clicks = excluded.clicks, expires = excluded.expires",
            (click.session_id, session, now + self._ttl),
        )
        if click.record:
            self._database.execute("INSERT INTO log (click) VALUES (?)", (click.record,))
        return Appended(session, duplicate=False)

    async def keep_first_arms(self, offers: Sequence[tuple[int, bool]]) -> list[bool | None]:
        def keep(key: bytes, arm: bool) -> bool | None:
            first = self._database.execute("SELECT in_experiment FROM arms WHERE key = ?", (key,)).fetchone()
            self._database.execute(
                "INSERT INTO arms VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET expires = excluded.expires",
                (key, arm, time.time() + ARM_SECONDS),
            )
            return bool(first[0]) if first else None

        return await self._run(lambda: [keep(key.to_bytes(8), arm) for key, arm in offers], writes=True)

    async def delete_session(self, session_id: str) -> None:
        await self._change("DELETE FROM sessions WHERE id = ?", session_id)

    async def _pages(self, table: str, columns: str, size: int) -> AsyncIterator[dict[str, bytes]]:
        query = f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {size}"
        rows = [(0,)]
        while rows := await self._select(query, rows[-1][0]):
            yield {key: value for _, key, value in rows}
            if len(rows) < size:
                return

    def sessions(self) -> AsyncIterator[dict[str, bytes]]:
        return self._pages("sessions", "id, clicks", SESSIONS_AT_ONCE)

    def waiting_clicks(self, limit: int) -> AsyncIterator[dict[str, bytes]]:
        return self._pages("log", "number || '', click", limit)

    async def drop_clicks(self, positions: Sequence[str]) -> None:
        # In short transactions, since clicks wait for each.
        for first in range(0, len(positions), DROPPED_AT_ONCE):
            some = positions[first : first + DROPPED_AT_ONCE]
            delete = f"DELETE FROM log WHERE number IN ({','.join('?' * len(some))})"
            await self._change(delete, *map(int, some))
            await asyncio.sleep(PAUSE_SECONDS)

    async def scrub(self) -> bool:
        """The journal still holds the pages as they were."""
        with (
            FileLock(f"{self._path}.checkpoint"),
            closing(sqlite3.connect(self._path, timeout=10)) as database,
        ):
            is_busy = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_busy:
            raise StoreUnavailableError("The store is too busy to empty its journal.")
        return True

    async def append_edits(self, edits: Edits) -> None:
        await self._change("INSERT INTO edit_log (added, batch) VALUES (?, ?)", time.time(), edits.to_bytes())

    async def edits_after(self, position: str | None, limit: int) -> dict[str, Edits]:
        query = "SELECT number, batch FROM edit_log WHERE number > ? ORDER BY number LIMIT ?"
        rows = await self._select(query, int(position or 0), limit)
        return {str(number): Edits.from_bytes(batch) for number, batch in rows}

    async def copied_up_to(self) -> str | None:
        rows = await self._select("SELECT number FROM edits_copied")
        return str(rows[0][0]) if rows else None

    async def mark_copied(self, position: str) -> None:
        if position != await self.copied_up_to():
            await self._change("REPLACE INTO edits_copied VALUES (0, ?)", int(position))
        cutoff = time.time() - EDIT_LOG_SECONDS
        await self._delete_gradually("edit_log", "number <= ? AND added <= ?", 1, int(position), cutoff)

    async def format_1_edits(self) -> AsyncIterator[Edits]:
        if await self._select("SELECT 1 FROM sqlite_master WHERE name = 'edits'"):
            async for page in self._pages("edits", "item_id, edit", FORMAT_1_EDITS_AT_ONCE):
                yield decode_format_1(page.items())

    async def drop_format_1_edits(self) -> None:
        await self._change("DROP TABLE IF EXISTS edits")

    async def reconnect(self) -> None:
        """A file stays where it is."""

    async def maintain(self) -> None:
        for table in ("sessions", "arms"):
            await self._delete_gradually(table, "expires <= ?", EXPIRED_AT_ONCE, time.time())
        if self._needs_checkpoint():
            await asyncio.to_thread(self._checkpoint)

    def _needs_checkpoint(self) -> bool:
        return self._path.with_name(f"{FILE_NAME}-wal").stat().st_size > CHECKPOINT_BYTES

    def _checkpoint(self) -> None:
        """The passive pass does the slow copying beside the writers; they wait only for what came since.

        One worker at a time, and only on a long journal: before SQLite 3.51.3, a checkpoint that starts just
        after another one has finished can lose a commit.
        """
        with (
            suppress(Timeout, sqlite3.OperationalError),
            FileLock(f"{self._path}.checkpoint", blocking=False),
            closing(sqlite3.connect(self._path, timeout=self._timeout / 2)) as database,
        ):
            if self._needs_checkpoint():
                database.execute("PRAGMA wal_checkpoint(PASSIVE)")
                database.execute("PRAGMA wal_checkpoint(RESTART)")
                # Only a write starts the journal anew, and there may be no click to do that.
                database.executescript(f"{JOURNAL_SETTINGS} PRAGMA application_id = 0;")

    async def close(self) -> None:
        self._database.close()
