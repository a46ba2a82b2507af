"""Batches of prefixes, cut from the flat event arrays as they are needed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...common.arrays import Indexes, key_matrix
from ...data.log import Sessions


class Batch(NamedTuple):
    keys: Indexes  # [sessions, positions] item rows, padded with -1
    rows: Indexes  # [samples] each prefix's row of `keys`
    ends: Indexes  # [samples] the position of its last click
    targets: Indexes  # [samples] the item clicked next


class Batches:
    """Samples in *runs*: successive prefixes of a session that can share one row (see model/network/prefixes.py)."""

    def __init__(self, sessions: Sessions, max_clicks: int, *, shared: bool, padded: bool = False) -> None:
        self._items = items = sessions.items
        self._max_clicks = max_clicks
        self._width = max_clicks if padded else 0
        events = np.arange(len(items), dtype=np.int32)
        positions = events - np.repeat(sessions.offsets[:-1].astype(np.int32), sessions.lengths)
        is_last = np.zeros(len(items), bool)
        is_last[sessions.offsets[1:] - 1] = True
        # A run breaks where the window slides, and at a repeated item.
        breaks = (positions == 0) | (positions >= max_clicks) | is_last | (not shared)
        for distance in range(1, max_clicks if shared else 0):
            breaks[distance:] |= (items[distance:] == items[:-distance]) & (positions[distance:] >= distance)
        starts = events[breaks]
        has_target = ~is_last[starts]
        self._sizes = np.diff(starts, append=np.int32(len(items)))[has_target]
        self._first_ends = starts[has_target]
        self._first_positions = positions[self._first_ends]
        self.sample_count = sessions.sample_count

    def epoch(self, batch_size: int, recency: float, random: np.random.Generator) -> Iterator[Batch]:
        """Every sample once. With `recency` above 0, newer ones tend to come last, and so count for more."""
        runs = len(self._sizes)
        order = np.linspace(0, recency, runs, dtype=np.float32)
        order += random.random(runs, np.float32)
        order = order.argsort()
        totals = self._sizes[order].cumsum(dtype=np.int32)
        # The one short batch comes first, where it matters least.
        for first in range(-(-self.sample_count % batch_size), self.sample_count, batch_size):
            samples = np.arange(max(first, 0), first + batch_size, dtype=np.int32)
            indices = totals.searchsorted(samples, side="right")
            run = order[indices]
            steps = samples - (totals[indices] - self._sizes[run])
            events = self._first_ends[run] + steps
            ends = np.minimum(self._first_positions[run] + steps, self._max_clicks - 1).astype(np.int64)
            longest = np.flatnonzero(np.diff(indices, append=-1))
            keys = key_matrix(self._items, (events - ends)[longest], events[longest], self._width)
            yield Batch(keys, indices - indices[0], ends, self._items[events + 1].astype(np.int64))
