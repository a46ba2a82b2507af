"""The projected databases of all the patterns of one length.

A pattern's projected database holds only the entries by which it grew into a frequent pattern, since nothing
else can extend those further. It is therefore just the occurrences of its family, in the database's order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Indexes, offsets_of, pieces, run_sizes, run_starts
from .sequences import Patterns, Sequences

ENTRIES_AT_ONCE = 2**16  # small enough to stay in the processor's cache
ENTRY_BITS = 32


class Scan(NamedTuple):
    """Occurrences of some patterns, each with the range of projected entries that could extend it."""

    patterns: Indexes  # ascending
    ends: np.ndarray
    shares: NDArray[np.float32]
    starts: np.ndarray
    sizes: np.ndarray


class Projection:
    def __init__(self, database: Sequences, level: Patterns, length: int) -> None:
        self._database, self._level = database, level
        # In each family, the occurrences whose last item opened an element come before those where it joined one.
        self._halves = 2 * level.family + (level.steps[:, length - 1] & 1)
        keys = (self._halves << ENTRY_BITS).repeat(level.sizes) | level.ends
        order = keys.argsort()
        self._keys = keys.take(order)
        self.entries = self._keys & (2**ENTRY_BITS - 1)
        self.items = database.items.take(self.entries)
        self._indices = np.empty(len(order), np.int32)
        self._indices[order] = np.arange(len(order), dtype=np.int32)
        self._sequence_stops = self._stops(database.sequence_ends)
        self._element_stops = self._stops(database.element_ends) if database.element_size > 1 else None

    def _stops(self, ends: np.ndarray) -> NDArray[np.int32]:
        """For each projected entry, the first index beyond its element or sequence in this half of its family."""
        is_start = run_starts(self._keys - self.entries + ends.take(self.entries))
        stops = np.r_[is_start.nonzero()[0], len(is_start)].astype(np.int32)
        return stops.take(is_start.cumsum())

    def scans(self, some: slice) -> Iterator[tuple[Scan, bool]]:
        """The scans for these patterns, each with whether its items would join the last element."""
        level = self._level
        inside = slice(level.offsets[some.start], level.offsets[some.stop])
        patterns = np.arange(some.start, some.stop).repeat(level.sizes[some])
        indices, ends, is_first = self._indices[inside], level.ends[inside], level.is_first[inside]
        starts, stops = indices + 1, self._sequence_stops.take(indices)
        if self._element_stops is not None:
            # An item can join the element of any occurrence.
            nexts, starts = starts, self._element_stops.take(indices)
            for scan in _in_pieces(Scan(patterns, ends, level.shares[inside], nexts, starts - nexts)):
                yield scan, True
            # What can follow is in the half of the family that opened an element.
            joined = np.flatnonzero(is_first & (self._halves[patterns] & 1 == 1))
            half = (self._halves[patterns[joined]] - 1) << ENTRY_BITS
            starts[joined] = self._keys.searchsorted(half | self._database.element_ends[ends[joined]])
            stops[joined] = self._keys.searchsorted(half | self._database.sequence_ends[ends[joined]])
        # An item can open an element anywhere after the first occurrence.
        for scan in _in_pieces(
            Scan(patterns, ends, level.shares[inside], starts, (stops - starts) * is_first)
        ):
            yield scan, False


def _in_pieces(scan: Scan) -> Iterator[Scan]:
    """Split a scan into cache-sized pieces, keeping each pattern's occurrences together."""
    useful = (scan.sizes > 0).nonzero()[0]
    scan = Scan._make(column.take(useful) for column in scan)
    bounds = offsets_of(run_sizes(run_starts(scan.patterns)))
    for piece in pieces(np.add.reduceat(scan.sizes, bounds[:-1], dtype=np.int64), ENTRIES_AT_ONCE):
        yield Scan._make(column[bounds[piece.start] : bounds[piece.stop]] for column in scan)
