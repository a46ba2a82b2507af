"""A click as a store keeps it: one line in its session, and one record in the log."""

import random
import time
from datetime import UTC
from itertools import starmap
from typing import NamedTuple

import orjson

from ...home.training_logs import visitor_keys
from ..schemas.requests import ClickRequest, EventType

# A session keeps this many of its newest events. Repeated event ids are found among these.
MAX_SESSION_LENGTH, MAX_SESSION_BYTES = 1_000, 2**20


class Click(NamedTuple):
    """It holds an item's id, never a model's row, so that sessions outlive a model."""

    event_id: str | int | None  # a number is ours, for a click that came without an id
    item_id: str
    type: EventType = "view"
    time: float = 0.0  # epoch seconds
    price: float | None = None
    category: str | None = None
    user_key: int | None = None  # lets `forget` find a session whose clicks are never archived


class NewClick(NamedTuple):
    session_id: str
    line: bytes  # a session is its clicks' lines, joined; each starts with a line break
    marker: bytes  # what the session already holds if this click is a repeat
    record: bytes  # for the click log; empty without consent

    @property
    def has_event_id(self) -> bool:
        return self.marker.startswith(b'\n["')

    @classmethod
    def of(cls, session_id: str, request: ClickRequest, *, trusted: bool = False) -> "NewClick":
        """`trusted` says that it came with the admin key."""
        received = round(time.time(), 3)
        stated = request.timestamp
        when = received if stated is None else stated.replace(tzinfo=stated.tzinfo or UTC).timestamp()
        # With an id on every click, a store may send one again when its connection breaks.
        event_id = request.event_id or random.getrandbits(48)
        click = event_id, request.item_id, request.type, when, request.price, request.category
        if request.user_id and not request.train:
            click += (visitor_keys([request.user_id]).item(),)
        # The price and category that a shopper sends stay out of the log, so that they never train a model.
        record = {
            "session_id": session_id,
            "item_id": request.item_id,
            "type": request.type,
            "time": when,
            "received": received,
            "quantity": request.quantity,
            "user_id": request.user_id,
            "recommendation_id": request.recommendation_id,
        }
        if trusted:
            record["trusted"] = True
        return cls(
            session_id,
            line=b"\n" + orjson.dumps(click),
            marker=b"\n[%b," % orjson.dumps(event_id),
            record=orjson.dumps(record) if request.train else b"",
        )


def parse_session(session: bytes) -> list[Click]:
    return list(starmap(Click, orjson.loads(b"[%b]" % session[1:].replace(b"\n", b","))))


def session_length(session: bytes) -> int:
    return session.count(b"\n")
