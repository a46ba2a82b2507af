"""What a stage goes by in place of the session's clicks: the cart, or a returning customer's last visits."""

from collections.abc import Iterator
from itertools import islice

from ...data.events import interests, views
from .batch import EARLIER_ITEMS, Query
from .rules import chosen_items
from .session_input import SessionInput


def _newest_first(query: Query) -> Iterator[str]:
    return (event.item_id for event in reversed(interests(query.events)))


def cart_items(query: Query) -> SessionInput:
    """The cart and the purchases, or else the last click."""
    cart = SessionInput.of_set(
        filter(chosen_items(query.events).__contains__, _newest_first(query)), query.index
    )
    known = (item_id for item_id in _newest_first(query) if query.index.catalogue.row(item_id) >= 0)
    return cart if cart.rows else SessionInput.of_set(islice(known, 1), query.index)


def session_items(query: Query) -> SessionInput:
    return SessionInput.of_set(_newest_first(query), query.index)


def cart_clicks(query: Query) -> SessionInput:
    """The same items, as clicks that the network can read."""
    return SessionInput.of(views(cart_items(query).item_ids), query.index)


def last_visits(query: Query) -> SessionInput:
    assert query.history is not None
    rows = query.history.rows[:EARLIER_ITEMS][::-1].tolist()
    return SessionInput.of(views(map(query.index.catalogue.id, rows)), query.index)
