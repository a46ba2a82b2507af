"""Sparse aggregation: values summed by query and item, to name candidates by and to look up for any others."""

from collections.abc import Sequence

import numpy as np

from ...common.arrays import indices_in_lists, order_in_groups
from .batch import Batch
from .components import Candidates


class PairSums:
    def __init__(self, queries: np.ndarray, rows: np.ndarray, fields: Sequence[np.ndarray]) -> None:
        """The arrays broadcast to one shape, in which an entry whose first field is 0 is none."""
        is_entry = fields[0] != 0
        keys = np.broadcast_to(queries.astype(np.int64) << 32, is_entry.shape)[is_entry] + rows[is_entry]
        self._keys, numbers = np.unique(keys, return_inverse=True)
        # A last column of zeros stands for every other pair.
        sums = [np.bincount(numbers, each[is_entry], len(self._keys) + 1) for each in fields]
        self._sums = np.array(sums, np.float32)

    def sizes(self, queries: int) -> np.ndarray:
        """How many items each query has."""
        return np.bincount(self._keys >> 32, minlength=queries)

    def at(self, rows: np.ndarray) -> np.ndarray:
        """`[fields, queries, candidates]`"""
        keys = (np.arange(len(rows))[:, None] << 32) + rows
        indices = self._keys.searchsorted(keys)
        if len(self._keys):
            indices[self._keys.take(indices, mode="clip") != keys] = len(self._keys)
        return self._sums.take(indices, axis=1)

    def best(self, batch: Batch, count: int, *, filtered: bool = True) -> Candidates:
        """Each query's eligible items with the highest first field, which must not be negative, as their values."""
        queries, rows, values = self._keys >> 32, self._keys & 0xFFFFFFFF, self._sums[0, :-1]
        passes = batch.passes_filters(queries, rows) if filtered else slice(None)
        queries, rows, values = queries[passes], rows[passes], values[passes]
        order = order_in_groups(queries, values)
        sizes = np.bincount(queries, minlength=len(batch))
        ranks = indices_in_lists(sizes)
        order, slots = order[ranks < count], (queries[ranks < count], ranks[ranks < count])
        shape = len(batch), min(count, sizes.max())
        found = Candidates(np.full(shape, -1), (sizes > count).tolist(), None, np.zeros(shape, np.float32))
        assert found.values is not None
        found.rows[slots], found.values[slots] = rows[order], values[order]
        return found
