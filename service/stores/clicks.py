"""A click as a store keeps it: one line in its session, and one record in the log."""

import random
import time
from datetime import UTC
from typing import NamedTuple

import orjson

from ...data.catalogue import Catalogue
from ...data.events import Event, visitor_keys
from ..schemas.requests import ClickRequest

# A session keeps this many of its newest events. Repeated event ids are found among these.
MAX_SESSION_LENGTH, MAX_SESSION_BYTES = 1_000, 2**20


class NewClick(NamedTuple):
    session_id: str
    line: bytes  # a session is its clicks' lines, joined; each starts with a line break
    marker: bytes  # what the session already holds if this click is a repeat
    record: bytes  # for the click log; empty without consent

    @property
    def has_event_id(self) -> bool:
        return self.marker.startswith(b'\n["')

    @classmethod
    def of(
        cls,
        session_id: str,
        request: ClickRequest,
        catalogue: Catalogue | None = None,
        *,
        trusted: bool = False,
        verified: bool = False,
    ) -> "NewClick":
        """`trusted` says that it came with the admin key, and `verified` that its user's token is valid."""
        received = round(time.time(), 3)
        stated = request.timestamp
        when = received if stated is None else stated.replace(tzinfo=stated.tzinfo or UTC).timestamp()
        # With an id on every click, a store may send one again when its connection breaks.
        event_id = request.event_id or random.getrandbits(48)
        unit_price = group = None
        is_purchase = request.type == "purchase"
        if (
            (is_purchase or request.recommendation_id)
            and catalogue
            and (row := catalogue.row(request.item_id)) >= 0
        ):
            group = catalogue.value("group", row)
            unit_price = catalogue.value("price", row) if is_purchase else None
        if is_purchase and trusted and request.price is not None:
            unit_price = request.price
        event = Event(
            event_id,
            request.item_id,
            request.type,
            when,
            request.price,
            request.category,
            visitor_keys([request.user_id]).item() if request.user_id and not request.train else None,
            session_id,
            received,
            request.quantity,
            request.user_id,
            request.recommendation_id,
            trusted or None,
            request.user_id is not None and (verified or trusted),
            request.order_id,
            unit_price,
            group,
        )
        marker = b"\n[%b," % orjson.dumps(event_id)
        return cls(session_id, event.session_line(), marker, event.archive_record() if request.train else b"")
