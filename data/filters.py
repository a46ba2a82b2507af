"""A request's conditions on items, the inverted indexes that answer them, and the set of items that passes."""

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import resized
from .items import category_path

# Up to this many comparisons of the whole column are faster than one look-up for each row.
FEW_NAMES = 8
MASKED = np.iinfo(np.int32).min
# What an `Eligible` takes at most: a mask, rows and caps, and the objects around them.
BYTES_A_ROW, OVERHEAD_BYTES = 1 + 8 + 4, 1024


class Filter(NamedTuple):
    categories: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    excluded_tags: frozenset[str] = frozenset()
    min_price: float | None = None
    max_price: float | None = None
    excluded_categories: frozenset[str] = frozenset()
    brands: frozenset[str] = frozenset()
    excluded_brands: frozenset[str] = frozenset()
    avoided_categories: frozenset[str] = frozenset()  # these very ones, and not those below them

    def size_in_bytes(self) -> int:
        lists = (names for names in self if isinstance(names, frozenset))
        return sum(sys.getsizeof(names) + sum(map(sys.getsizeof, names)) for names in lists)


def eligible_bytes(rows: int) -> int:
    return BYTES_A_ROW * rows + OVERHEAD_BYTES


class Eligible:
    """A mask over the catalogue's rows, with what is derived from it, since many requests share one."""

    def __init__(self, mask: NDArray[np.bool_]) -> None:
        self.mask = mask

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.mask)

    @cached_property
    def caps(self) -> NDArray[np.int32]:
        """The highest integer for an eligible row, and one from MASKED up for the rest: `minimum` masks fastest.

        Those differ from row to row, since `argpartition` takes ten times as long on many equal values.
        """
        caps = self.mask.astype(np.int32)
        np.subtract(MASKED, caps, out=caps)  # wraps round, for 1
        return np.maximum(caps, np.arange(MASKED, MASKED + len(caps), dtype=np.int32), out=caps)


class _DictionaryColumn:
    """Dictionary encoding: each distinct value gets a code as it arrives, and 0 stands for none."""

    def __init__(self) -> None:
        self._codes: dict[Hashable, int] = {None: 0}
        self.column = np.zeros(0, np.int32)
        self.codes = self.column.data  # the same, for fast access to single rows

    def reserve(self, capacity: int) -> None:
        self.column = resized(self.column, [capacity])
        self.codes = self.column.data

    def set(self, rows: np.ndarray, values: Sequence[Hashable]) -> None:
        for value in dict.fromkeys(values):
            if value not in self._codes:
                self._add(value)
        self.column[rows] = list(map(self._codes.__getitem__, values))

    def counts(self, rows: np.ndarray) -> Counter[Any]:
        """How many of these rows have each value."""
        counts = np.bincount(self.column[rows], minlength=len(self._codes)).tolist()
        return Counter(
            {value: count for value, count in zip(self._codes, counts, strict=True) if value and count}
        )

    def _add(self, value: Any) -> None:
        self._codes[value] = len(self._codes)


class NameIndex(_DictionaryColumn):
    def having_any(self, names: Iterable[str | None], rows: np.ndarray | None = None) -> NDArray[np.bool_]:
        """A mask over these rows; by default, over all."""
        return self.having_codes([self._codes[name] for name in names if name in self._codes], rows)

    def having_codes(self, wanted: Collection[int], rows: np.ndarray | None = None) -> NDArray[np.bool_]:
        column = self.column if rows is None else self.column.take(rows)
        if len(wanted) > FEW_NAMES:
            passes = np.zeros(len(self._codes), bool)
            passes[list(wanted)] = True
            return passes.take(column)
        mask = np.zeros(column.shape, bool)
        for code in wanted:
            mask |= column == code
        return mask


class PathIndex(NameIndex):
    """Its names are paths, and each is also listed under every level above it."""

    def __init__(self) -> None:
        super().__init__()
        self._below: defaultdict[tuple[str, ...], array[int]] = defaultdict(lambda: array("q"))

    def _add(self, value: str) -> None:
        path = category_path(value) or (value,)
        for depth in range(1, len(path) + 1):
            self._below[path[:depth]].append(len(self._codes))
        super()._add(value)

    def within_any(self, names: Iterable[str], rows: np.ndarray | None = None) -> NDArray[np.bool_]:
        """A mask of the rows at or below one of these paths. `having_any` takes the exact names alone."""
        paths = {category_path(name) or (name,) for name in names}
        return self.having_codes({code for path in paths for code in self._below.get(path, ())}, rows)


class TagIndex(_DictionaryColumn):
    """Its values are whole tuples of tags, which many items share."""

    def __init__(self) -> None:
        super().__init__()
        self._holding: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))

    def _add(self, value: tuple[str, ...]) -> None:
        for tag in set(value):
            self._holding[tag].append(len(self._codes))
        super()._add(value)

    def tag_counts(self, rows: np.ndarray) -> Counter[str]:
        counts = Counter[str]()
        for tags, count in self.counts(rows).items():
            counts.update(dict.fromkeys(tags, count))
        return counts

    def having_any(self, tags: Iterable[str], rows: np.ndarray) -> NDArray[np.bool_]:
        passes = np.zeros(len(self._codes), bool)
        for tag in self._holding.keys() & tags:
            passes[np.asarray(self._holding[tag])] = True
        return passes.take(self.column.take(rows))

    def having(self, all_of: frozenset[str], none_of: frozenset[str]) -> np.ndarray:
        found = np.zeros(len(self._codes), np.int16)
        for tag in all_of & self._holding.keys():
            found[np.asarray(self._holding[tag])] += 1
        for tag in none_of & self._holding.keys():
            found[np.asarray(self._holding[tag])] = -1
        return (found == len(all_of)).take(self.column)
