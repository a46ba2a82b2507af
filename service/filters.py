"""A request's conditions on items, and the set of items that meets them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MASKED = np.iinfo(np.int32).min


class Filter(NamedTuple):
    categories: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    excluded_tags: frozenset[str] = frozenset()
    min_price: float | None = None
    max_price: float | None = None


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
