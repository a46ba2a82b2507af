"""W-PrefixSpan, which grows all the patterns of one length together so that NumPy does every scan."""

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Indexes, offsets_of, pieces, ranges, run_starts
from ...model.contexts.steps import NO_STEP, items_of
from .limits import Limits
from .projection import Projection, Scan
from .sequences import Patterns, Sequences

OCCURRENCES_AT_ONCE = 2**15


class _TopPatterns:
    """The most frequent patterns so far. Once they overflow the limits, the minimum support rises."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.parts: list[Patterns] = []
        self.min_support = limits.support * (1 - 1e-9)  # time weights are rounded
        self.overflowed = False
        self._patterns = self._occurrences = 0

    def add(self, part: Patterns) -> None:
        self.parts.append(part)
        self._patterns += len(part)
        self._occurrences += len(part.ends)
        self.trim(slack=1.5)

    def trim(self, slack: float = 1.0) -> None:
        most_patterns, most_occurrences = self._limits.frequent_patterns, self._limits.occurrences
        if self._patterns <= slack * most_patterns and self._occurrences <= slack * most_occurrences:
            return
        support = np.concatenate([part.support for part in self.parts])
        # In a tie the shorter pattern stays, so none outlives the one that it grew from.
        order = np.argsort(-support, kind="stable")
        held = offsets_of(np.concatenate([part.sizes for part in self.parts])[order])
        self._patterns = min(most_patterns, int(held.searchsorted(most_occurrences, side="right")) - 1)
        self._occurrences = int(held[self._patterns])
        self.min_support, self.overflowed = np.nextafter(support[order[self._patterns]], np.inf), True
        stays = np.zeros(len(order), bool)
        stays[order[: self._patterns]] = True
        for index, mask in enumerate(
            np.split(stays, np.cumsum([len(part) for part in self.parts[:-1]], dtype=int))
        ):
            self.parts[index] = self.parts[index].take(np.flatnonzero(mask))


class _Miner:
    def __init__(self, database: Sequences, limits: Limits) -> None:
        self._database, self._limits = database, limits
        self._item_bits = int(database.items.max()).bit_length()
        self._heaviest = database.time_weights.max()
        self.top = _TopPatterns(limits)

    def seed(self) -> None:
        """Count the patterns of one item."""
        database = self._database
        ends = np.sort(database.items.astype(np.int64) << 32 | np.arange(len(database.items))).astype(
            np.int32
        )
        sizes = np.bincount(database.items)
        items = sizes.nonzero()[0]
        sizes = sizes[items]
        steps = np.full((len(items), self._limits.pattern_items), NO_STEP, np.int32)
        steps[:, 0] = 2 * items
        sequences, shares = database.sequences.take(ends), database.shares.take(ends)
        self._count(steps, 1, np.zeros_like(items), sizes, ends, sequences, shares, gaps=1)

    def grow(self, level: Patterns, length: int) -> float | None:
        """Extend patterns, in order of falling support. Returns the support at which the scan limit stopped it."""
        projection, scanned = Projection(self._database, level, length), 0
        for some in pieces(level.sizes, OCCURRENCES_AT_ONCE):
            if level.support[some.start] < self.top.min_support:
                break
            if scanned > self._limits.scanned:
                return level.support.item(some.start)
            for scan, joins in projection.scans(some):
                scanned += int(scan.sizes.sum())
                self._extend(level.steps, length, scan, projection, joins)
        return None

    def _extend(
        self, steps: NDArray[np.int32], length: int, scan: Scan, projection: Projection, joins: bool
    ) -> None:
        database, offsets = self._database, offsets_of(scan.sizes)
        sources, order = np.arange(len(scan.sizes)).repeat(scan.sizes), np.arange(offsets[-1])
        indices = (scan.starts - offsets[:-1]).take(sources)
        indices += order
        # Sorting brings each candidate's occurrences together. A key is the pattern, the item and the scan's order.
        bits = len(order).bit_length()
        keys = ((scan.patterns - scan.patterns[0]) << self._item_bits).take(sources)
        keys |= projection.items.take(indices)
        keys <<= bits
        keys |= order
        keys.sort()
        candidates = keys >> bits
        firsts = run_starts(candidates).nonzero()[0]
        sizes = np.diff(firsts, append=len(keys))
        viable = (sizes >= self.top.min_support / self._heaviest).nonzero()[0]
        firsts, sizes = firsts.take(viable), sizes.take(viable)

        candidates = candidates.take(firsts)
        parents, added = (
            scan.patterns[0] + (candidates >> self._item_bits),
            candidates & (2**self._item_bits - 1),
        )
        grown = steps.take(parents, axis=0)
        is_new = (items_of(grown[:, :length]) != added[:, None]).all(axis=1)
        grown[:, length] = 2 * added + joins
        found = keys.take(ranges(firsts, sizes)) & (2**bits - 1)
        sources, ends = sources.take(found), projection.entries.take(indices.take(found))
        shares = scan.shares.take(sources) + database.shares.take(ends) * is_new.repeat(sizes)
        gaps = 1 if joins else database.elements.take(ends) - database.elements.take(scan.ends).take(sources)
        self._count(grown, length + 1, parents, sizes, ends, database.sequences.take(ends), shares, gaps)

    def _count(
        self,
        steps: NDArray[np.int32],
        length: int,
        families: Indexes,
        sizes: Indexes,
        ends: np.ndarray,
        sequences: np.ndarray,
        shares: NDArray[np.float32],
        gaps: np.ndarray | int,
    ) -> None:
        """Count support, and keep the frequent candidates. The last four have a value for each occurrence."""
        starts = offsets_of(sizes)[:-1]
        is_first = run_starts(sequences)
        is_first[starts] = True
        weights = self._database.time_weights.take(sequences) * is_first
        candidates = Patterns(
            steps=steps,
            support=np.add.reduceat(weights, starts),
            mass=np.add.reduceat(weights * shares, starts) / length,
            promptness=np.add.reduceat(weights / (gaps * gaps), starts),
            sequences=np.add.reduceat(is_first, starts, dtype=np.int64),
            family=families,
            sizes=sizes,
            ends=ends.astype(np.int32),
            is_first=is_first,
            shares=shares,
        )
        frequent = (candidates.support >= self.top.min_support).nonzero()[0]
        self.top.add(candidates if len(frequent) == len(candidates) else candidates.take(frequent))


def frequent_patterns(database: Sequences, limits: Limits, caps: list[str]) -> Patterns:
    """Every pattern with the minimum support, shortest first, unless a limit cuts them."""
    miner = _Miner(database, limits)
    top = miner.top
    miner.seed()
    first_part, unfinished = 0, {}
    for length in range(1, limits.pattern_items):
        top.trim()
        parts, first_part = top.parts[first_part:], len(top.parts)
        if not any(map(len, parts)):
            break
        level = Patterns.joined(parts)
        level = level.take(np.argsort(-level.support, kind="stable"))
        unfinished[length] = miner.grow(level, length)
    top.trim()
    patterns = Patterns.joined(top.parts)

    if top.overflowed:
        caps.append(f"To save memory, only the {len(patterns):,} most frequent patterns were considered.")
    if cut := [
        length for length, least in unfinished.items() if least is not None and least >= top.min_support
    ]:
        caps.append(
            f"To save time, some of the rarer patterns of {min(cut) + 1} items or more were not looked for."
        )
    if longest := np.count_nonzero(patterns.steps[:, -1] >= 0):
        caps.append(
            f"A pattern has at most {limits.pattern_items} items, and {longest:,} reached that length."
        )
    return patterns
