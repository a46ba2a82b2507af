"""From a session's events to what the encoder reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...data.catalogue import Catalogue
from ...data.events import Event
from ..features import UNKNOWN_PERCENTILE, ItemFeatures
from .item_index import ItemIndex

MAX_SET = 32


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
    # For each item that was shown otherwise than it is listed: its category, and its features but the ID embedding.
    shown: dict[str, tuple[str | None, int, int, float]]
    is_placed: bool  # whether the model knows what kind of thing any of them is
    is_set: bool = False  # their order means nothing

    @classmethod
    def of_set(cls, item_ids: Iterable[str], index: ItemIndex) -> "SessionInput":
        """The first few items that the catalogue has, in the order of their ids."""
        rows = ((item_id, index.catalogue.row(item_id)) for item_id in dict.fromkeys(item_ids))
        known = sorted(islice(((item_id, row) for item_id, row in rows if row >= 0), MAX_SET))
        return cls([item_id for item_id, _ in known], [row for _, row in known], {}, bool(known), True)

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

    def without(self, item_id: str) -> "SessionInput":
        rows = [row for row, each in zip(self.rows, self.item_ids, strict=True) if each != item_id]
        return replace(self, item_ids=[each for each in self.item_ids if each != item_id], rows=rows)

    def _describe(self, events: dict[str, Event], index: ItemIndex) -> dict[str, tuple[bool, bool]]:
        """Fill `shown`, and say whether each of those items is readable and placed."""
        catalogue = index.catalogue
        seen = {item_id: as_shown(event, catalogue) for item_id, event in events.items()}
        item_ids = [
            item_id for item_id in events if seen[item_id] != as_shown(Event(None, item_id), catalogue)
        ]
        if not item_ids:
            return {}
        rows = np.array([*map(catalogue.row, item_ids)])
        categories, prices = zip(*map(seen.__getitem__, item_ids), strict=True)
        items = index.model.vocabulary.features(index.id_embeddings(rows), categories, prices)
        self.shown = dict(zip(item_ids, zip(categories, *items[1:], strict=True), strict=True))
        is_placed = items.is_placed() | index.is_placed[rows]
        return dict(zip(item_ids, zip(items.is_readable() | is_placed, is_placed, strict=True), strict=True))


@dataclass(frozen=True)
class EncoderInput:
    """Several sessions, each with a click at least, as the encoder's arrays."""

    keys: np.ndarray  # [sessions, positions] rows of `items`, padded with -1
    items: ItemFeatures[np.ndarray]
    rows: np.ndarray  # [sessions, positions] each item's catalogue row at its last click, and -1 elsewhere
    lengths: np.ndarray
    # The clicks by age, the newest first, and at least two wide.
    recent: np.ndarray  # [sessions, ages] catalogue rows, padded with -1
    percentiles: np.ndarray  # [sessions, ages] of their prices as shown; UNKNOWN_PERCENTILE for padding
    paths: np.ndarray  # [levels, sessions, ages] of their categories as shown; 0 for padding

    @classmethod
    def of(cls, sessions: Sequence[SessionInput], index: ItemIndex) -> "EncoderInput":
        lengths = np.array([len(session.rows) for session in sessions])
        flat_rows: list[int] = []
        flat_keys: list[int] = []
        shown: dict[int, tuple[str | None, int, int, float]] = {}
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
        items, paths = index.features(click_rows), index.paths.take(click_rows, axis=1)
        for key, (category, *features) in shown.items():
            items.category[key], items.level[key], items.percentile[key] = features
            paths[:, key] = index.path_codes([category])[: len(paths), 0]
        ages = np.arange(max(2, lengths.max()))
        is_click = ages < lengths[:, None]
        keys, rows = np.full((2, len(lengths), lengths.max()), -1)
        keys[is_click[:, : keys.shape[1]]] = click_keys
        rows[keys >= 0] = np.where(click_keys == np.arange(len(click_keys)), click_rows, -1)
        by_age = click_keys.take(lengths.cumsum()[:, None] - 1 - ages, mode="clip")
        recent = np.where(is_click, click_rows.take(by_age), -1)
        percentiles = np.where(is_click, items.percentile.take(by_age), np.float32(UNKNOWN_PERCENTILE))
        return cls(keys, items, rows, lengths, recent, percentiles, paths.take(by_age, axis=1) * is_click)
