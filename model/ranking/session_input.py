"""From a session's clicks to what the encoder reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.catalogue import LiveCatalogue, is_placed
from ...service.stores.clicks import Click
from ..features import Encoding, ItemFeatures
from ..vocabulary import is_readable
from .signals.neighbours import Bonuses, neighbour_bonuses


def interests(clicks: Sequence[Click]) -> list[Click]:
    return [click for click in clicks if click.type != "remove_from_cart"]


def as_shown(click: Click, catalogue: LiveCatalogue) -> tuple[str | None, float | None]:
    """The clicked item's category and price: what the shopper saw, or else what the catalogue says."""
    row = catalogue.rows.get(click.item_id)
    if row is None:
        return click.category, click.price
    columns = catalogue.columns
    return click.category or columns["category"][row], columns["price"][
        row
    ] if click.price is None else click.price


@dataclass(slots=True)
class Trail:
    """The newest clicks that tell the network something, oldest first."""

    item_ids: list[str]
    rows: list[int]  # -1 for an item that the catalogue lacks
    # The category number, price level and price rank of each item that was shown otherwise than it is listed.
    shown: dict[str, tuple[int, int, float]]
    is_placed: bool  # whether the model knows what kind of thing any of them is

    @classmethod
    def of(cls, clicks: Sequence[Click], catalogue: LiveCatalogue, max_clicks: int) -> "Trail":
        trail = cls([], [], {}, is_placed=False)
        own_words = {click.item_id: click for click in clicks if click.price is not None or click.category}
        readable = trail._describe(own_words, catalogue) if own_words else {}
        for click in reversed(clicks):
            item_id = click.item_id
            row = catalogue.rows.get(item_id, -1)
            if item_id in readable:
                can_read, placed = readable[item_id]
            else:
                can_read = row >= 0 and catalogue.is_readable[row]
                placed = trail.is_placed or catalogue.is_placed[row]
            if can_read and click.type != "remove_from_cart":
                trail.item_ids.append(item_id)
                trail.rows.append(row)
                trail.is_placed = trail.is_placed or bool(placed)
                if len(trail.rows) == max_clicks:
                    break
        trail.item_ids.reverse()
        trail.rows.reverse()
        return trail

    def _describe(self, clicks: dict[str, Click], catalogue: LiveCatalogue) -> dict[str, tuple[bool, bool]]:
        """Fill `shown`, and say whether each of those items is readable and placed."""
        described = {item_id: as_shown(click, catalogue) for item_id, click in clicks.items()}
        item_ids = [
            item_id for item_id in clicks if described[item_id] != as_shown(Click(None, item_id), catalogue)
        ]
        if not item_ids:
            return {}
        own = catalogue.id_embeddings(np.array([catalogue.rows.get(item_id, -1) for item_id in item_ids]))
        items = catalogue.trained.describe(own, *zip(*map(described.__getitem__, item_ids), strict=True))
        self.shown = dict(zip(item_ids, zip(*items[1:], strict=True), strict=True))
        return dict(zip(item_ids, zip(is_readable(items), is_placed(items), strict=True), strict=True))


@dataclass(frozen=True)
class TrailBatch:
    keys: np.ndarray  # [sessions, positions] rows of `items`, padded with -1
    items: ItemFeatures[np.ndarray]
    # [sessions, positions] each item's catalogue row at its last click, and -1 everywhere else
    rows: np.ndarray
    bonuses: Bonuses

    @classmethod
    def of(cls, trails: Sequence[Trail], catalogue: LiveCatalogue) -> "TrailBatch":
        lengths = np.array([len(trail.rows) for trail in trails])
        flat_rows: list[int] = []
        flat_keys: list[int] = []
        shown: dict[int, tuple[int, int, float]] = {}
        for trail in trails:
            # An item's key is the place of its last click.
            places = {item_id: place for place, item_id in enumerate(trail.item_ids, len(flat_rows))}
            flat_keys += map(places.__getitem__, trail.item_ids)
            flat_rows += trail.rows
            if trail.shown:
                shown |= {places[item]: features for item, features in trail.shown.items() if item in places}
        click_rows, click_keys = np.array(flat_rows), np.array(flat_keys)
        items = catalogue.features(click_rows)
        for place, features in shown.items():
            items.category[place], items.level[place], items.rank[place] = features

        is_click = np.arange(lengths.max()) < lengths[:, None]
        keys, rows = np.full((2, *is_click.shape), -1)
        keys[is_click] = click_keys
        rows[is_click] = np.where(click_keys == np.arange(len(click_keys)), click_rows, -1)
        return cls(keys, items, rows, neighbour_bonuses(catalogue.neighbours, click_rows, lengths))

    def with_bonuses(self, encoding: Encoding, neighbour_weight: float) -> tuple[Encoding, np.ndarray]:
        """The encoding with the neighbours' bonuses after its own, and the catalogue row of each."""
        bonus = np.concatenate([encoding.bonus, neighbour_weight * self.bonuses.values], 1)
        return encoding._replace(bonus=bonus), np.concatenate([self.rows, self.bonuses.rows], 1)
