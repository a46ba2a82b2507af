"""The catalogue as it is served: a model's own, with the shop's live edits over it."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..common.arrays import resized
from ..common.cache import BoundedCache
from ..common.row_files import open_rows
from ..home.edits import Edit, file_is_newer
from ..model.bundle import ID_EMBEDDINGS_FILE, NEIGHBOURS_FILE, Bundle
from ..model.engines.protocol import ROW_MULTIPLE, Engine
from ..model.features import ItemFeatures
from ..model.vocabulary import is_readable
from .filters import Eligible, Filter, eligible_bytes
from .indexes import NameIndex, TagIndex
from .items import DEFAULTS

ROWS_AT_ONCE = 16_384
ENTRY_CACHE_BYTES = 20 * 2**20
# The filter cache has room for this many filters, within these bounds.
CACHED_FILTERS, MIN_FILTER_CACHE_BYTES, MAX_FILTER_CACHE_BYTES = 200, 8 * 2**20, 112 * 2**20
ARRAYS = ("popularity", "listed", "offered", "is_readable", "is_placed", "prices")


class LiveCatalogue:
    """New items take the rows after the model's. Arrays have spare rows at the end, which are never offered."""

    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.trained = trained = bundle.catalogue
        self._engine = engine
        self._own, self.neighbours = (
            open_rows(bundle.path / name) for name in (ID_EMBEDDINGS_FILE, NEIGHBOURS_FILE)
        )
        self.ids = list(trained.items.ids)
        self.rows = {item_id: row for row, item_id in enumerate(self.ids)}
        self.columns: dict[str, list[Any]] = {field: trained.items.column(field) for field in DEFAULTS}

        self.categories, self.groups, self._tags = NameIndex(), NameIndex(), TagIndex()
        room = max(CACHED_FILTERS * eligible_bytes(len(self.ids)), MIN_FILTER_CACHE_BYTES)
        self._eligible = BoundedCache[Filter, Eligible](min(room, MAX_FILTER_CACHE_BYTES))
        self._entries = BoundedCache[int, dict[str, Any]](ENTRY_CACHE_BYTES)

        self.popularity = bundle.popularity()
        self.listed, self.offered, self.is_readable, self.is_placed = (np.zeros(0, bool) for _ in range(4))
        self.prices = np.zeros(0)
        # The network's features, but for the own vectors.
        self._features = [np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)]
        self._refresh(range(len(self.ids)))

    def is_listed(self, item_id: str) -> bool:
        return item_id in self.rows and self.columns["listed"][self.rows[item_id]]

    def record(self, row: int) -> dict[str, Any]:
        """All that the shop has said of an item."""
        fields = {field: values[row] for field, values in self.columns.items() if field != "listed"}
        return {"item_id": self.ids[row], **fields}

    def entry(self, row: int) -> dict[str, Any]:
        """An item as a reply shows it, with its scores left at 0. Shared, so copy it before a change."""
        entry = self._entries.get(row)
        if entry is None:
            columns, entry = self.columns, blank_entry(self.ids[row])
            for field in ("price", "category", "title", "image", "url"):
                if columns[field][row] is not None:
                    entry[field] = columns[field][row]
            self._entries.put(row, entry, sys.getsizeof(entry))  # its values are the columns' own
        return entry

    def id_embeddings(self, rows: np.ndarray) -> np.ndarray:
        """Zero for a row that the model lacks, and for -1."""
        own = self._own.take(rows, axis=0, mode="clip")
        own[(rows < 0) | (rows >= len(self._own))] = 0
        return own

    def features(self, rows: np.ndarray) -> ItemFeatures[np.ndarray]:
        return ItemFeatures(self.id_embeddings(rows), *(column.take(rows) for column in self._features))

    def eligible(self, conditions: Filter) -> Eligible:
        if conditions not in self._eligible:
            size = conditions.size_in_bytes() + eligible_bytes(len(self.offered))
            self._eligible.put(conditions, Eligible(self._passing(conditions)), size)
        return self._eligible[conditions]

    def _passing(self, conditions: Filter) -> np.ndarray:
        mask = self.offered.copy()
        if conditions.categories:
            mask &= self.categories.having_any(conditions.categories)
        # An unknown price is NaN, which fails both.
        if conditions.min_price is not None:
            mask &= self.prices >= conditions.min_price
        if conditions.max_price is not None:
            mask &= self.prices <= conditions.max_price
        if conditions.tags or conditions.excluded_tags:
            mask &= self._tags.having(conditions.tags, conditions.excluded_tags)
        return mask

    def apply(self, edits: Mapping[str, Edit]) -> None:
        changed, items = set(), self.trained.items
        for item_id, edit in edits.items():
            row = self.rows.get(item_id)
            if row is None:
                if "listed" not in edit:  # of an item that an earlier model had
                    continue
                row = self._add(item_id)
                changed.add(row)
            for field, (value, written) in edit.items():
                value = DEFAULTS[field] if value is None else tuple(value) if field == "tags" else value
                if value != self.columns[field][row] and not file_is_newer(items, row, field, written):
                    self.columns[field][row] = value
                    self._entries.pop(row, None)
                    changed.add(row)
        if changed:
            self._refresh(sorted(changed))

    def _add(self, item_id: str) -> int:
        self.rows[item_id] = len(self.ids)
        self.ids.append(item_id)
        for field, values in self.columns.items():
            values.append(DEFAULTS[field])
        return self.rows[item_id]

    def _reserve(self) -> None:
        capacity = len(self.offered)
        if capacity >= len(self.ids):
            return
        capacity = -(-max(len(self.ids) + 1, capacity * 9 // 8) // ROW_MULTIPLE) * ROW_MULTIPLE
        for name in ARRAYS:
            setattr(self, name, resized(getattr(self, name), [capacity]))
        self._features = [resized(column, [capacity]) for column in self._features]
        for index in (self.categories, self.groups, self._tags):
            index.reserve(capacity)
        self._engine.reserve(capacity)

    def _refresh(self, changed: Sequence[int]) -> None:
        """Bring the arrays and the engine into line with the columns."""
        self._reserve()
        self._eligible.clear()
        for first in range(0, len(changed), ROWS_AT_ONCE):
            some = changed[first : first + ROWS_AT_ONCE]
            prices, categories, groups, tags, listed, available = (
                [self.columns[field][row] for row in some]
                for field in ("price", "category", "group", "tags", "listed", "available")
            )
            rows = np.array(some)
            self.listed[rows], self.offered[rows] = listed, np.logical_and(listed, available)
            self.prices[rows] = np.array(prices, np.float64)
            for index, values in ((self.categories, categories), (self.groups, groups), (self._tags, tags)):
                index.set(rows, values)
            items = self.trained.describe(self.id_embeddings(rows), categories, prices)
            self.is_readable[rows], self.is_placed[rows] = is_readable(items), is_placed(items)
            for column, values in zip(self._features, items[1:], strict=True):
                column[rows] = values
            self._engine.set_items(rows, items)


def is_placed(items: ItemFeatures[np.ndarray]) -> np.ndarray:
    """Whether the model knows what kind of thing each item is. A price alone does not say."""
    return items.own.any(axis=1) | (items.category > 0)


def blank_entry(item_id: str) -> dict[str, Any]:
    return {"item_id": item_id, "score": 0.0, "price_fit": 0.0, "price": None, "category": None}
