"""From a session's events to what the encoder reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.catalogue import Catalogue
from ...data.events import Event
from ..features import ItemFeatures
from .item_index import ItemIndex


def as_shown(event: Event, catalogue: Catalogue) -> tuple[str | None, float | None]:
    """The item's category and price: what the shopper saw, or else what the catalogue says."""
    row = catalogue.row(event.item_id)
    if row < 0:
        return event.category, event.price
    listed = catalogue.entry(row)
    return event.category or listed["category"], listed["price"] if event.price is None else event.price


@dataclass(slots=True)
class SessionInput:
    """The newest clicks that tell the network something, oldest first."""

    item_ids: list[str]
    rows: list[int]  # -1 for an item that the catalogue lacks
    # The category number, price level and price percentile of each item that was shown otherwise than it is listed.
    shown: dict[str, tuple[int, int, float]]
    is_placed: bool  # whether the model knows what kind of thing any of them is

    @classmethod
    def of(cls, events: Sequence[Event], index: ItemIndex) -> "SessionInput":
        session, row_of, max_clicks = (
            cls([], [], {}, False),
            index.catalogue.row,
            index.model.config.max_clicks,
        )
        described = {event.item_id: event for event in events if event.price is not None or event.category}
        overrides = session._describe(described, index) if described else {}
        for event in reversed(events):
            item_id = event.item_id
            row = row_of(item_id)
            if item_id in overrides:
                is_readable, is_placed = overrides[item_id]
            else:  # -1 is a spare row, which is neither
                is_readable, is_placed = index.is_readable[row], session.is_placed or index.is_placed[row]
            if is_readable and event.type != "remove_from_cart":
                session.item_ids.append(item_id)
                session.rows.append(row)
                session.is_placed = session.is_placed or bool(is_placed)
                if len(session.rows) == max_clicks:
                    break
        session.item_ids.reverse()
        session.rows.reverse()
        return session

    def _describe(self, events: dict[str, Event], index: ItemIndex) -> dict[str, tuple[bool, bool]]:
        """Fill `shown`, and say whether each of those items is readable and placed."""
        catalogue = index.catalogue
        seen = {item_id: as_shown(event, catalogue) for item_id, event in events.items()}
        item_ids = [
            item_id for item_id in events if seen[item_id] != as_shown(Event(None, item_id), catalogue)
        ]
        if not item_ids:
            return {}
        embeddings = index.id_embeddings(np.array([*map(catalogue.row, item_ids)]))
        items = index.model.vocabulary.features(
            embeddings, *zip(*map(seen.__getitem__, item_ids), strict=True)
        )
        self.shown = dict(zip(item_ids, zip(*items[1:], strict=True), strict=True))
        return dict(zip(item_ids, zip(items.is_readable(), items.is_placed(), strict=True), strict=True))


@dataclass(frozen=True)
class EncoderInput:
    """Several sessions, each with a click at least, as the encoder's arrays."""

    keys: np.ndarray  # [sessions, positions] rows of `items`, padded with -1
    items: ItemFeatures[np.ndarray]
    rows: np.ndarray  # [sessions, positions] each item's catalogue row at its last click, and -1 elsewhere
    click_rows: np.ndarray  # every click's catalogue row, one session after another
    lengths: np.ndarray

    @classmethod
    def of(cls, sessions: Sequence[SessionInput], index: ItemIndex) -> "EncoderInput":
        lengths = np.array([len(session.rows) for session in sessions])
        flat_rows: list[int] = []
        flat_keys: list[int] = []
        shown: dict[int, tuple[int, int, float]] = {}
        for session in sessions:
            # An item's key is the index of its last click.
            key_of = {item_id: key for key, item_id in enumerate(session.item_ids, len(flat_rows))}
            flat_keys += map(key_of.__getitem__, session.item_ids)
            flat_rows += session.rows
            if session.shown:
                shown |= {
                    key_of[item]: features for item, features in session.shown.items() if item in key_of
                }

        click_rows, click_keys = np.array(flat_rows), np.array(flat_keys)
        items = index.features(click_rows)
        for key, features in shown.items():
            items.category[key], items.level[key], items.percentile[key] = features
        is_click = np.arange(lengths.max()) < lengths[:, None]
        keys, rows = np.full((2, *is_click.shape), -1)
        keys[is_click] = click_keys
        rows[is_click] = np.where(click_keys == np.arange(len(click_keys)), click_rows, -1)
        return cls(keys, items, rows, click_rows, lengths)
