"""The catalogue as it is served: items with the shop's live edits over them, and indexes for filters."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import resized
from ..common.cache import BoundedCache
from ..common.row_files import rows_or_zeros
from .edits import ID, Edits
from .filters import Eligible, Filter, NameIndex, PathIndex, TagIndex, eligible_bytes
from .items import DEFAULTS, FIELDS, LISTED, ItemTable, with_default
from .merging import ROWS_AT_ONCE, MergedEdits

ROW_CACHE_BYTES, ENTRY_CACHE_BYTES = 12 * 2**20, 32 * 2**20
# The filter cache has room for this many filters, within these bounds.
CACHED_FILTERS, MIN_FILTER_CACHE_BYTES, MAX_FILTER_CACHE_BYTES = 200, 8 * 2**20, 112 * 2**20
CLOCK_STEP = 0.001  # seconds by which a write follows an earlier one whose clock was ahead
_IN_REPLIES = [name for name, field in FIELDS.items() if field.in_replies]


def blank_entry(item_id: str) -> dict[str, Any]:
    return {ID: item_id, "score": 0.0, "price_fit": 0.0, "price": None, "category": None}


def _parts(length: int) -> Iterator[slice]:
    return (slice(first, first + ROWS_AT_ONCE) for first in range(0, length, ROWS_AT_ONCE))


class Catalogue:
    """The first layer's items keep their order, and others follow. Spare rows at the end are never offered.

    An item is *known* once it has been listed or unlisted. An edit of any other, which only an earlier model had,
    waits in a row that nothing shows.
    """

    def __init__(self, items: Edits, edits: Iterable[Edits] = ()) -> None:
        self._merged, self._file_time, self._first_times = MergedEdits(), items.file_time, items.times
        self.known, self.listed, self.offered = (np.zeros(0, bool) for _ in range(3))
        self.prices = np.zeros(0)  # NaN where there is none
        self.categories, self.brands = PathIndex(), NameIndex()
        self.groups, self.tags = NameIndex(), TagIndex()
        for layer in (items, *edits):
            for part in _parts(len(layer)):
                self._merged.merge(layer, part)

        self._rows = BoundedCache[str, int](ROW_CACHE_BYTES)
        self._entries = BoundedCache[int, dict[str, Any]](ENTRY_CACHE_BYTES)
        room = max(CACHED_FILTERS * eligible_bytes(len(self)), MIN_FILTER_CACHE_BYTES)
        self._eligible = BoundedCache[Filter, Eligible](min(room, MAX_FILTER_CACHE_BYTES))
        self._index(np.arange(len(self)))

    def __len__(self) -> int:
        return len(self._merged)

    @property
    def capacity(self) -> int:
        """The length of the arrays by row."""
        return len(self.offered)

    def row(self, item_id: str) -> int:
        """-1 for an unknown item."""
        row = self._rows.get(item_id)
        if row is None:
            row = self._merged.index.find_one(item_id)
            if row < 0 or not self.known[row]:
                return -1
            self._rows.put(item_id, row, sys.getsizeof(item_id))
        return row

    def rows(self, item_ids: Sequence[str]) -> NDArray[np.intp]:
        """-1 for an unknown item."""
        rows = self._merged.index.find(item_ids)
        return np.where(self.known[rows], rows, -1)

    def id(self, row: int) -> str:
        return self._merged.value(ID, row)

    def value(self, field: str, row: int) -> Any:
        value = self._merged.value(field, row)
        return DEFAULTS[field] if value is None else value

    def values(self, field: str, rows: np.ndarray) -> list[Any]:
        """Of a field, or of `ID`."""
        values = self._merged.values(field, rows)
        return values if field == ID else with_default(field, values)

    def is_edited(self, field: str, rows: np.ndarray) -> NDArray[np.bool_]:
        """Whether the field was written since the first layer."""
        first = rows_or_zeros(self._first_times[field], rows) if field in self._first_times else 0
        return self._merged.times(field, rows) > first

    def records(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """All that the shop has said of these items."""
        names = ID, *FIELDS
        columns = (self.values(name, rows) for name in names)
        return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]

    def entry(self, row: int) -> dict[str, Any]:
        """An item as a reply shows it, with its scores left at 0. It is shared, so copy it before a change."""
        entry = self._entries.get(row)
        if entry is None:
            entry = blank_entry(self.id(row))
            size = sys.getsizeof(entry[ID])
            for field in _IN_REPLIES:
                if (value := self._merged.value(field, row)) is not None:
                    entry[field] = value
                    size += sys.getsizeof(value)
            self._entries.put(row, entry, size + sys.getsizeof(entry))
        return entry

    def eligible(self, conditions: Filter) -> Eligible:
        if (found := self._eligible.get(conditions)) is None:
            size = conditions.size_in_bytes() + eligible_bytes(self.capacity)
            found = self._eligible.put(conditions, Eligible(self._passing(conditions)), size)
        return found

    def _passing(self, conditions: Filter) -> NDArray[np.bool_]:
        mask = self.offered.copy()
        if conditions.categories:
            mask &= self.categories.within_any(conditions.categories)
        if conditions.excluded_categories:
            mask &= ~self.categories.within_any(conditions.excluded_categories)
        if conditions.avoided_categories:
            mask &= ~self.categories.having_any(conditions.avoided_categories)
        if conditions.brands:
            mask &= self.brands.having_any(conditions.brands)
        if conditions.excluded_brands:
            mask &= ~self.brands.having_any(conditions.excluded_brands)
        # An unknown price is NaN, which fails both.
        if conditions.min_price is not None:
            mask &= self.prices >= conditions.min_price
        if conditions.max_price is not None:
            mask &= self.prices <= conditions.max_price
        if conditions.tags or conditions.excluded_tags:
            mask &= self.tags.having(conditions.tags, conditions.excluded_tags)
        return mask

    def stamped(self, changes: Mapping[str, Mapping[str, Any]], now: float) -> Edits:
        """The changes as edits that are newer than every known write of their fields, whatever the clocks say."""
        rows = self._merged.index.find(list(changes))
        edits = Edits.of(
            {item: {name: (value, now) for name, value in each.items()} for item, each in changes.items()}
        )
        for field, times in edits.times.items():
            known = self._merged.times(field, rows)
            # The fraction of this clock keeps two writers that are both behind from choosing one time.
            np.copyto(times, known + CLOCK_STEP * (1 + now % 1), where=(times > 0) & (times <= known))
        return edits

    def apply(self, edits: Edits, part: slice = slice(None)) -> NDArray[np.intp]:
        """Merge edits in any order, and any number of times. Returns the rows that changed."""
        changed = self._merged.merge(edits, part, compare=True)
        if len(changed):
            self._index(changed)
            for row in changed.tolist():
                self._entries.pop(row, None)
        return changed

    def _index(self, changed: np.ndarray) -> None:
        self._eligible.clear()
        if self.capacity != (capacity := self._merged.capacity):
            self.known, self.listed, self.offered, self.prices = (
                resized(each, [capacity]) for each in (self.known, self.listed, self.offered, self.prices)
            )
            for index in (self.categories, self.brands, self.groups, self.tags):
                index.reserve(capacity)
        for rows in (changed[part] for part in _parts(len(changed))):
            self.known[rows] = self._merged.times(LISTED, rows) > 0
            self.listed[rows] = self.known[rows] & self.values(LISTED, rows)
            self.offered[rows] = self.listed[rows] & self.values("available", rows)
            self.prices[rows] = np.array(self.values("price", rows), np.float64)
            self.categories.set(rows, self.values("category", rows))
            self.brands.set(rows, self.values("brand", rows))
            self.groups.set(rows, self.values("group", rows))
            self.tags.set(rows, list(map(tuple, self.values("tags", rows))))

    def table(self, rows: np.ndarray) -> ItemTable:
        """These rows for training, with the time of each value, so that older edits do not overrule it."""
        return self._merged.packed(rows, self._file_time).table()
