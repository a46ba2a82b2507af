"""The event record: one thing that a shopper did, as sessions, the archive and training logs know it."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import starmap
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

EventType = Literal["view", "cart", "remove_from_cart", "purchase"]
# The types that show interest. A `Log` has only these, as indices.
INTEREST_TYPES = ("view", "cart", "purchase")
MAX_SESSION_CLICKS = 50  # what one served session id may weigh, however long it goes on


class Event(NamedTuple):
    """It holds an item's id, never a model's row, so that it outlives a model. Times are epoch seconds."""

    # A session keeps these, in this order.
    event_id: str | int | None  # a number is ours, for an event that came without an id
    item_id: str
    type: EventType = "view"
    time: float = 0.0  # by the shopper's page
    price: float | None = None  # as the shopper saw it
    category: str | None = None
    user_key: int | None = None  # lets `forget` find a session whose events are never archived

    session_id: str | None = None
    received: float | None = None  # by our own clock
    quantity: float | None = None
    user_id: str | None = None
    recommendation_id: str | None = None
    trusted: bool | None = None  # it came with the admin key
    verified: bool | None = None  # its `user_id` came with a valid token, or with the admin key
    order_id: str | None = None
    unit_price: float | None = (
        None  # of a purchase: the catalogue's then, or one that came with the admin key
    )
    item_group: str | None = None  # the catalogue's then, on a purchase and on a click that claims credit

    def session_line(self) -> bytes:
        """A session is its events' lines, joined. Each starts with a line break."""
        return b"\n" + orjson.dumps(self[: _KEY_INDEX + (self.user_key is not None)])

    def archive_record(self) -> bytes:
        return orjson.dumps(dict(zip(ARCHIVE_COLUMNS, _archived(self), strict=True)))


# With their SQL types. The price and category that a shopper sends are not here, so they never train a model.
ARCHIVE_COLUMNS = {
    "session_id": "VARCHAR",
    "item_id": "VARCHAR",
    "type": "VARCHAR",
    "time": "DOUBLE",
    "received": "DOUBLE",
    "quantity": "DOUBLE",
    "user_id": "VARCHAR",
    "recommendation_id": "VARCHAR",
    "trusted": "BOOLEAN",
    "verified": "BOOLEAN",
    "order_id": "VARCHAR",
    "unit_price": "DOUBLE",
    "item_group": "VARCHAR",
}
_archived = attrgetter(*ARCHIVE_COLUMNS)
_KEY_INDEX = Event._fields.index("user_key")


def parse_session(session: bytes) -> list[Event]:
    return list(starmap(Event, orjson.loads(b"[%b]" % session[1:].replace(b"\n", b","))))


def session_length(session: bytes) -> int:
    return session.count(b"\n")


def views(item_ids: Iterable[str]) -> list[Event]:
    return [Event(None, item_id) for item_id in item_ids]


def interests(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.type != "remove_from_cart"]


def id_spellings(user_id: str) -> list[str]:
    """As the shop sends it, and as a log may have it: a data frame exports whole numbers with gaps as 7.0."""
    return [user_id, f"{user_id}.0"]


def visitor_keys(ids: Iterable[str]) -> NDArray[np.uint64]:
    """Hashes that stand in for session and user ids. The same as DuckDB's `md5_number_upper`."""
    digests = (hashlib.md5(each.encode(), usedforsecurity=False).digest()[:8] for each in ids)
    return np.frombuffer(b"".join(digests), "<u8")
