"""A request's conditions on items, and the set of items that meets them."""

import sys
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MASKED = np.iinfo(np.int32).min
# What an `Eligible` takes at most: a mask, rows and caps, and the objects around them.
BYTES_A_ROW, OVERHEAD_BYTES = 1 + 8 + 4, 1024


class Filter(NamedTuple):
    categories: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    excluded_tags: frozenset[str] = frozenset()
    min_price: float | None = None
    max_price: float | None = None

    def size_in_bytes(self) -> int:
        lists = self.categories, self.tags, self.excluded_tags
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
