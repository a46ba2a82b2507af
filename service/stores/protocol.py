"""What the service asks of a store. A call that cannot be done in time raises `StoreUnavailableError`."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import orjson

from ...common import files
from ...home.edits import Edit
from ..errors import StoreUnavailableError
from .clicks import NewClick

# 2 added a store's owner, `trusted` in the log's records and `user_key` in sessions. All are optional.
FORMAT_VERSION = 2


class Owner(NamedTuple):
    """The home that a store belongs to."""

    shop: list[str]  # names that a home shares with its backups and other copies
    location: str  # tells it from those copies

    def is_same_shop(self, other: "Owner") -> bool:
        return not set(self.shop).isdisjoint(other.shop)

    def is_same_home(self, other: "Owner") -> bool:
        return self.location == other.location and self.is_same_shop(other)


class Ownership(NamedTuple):
    owner: Owner | None
    address: str | None  # by which the owner first knew the store
    is_served: bool  # a service has renewed its claim within the last few seconds
    format_version: int | None  # None for a store that was never used, or was emptied


class ForeignStoreError(StoreUnavailableError):
    """The store belongs to another home."""


class Appended(NamedTuple):
    session: bytes  # with the click in it
    duplicate: bool


class ClicksRefusedError(StoreUnavailableError):
    """The store answered, but refused the clicks whose place in `appended` is None. It stored the others."""

    def __init__(self, message: str, appended: Sequence[Appended | None]) -> None:
        super().__init__(message)
        self.appended = appended


class Status(NamedTuple):
    waiting: int  # clicks in the log
    oldest_click: float | None  # when the first of them arrived, in epoch seconds
    fullness: float | None = None  # the share of its memory limit in use, if it has one


class Store(Protocol):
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

    async def check_setup(self) -> None:
        """Name a mistake that waiting would not mend, such as a wrong password. For a service that starts."""
        ...

    async def status(self) -> Status: ...

    async def exchange(
        self, clicks: Sequence[NewClick], session_ids: Sequence[str]
    ) -> tuple[list[Appended], list[bytes]]:
        """Store the clicks in order, then read the sessions, in one round trip.

        Each click is one atomic step: drop a repeat, append to the session, append to the log.
        """
        ...

    async def delete_session(self, session_id: str) -> None: ...

    def sessions(self) -> AsyncIterator[dict[str, bytes]]:
        """Every open session by its id, in batches."""
        ...

    def waiting_clicks(self, limit: int) -> AsyncIterator[dict[str, bytes]]:
        """The log's records by position, in batches of up to `limit`, each session's in order."""
        ...

    async def drop_clicks(self, positions: Sequence[str]) -> None:
        """Remove these records from the log. Reading and removing both work on a full store."""
        ...

    async def scrub(self) -> None:
        """Leave nothing of what was deleted in the store's own files, as far as that is ours to do."""
        ...

    async def write_edits(self, edits: Mapping[str, Edit]) -> None:
        """Merge these fields into the items' earlier edits: all of them, or none."""
        ...

    async def restore_edits(self, edits: Mapping[str, Edit]) -> None:
        """The same for edits that the store may have lost: a field is written only if it is newer."""
        ...

    async def edits_after(self, cursor: int, limit: int) -> tuple[dict[str, Edit], int]:
        """The whole edit of each item that changed after `cursor` (0 at first), and the next cursor."""
        ...

    async def reconnect(self) -> None:
        """Find the store again if it has moved. For each user of it to call every second or so."""
        ...

    async def maintain(self) -> None:
        """Housekeeping, for each worker to call every second or so."""
        ...

    async def close(self) -> None: ...


def encode_edit(edit: Edit) -> bytes:
    """Each field is a JSON text of its own, so that a store can merge edits without touching their values."""
    return orjson.dumps({field: orjson.dumps(write).decode() for field, write in edit.items()})


def decode_edit(document: bytes | str) -> Edit:
    return {field: tuple(orjson.loads(write)) for field, write in orjson.loads(document).items()}


def require_format(found: int) -> None:
    files.require_format("The store", found, FORMAT_VERSION)
