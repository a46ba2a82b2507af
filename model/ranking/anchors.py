"""What a stage goes by in place of the session's clicks: the cart, or a returning customer's last visits."""

from itertools import islice

from ...data.events import interests, views
from .batch import EARLIER_ITEMS, Query
from .rules import chosen_items
from .session_input import MAX_SET, SessionInput


def cart_items(query: Query) -> SessionInput:
    """The cart and the purchases, or else the last click."""
    chosen = SessionInput.of_set(chosen_items(query.events), query.index)
    clicks = (
        each.item_id
        for each in reversed(interests(query.events))
        if query.index.catalogue.row(each.item_id) >= 0
    )
    return chosen if chosen.rows else SessionInput.of_set(islice(clicks, 1), query.index)


def session_items(query: Query) -> SessionInput:
    return SessionInput.of_set((event.item_id for event in interests(query.events)[-MAX_SET:]), query.index)


def cart_clicks(query: Query) -> SessionInput:
    """The same items, as clicks that the network can read."""
    return SessionInput.of(views(cart_items(query).item_ids), query.index)


def last_visits(query: Query) -> SessionInput:
    assert query.history is not None
    rows = query.history.rows[:EARLIER_ITEMS][::-1].tolist()
    return SessionInput.of(views(map(query.index.catalogue.id, rows)), query.index)
