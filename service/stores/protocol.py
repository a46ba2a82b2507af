"""What the service asks of a store. A call that cannot be done in time raises `StoreUnavailableError`."""

from collections.abc import AsyncIterator, Iterable, Sequence
from typing import NamedTuple, Protocol

import orjson

from ...common import files
from ...data.edits import Edits
from ..errors import StoreUnavailableError
from .clicks import NewClick
from .owner import Owner

# 2 added a store's owner, `trusted` in the queue's records and `user_key` in sessions, made edits a log,
# and keeps sessions' arms.
FORMAT_VERSION = 2
# A batch of edits stays this long, copied or not, so that every worker reads it from the store first.
EDIT_LOG_SECONDS = 60
FORMAT_1_EDITS_AT_ONCE = 500
ARM_SECONDS = 4 * 3600  # for which a session's arm is kept after it was last asked for


class Appended(NamedTuple):
    session: bytes  # with the click in it
    duplicate: bool


class ClicksRefusedError(StoreUnavailableError):
    """The store answered, but refused the clicks that are None in `appended`. It stored the others."""

    def __init__(self, message: str, appended: Sequence[Appended | None]) -> None:
        super().__init__(message)
        self.appended = appended


class Status(NamedTuple):
    waiting: int  # clicks in the queue
    oldest_click: float | None  # when the first of them arrived, in epoch seconds
    fullness: float | None = None  # the share of its memory limit in use, if it has one


class SessionStore(Protocol):
    async def exchange(
        self, clicks: Sequence[NewClick], session_ids: Sequence[str]
    ) -> tuple[list[Appended], list[bytes]]:
        """Store the clicks in order, then read the sessions, in one round trip.

        Each click is one atomic step: drop a repeat, append to the session, append to the event queue.
        """
        ...

    async def keep_first_arms(self, offers: Sequence[tuple[int, bool]]) -> list[bool | None]:
        """Keep each arm under its 64-bit key, unless that has one. Returns those that were there, in order."""
        ...

    async def delete_session(self, session_id: str) -> None: ...

    def sessions(self) -> AsyncIterator[dict[str, bytes]]:
        """Every open session by its id, in batches."""
        ...


class EventQueue(Protocol):
    """The clicks that wait for the archive. Reading and removing both work on a full store."""

    async def status(self) -> Status: ...

    def waiting_clicks(self, limit: int) -> AsyncIterator[dict[str, bytes]]:
        """The records by position, in batches of up to `limit`, each session's in order."""
        ...

    async def drop_clicks(self, positions: Sequence[str]) -> None: ...


class EditLog(Protocol):
    """An append-only log that broadcasts catalogue edits until the home has them. It merges nothing.

    A position of None is the log's start.
    """

    async def append_edits(self, edits: Edits) -> None: ...

    async def edits_after(self, position: str | None, limit: int) -> dict[str, Edits]:
        """The next batches by position, in order."""
        ...

    async def copied_up_to(self) -> str | None:
        """The marker lies beside the log, so that it is lost or set back with it."""
        ...

    async def mark_copied(self, position: str) -> None:
        """Move the marker, and trim the batches up to it that are old enough."""
        ...

    def format_1_edits(self) -> AsyncIterator[Edits]: ...

    async def drop_format_1_edits(self) -> None: ...


class Store(SessionStore, EventQueue, EditLog, Protocol):
    """All three on one connection, with its lifecycle."""

    kind: str

    async def check_format(self) -> None:
        """Refuse a store of a later format. Passing means that all of it answers."""
        ...

    async def claim(self, home: Owner, *, take_over: bool = False) -> None:
        """Mark the store as this home's, or raise `ForeignStoreError`. A service renews it every second.

        A copy of the owner gets it once the owner has stopped, which is how a backup is restored. With
        `take_over`, so does any home.
        """
        ...

    async def reconnect(self) -> None:
        """Find the store again if it has moved. For each user of it to call every second or so."""
        ...

    async def maintain(self) -> None:
        """Housekeeping, for each worker to call every second or so."""
        ...

    async def scrub(self) -> bool:
        """Leave nothing of what was deleted in the store's journal. False if the store does not let us."""
        ...

    async def close(self) -> None: ...


def decode_format_1(documents: Iterable[tuple[str, bytes | str]]) -> Edits:
    """Each item had a JSON object, whose fields were the JSON texts of a value and its time."""
    return Edits.of(
        {
            item_id: {field: orjson.loads(write) for field, write in orjson.loads(document).items()}
            for item_id, document in documents
        }
    )


def require_format(found: int) -> None:
    files.require_format("The store", found, FORMAT_VERSION)
