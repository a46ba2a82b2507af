"""Which frequent patterns are kept as contexts, and how each one continues its beginnings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Indexes, offsets_of
from ...model.contexts.steps import NO_STEP, items_of, lengths_of
from ...model.contexts.stored import Continuations
from .patterns import Patterns

# A beginning counts as having this much more support, so that a rare one promises little.
PRIOR_COUNT = 20.0
SHARE_POWER = 0.5


class Links(NamedTuple):
    """A pattern is one of its beginnings with one item more."""

    beginnings: Indexes
    patterns: Indexes
    items: np.ndarray


def _as_keys(steps: NDArray[np.int32]) -> np.ndarray:
    return np.ascontiguousarray(steps).view(f"V{steps.shape[1] * steps.itemsize}").ravel()


class _Finder:
    def __init__(self, steps: NDArray[np.int32]) -> None:
        self._steps, self._order = steps, np.argsort(_as_keys(steps), kind="stable")
        self._keys = _as_keys(steps)[self._order]

    def links_to(self, numbers: Indexes, length: int) -> Links:
        """An element's items come in any order, so any item of the last one may be the one that is missing."""
        found = []
        for place in reversed(range(length)):
            steps = self._steps[numbers]
            shorter = np.c_[np.delete(steps, place, axis=1), np.full(len(steps), NO_STEP, np.int32)]
            joins = steps[:, place] & 1 == 1
            shorter[~joins, place] &= ~1  # the next item opens the element in its stead
            keys = _as_keys(shorter)
            places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
            exists = self._keys[places] == keys
            found.append((self._order[places[exists]], numbers[exists], items_of(steps[exists, place])))
            numbers = numbers[joins]
        return Links._make(map(np.concatenate, zip(*found, strict=True)))


def keep_heaviest(frequent: Patterns, count: int, caps: list[str]) -> tuple[Patterns, Links]:
    """The single items, and the heaviest longer patterns with their beginnings, in order of falling weight."""
    order, lengths = np.argsort(-frequent.mass, kind="stable"), lengths_of(frequent.steps)
    candidates = order[lengths[order] > 1]
    is_kept = lengths == 1
    is_kept[candidates[:count]] = True
    finder, found = _Finder(frequent.steps), []
    for length in range(frequent.steps.shape[1], 1, -1):
        found.append(finder.links_to(np.flatnonzero(is_kept & (lengths == length)), length))
        is_kept[found[-1].beginnings] = True
    if not is_kept[candidates].all():
        caps.append(
            f"Of {len(candidates):,} frequent patterns, the heaviest {count:,} and their beginnings were kept."
        )
    kept = order[is_kept[order]]
    numbers = np.zeros(len(frequent), np.int64)
    numbers[kept] = np.arange(len(kept))
    beginnings, patterns, items = map(np.concatenate, zip(*found, strict=True))
    return frequent.take(kept), Links(numbers[beginnings], numbers[patterns], items)


def continuations(kept: Patterns, links: Links) -> Continuations:
    """An item is strong if it follows the beginning often and soon, in sequences that are much about the pattern."""
    confidence = kept.promptness[links.patterns] / (kept.support[links.beginnings] + PRIOR_COUNT)
    shares, singles = kept.mass / kept.support, lengths_of(kept.steps) == 1
    usual = np.average(shares[singles], weights=kept.support[singles]) if len(kept) else 1.0
    strengths = confidence * (shares[links.patterns] / usual) ** SHARE_POWER
    order = np.lexsort((-strengths, links.beginnings))
    return Continuations(
        offsets_of(np.bincount(links.beginnings, minlength=len(kept))),
        links.patterns[order].astype(np.int32),
        links.items[order].astype(np.int32),
        strengths[order].astype(np.float32),
    )
