"""Limits on the time and the memory of mining. Each one that cuts a result is reported."""

from dataclasses import dataclass

MAX_EVENTS = 2_000_000


@dataclass(frozen=True)
class Limits:
    sequence_items: int = 500
    # The least sum of time weights: two sequences of middle age, and more than any one can have.
    support: float = 4.0
    pattern_items: int = 5
    frequent_patterns: int = 600_000
    occurrences: int = 10_000_000  # of all the frequent patterns together
    scanned: int = 300_000_000  # entries of projected databases, for each length of pattern
    contexts: int = 150_000
    contexts_of_an_item: int = 6  # in the hypergraph
    users_of_a_context: int = 4  # in the hypergraph
    hyperedges: int = 300_000
    compared: int = 500_000_000  # nodes in the neighbourhoods that similarities are taken between
    segments: int = 200

    @classmethod
    def for_events(cls, events: int) -> "Limits":
        """Limits in proportion to the log's size, like the network's training time."""
        size = events + 10_000
        return cls(
            frequent_patterns=min(cls.frequent_patterns, 4 * size),
            occurrences=min(cls.occurrences, 40 * size),
            scanned=min(cls.scanned, 400 * size),
            contexts=min(cls.contexts, size),
            hyperedges=min(cls.hyperedges, size),
            compared=min(cls.compared, 1_500 * size),
        )
