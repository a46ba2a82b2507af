"""Prefix matching: the patterns that a session's clicks contain, and the items that continue them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...common.arrays import Indexes, offsets_of, ranges, run_starts
from .steps import items_of, lengths_of
from .stored import Contexts

# Measured in elements, so in a shop of large orders many clicks make one.
RECENT_ELEMENTS, DECAY_PER_ELEMENT, MATCHES_PER_ELEMENT = 10, 0.4, 40
MAX_CLICKS = 200
# A prefix's weight falls by this factor with each further item, since its own prefixes have matched too.
LENGTH_DECAY = 0.4
MAX_CONTINUATIONS = 200
# The weight of a community relative to the patterns, and of a parent relative to its child.
COMMUNITY_SHARE, PARENT_SHARE = 0.1, 0.25
COMMUNITIES_PER_ELEMENT = 3

# Patterns that a session contains, each with its weight.
Matches = dict[int, float]


class Evidence(NamedTuple):
    """Each way in which an item is supported. An item's score is the sum of its amounts."""

    items: np.ndarray
    amounts: np.ndarray
    # The pattern that the item would complete and the prefix that matched. These two are shorter than the
    # others, whose further entries come from communities.
    patterns: np.ndarray
    prefixes: np.ndarray

    def ranking(self) -> tuple[np.ndarray, np.ndarray]:
        """The items, best first, and their scores."""
        order = self.items.argsort()
        items = self.items[order]
        starts = run_starts(items).nonzero()[0]
        scores = np.add.reduceat(self.amounts[order], starts)
        best = (-scores).argsort()
        return items[starts[best]], scores[best]


class Matcher:
    def __init__(self, contexts: Contexts) -> None:
        self.contexts = contexts
        patterns, links, communities = contexts.patterns, contexts.continuations, contexts.communities
        size = contexts.element_size
        self.max_clicks = min(MAX_CLICKS, round(RECENT_ELEMENTS * size))
        self._decay = DECAY_PER_ELEMENT ** (1 / size)
        self._max_matches = round(MATCHES_PER_ELEMENT * size)
        self._max_communities = round(COMMUNITIES_PER_ELEMENT * size)
        lengths = lengths_of(patterns.steps)
        self._length_weights = LENGTH_DECAY ** (lengths - 1.0)

        # By item, the prefixes that a click on it extends, and into which patterns. The empty prefix is numbered last.
        singles = np.flatnonzero(lengths == 1)
        items = np.r_[links.items, items_of(patterns.steps[singles, 0])]
        prefixes = np.arange(len(lengths) + 1).repeat(np.r_[np.diff(links.offsets), len(singles)])
        order = np.argsort(items, kind="stable")
        self._transitions: list[int] = offsets_of(np.bincount(items)).tolist()
        self._before, self._after = prefixes[order], np.r_[links.patterns, singles][order]

        # Patterns, and after them communities, each with its list of items.
        self._starts = np.r_[links.offsets[:-1], links.offsets[-1] + communities.offsets[:-1]]
        self._sizes = np.r_[
            np.minimum(np.diff(links.offsets), MAX_CONTINUATIONS), np.diff(communities.offsets)
        ]
        self._items = np.r_[links.items, communities.items]
        # A community's shares add up to one item, while a prefix goes on to a whole element.
        amounts = np.r_[links.strengths, COMMUNITY_SHARE * size * communities.shares].astype(np.float64)
        self._amounts = amounts * contexts.items.trends[self._items]
        self._parents: list[int] = communities.parents.tolist()

    def match(self, rows: Sequence[int]) -> Matches:
        """The patterns that these clicks contain, where any clicks may make up an element, in any order."""
        rows, transitions = rows[-self.max_clicks :], self._transitions
        contained = np.zeros(len(self._length_weights) + 1, bool)
        contained[-1] = True
        matches: Matches = {}
        for position, row in enumerate(rows, 1 - len(rows)):
            if 0 <= row < len(transitions) - 1:
                start, end = transitions[row], transitions[row + 1]
                reached = self._after[start:end][contained[self._before[start:end]]]
                contained[reached] = True
                counts = self._length_weights[reached] * self._decay**-position
                matches.update(zip(reached.tolist(), counts.tolist(), strict=True))
        return matches

    def evidence(self, matches: Matches) -> Evidence:
        """The continuations of the matched patterns, and the items of their communities and of those above."""
        numbers = np.fromiter(matches, np.int64, len(matches))
        counts = np.fromiter(matches.values(), np.float64, len(matches))
        if len(matches) > self._max_matches:
            best = np.lexsort((numbers, -counts, self._sizes[numbers] == 0))[: self._max_matches]
            numbers, counts = numbers[best], counts[best]
        votes = self._communities(numbers, counts)
        sources = np.array(numbers.tolist() + [len(self._length_weights) + each for each in votes], np.int64)
        sizes = self._sizes[sources]
        indices = ranges(self._starts[sources], sizes)
        amounts = self._amounts[indices] * np.array([*counts.tolist(), *votes.values()]).repeat(sizes)
        prefixes = numbers.repeat(sizes[: len(numbers)])
        patterns = self.contexts.continuations.patterns[indices[: len(prefixes)]]
        return Evidence(self._items[indices], amounts, patterns, prefixes)

    def _communities(self, numbers: Indexes, counts: np.ndarray) -> dict[int, float]:
        lowest: defaultdict[int, float] = defaultdict(float)
        for community, count in zip(
            self.contexts.patterns.community[numbers].tolist(), counts.tolist(), strict=True
        ):
            if community >= 0:
                lowest[community] += count
        votes: dict[int, float] = {}
        for community, vote in sorted(lowest.items(), key=lambda each: -each[1])[: self._max_communities]:
            while community >= 0:
                votes[community] = votes.get(community, 0.0) + vote
                community, vote = self._parents[community], vote * PARENT_SHARE
        return votes
