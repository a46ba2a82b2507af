"""Selecting the heaviest frequent patterns as contexts, and scoring how each continues its prefixes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Indexes, offsets_of
from ...model.contexts.steps import NO_STEP, items_of, lengths_of
from ...model.contexts.stored import Continuations
from .sequences import Patterns

# Added to a prefix's support, which shrinks the confidence of a rare one's continuations.
PRIOR_COUNT = 20.0
SHARE_POWER = 0.5


class Links(NamedTuple):
    """A pattern is one of its prefixes with one item more."""

    prefixes: Indexes
    patterns: Indexes
    items: np.ndarray


def _as_keys(steps: NDArray[np.int32]) -> np.ndarray:
    return np.ascontiguousarray(steps).view(f"V{steps.shape[1] * steps.itemsize}").ravel()


class _PrefixIndex:
    def __init__(self, steps: NDArray[np.int32]) -> None:
        self._steps, self._order = steps, np.argsort(_as_keys(steps), kind="stable")
        self._keys = _as_keys(steps)[self._order]

    def links_to(self, numbers: Indexes, length: int) -> Links:
        """Link these patterns to their prefixes. An element is unordered, so a prefix may lack any of its items."""
        found = []
        for position in reversed(range(length)):
            steps = self._steps[numbers]
            shorter = np.c_[np.delete(steps, position, axis=1), np.full(len(steps), NO_STEP, np.int32)]
            joins = steps[:, position] & 1 == 1
            shorter[~joins, position] &= ~1  # the next item opens the element instead
            keys = _as_keys(shorter)
            indices = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
            exists = self._keys[indices] == keys
            found.append((self._order[indices[exists]], numbers[exists], items_of(steps[exists, position])))
            numbers = numbers[joins]
        return Links._make(map(np.concatenate, zip(*found, strict=True)))


def keep_heaviest(frequent: Patterns, count: int, caps: list[str]) -> tuple[Patterns, Links]:
    """The single items, and the heaviest longer patterns with their prefixes, in order of falling weight."""
    order, lengths = np.argsort(-frequent.mass, kind="stable"), lengths_of(frequent.steps)
    candidates = order[lengths[order] > 1]
    is_kept = lengths == 1
    is_kept[candidates[:count]] = True
    index, found = _PrefixIndex(frequent.steps), []
    for length in range(frequent.steps.shape[1], 1, -1):
        found.append(index.links_to(np.flatnonzero(is_kept & (lengths == length)), length))
        is_kept[found[-1].prefixes] = True
    if not is_kept[candidates].all():
        caps.append(
            f"Of {len(candidates):,} frequent patterns, the strongest {count:,} were kept, with the shorter "
            "ones that they start with."
        )
    kept = order[is_kept[order]]
    numbers = np.zeros(len(frequent), np.int64)
    numbers[kept] = np.arange(len(kept))
    prefixes, patterns, items = map(np.concatenate, zip(*found, strict=True))
    return frequent.take(kept), Links(numbers[prefixes], numbers[patterns], items)


def continuations(kept: Patterns, links: Links) -> Continuations:
    """Score each link: its gap-discounted confidence, times a power of the pattern's share of its sequences."""
    confidence = kept.promptness[links.patterns] / (kept.support[links.prefixes] + PRIOR_COUNT)
    shares, singles = kept.mass / kept.support, lengths_of(kept.steps) == 1
    usual = np.average(shares[singles], weights=kept.support[singles]) if len(kept) else 1.0
    strengths = confidence * (shares[links.patterns] / usual) ** SHARE_POWER
    order = np.lexsort((-strengths, links.prefixes))
    return Continuations(
        offsets_of(np.bincount(links.prefixes, minlength=len(kept))),
        links.patterns[order].astype(np.int32),
        links.items[order].astype(np.int32),
        strengths[order].astype(np.float32),
    )
