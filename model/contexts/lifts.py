"""Segment lift: how much likelier a pattern or an item is in a segment, such as `Country:France`, than overall."""

from collections.abc import Iterable

import numpy as np

from ...common.cache import BoundedCache
from .matching import Evidence
from .steps import items_of, lengths_of
from .stored import Contexts

# Shrinkage: a pattern's lift is pulled towards that of its item, and an item's towards 1. The prior and the
# segment's own count weigh the same where this many occurrences are expected.
PRIOR_COUNT = 10.0
MAX_FAVOURITES = 1_000
CACHE_BYTES = 4 * 2**20
ARRAY_BYTES = 200  # besides its values


class Lifts:
    def __init__(self, contexts: Contexts) -> None:
        self._segments, self.names = contexts.segments, contexts.segment_names
        self._numbers = {name.casefold(): number for number, name in enumerate(self.names)}
        steps = contexts.patterns.steps
        singles = np.flatnonzero(lengths_of(steps) == 1)
        self._singles = np.full(len(contexts.items.trends), -1)
        self._singles[items_of(steps[singles, 0])] = singles
        self._favourites = BoundedCache[tuple[int, ...], tuple[np.ndarray, np.ndarray]](CACHE_BYTES)

    def known(self, names: Iterable[str]) -> list[int]:
        """The segments of these names, in any letter case. One that was too small to keep is left out."""
        return sorted({self._numbers[name] for name in map(str.casefold, names) if name in self._numbers})

    def of_items(self, segment: int, items: np.ndarray) -> np.ndarray:
        patterns, lifts = self._singles[items], np.ones(len(items))
        mined = patterns >= 0
        lifts[mined] = self._of_patterns(segment, patterns[mined], 1.0)
        return lifts

    def favourites(self, segments: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The items with the highest count times lift in all these segments, best first, and those scores."""
        if segments not in self._favourites:
            items = np.flatnonzero(self._singles >= 0)
            lifts = [self.of_items(segment, items) for segment in segments]
            amounts = self._segments.totals[self._singles[items]] * np.prod(lifts, axis=0)
            best = np.argsort(-amounts, kind="stable")[:MAX_FAVOURITES]
            found = items[best], amounts[best]
            self._favourites.put(segments, found, sum(ARRAY_BYTES + each.nbytes for each in found))
        return self._favourites[segments]

    def applied(self, segment: int, evidence: Evidence) -> Evidence:
        """The evidence, multiplied by its lifts in this segment."""
        lifts, count = self.of_items(segment, evidence.items), len(evidence.patterns)
        lifts[:count] = self._of_patterns(segment, evidence.patterns, lifts[:count])
        return evidence._replace(amounts=evidence.amounts * lifts)

    def _of_patterns(self, segment: int, patterns: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        table = self._segments
        inside = slice(*table.offsets[segment : segment + 2])
        listed, counts = table.patterns[inside], np.zeros(len(patterns))
        if len(listed):
            indices = listed.searchsorted(patterns.astype(listed.dtype)).clip(max=len(listed) - 1)
            counts = table.counts[inside][indices] * (listed[indices] == patterns)
        return (counts + PRIOR_COUNT * prior) / (table.totals[patterns] * table.shares[segment] + PRIOR_COUNT)
