"""The weighted sequence database: one sequence a user, or a session where no user is named; and patterns in it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Indexes, offsets_of, ranges, run_sizes, run_starts
from ...data.log import Log
from ...model.contexts.stored import Numbers

OLDEST_WEIGHT, NEWEST_WEIGHT = 1.0, 3.0
PER_OCCURRENCE = ("ends", "is_first", "shares")


@dataclass(frozen=True)
class Sequences:
    """An *entry* is one item of one element. Entries are in order of sequence, element and item."""

    items: Numbers
    elements: Numbers  # numbered through all the sequences
    sequences: Numbers
    shares: NDArray[np.float32]  # of the sequence's quantity that the entry's item has, in all its elements
    events: Indexes  # the entry's index in the log
    time_weights: NDArray[np.float64]  # one for each sequence

    def __len__(self) -> int:
        return len(self.time_weights)

    @cached_property
    def element_ends(self) -> Indexes:
        """For each entry, the first one after its element."""
        return np.bincount(self.elements).cumsum()[self.elements]

    @cached_property
    def sequence_ends(self) -> Indexes:
        return np.bincount(self.sequences).cumsum()[self.sequences]

    @property
    def element_size(self) -> float:
        return len(self.items) / (int(self.elements[-1]) + 1)


@dataclass(frozen=True)
class Patterns:
    """Frequent patterns, with their occurrences in the database."""

    steps: NDArray[np.int32]
    # Sums over the sequences that contain the pattern. Over the sum of all time weights, the first two are its
    # frequency and its weight.
    support: NDArray[np.float64]  # of t
    mass: NDArray[np.float64]  # of t · share / N
    promptness: NDArray[np.float64]  # of t / gap², where the gap is the elements up to the last item
    sequences: Indexes  # of 1
    family: Indexes  # equal for the patterns of one length that grew from one pattern
    sizes: Indexes  # how many occurrences it has
    # The occurrences, pattern by pattern and in the database's order.
    ends: NDArray[np.int32]  # the entry of the last item
    is_first: NDArray[np.bool_]  # in its sequence
    shares: NDArray[np.float32]  # of the sequence's quantity that the pattern's items have

    def __len__(self) -> int:
        return len(self.steps)

    @cached_property
    def offsets(self) -> Indexes:
        return offsets_of(self.sizes)

    def take(self, numbers: np.ndarray) -> "Patterns":
        indices = ranges(self.offsets[numbers], self.sizes[numbers])
        return Patterns(
            *(
                getattr(self, field.name).take(indices if field.name in PER_OCCURRENCE else numbers, axis=0)
                for field in fields(self)
            )
        )

    @classmethod
    def joined(cls, parts: Sequence["Patterns"]) -> "Patterns":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def sessions_of(log: Log, events: Indexes) -> Indexes:
    offsets, first = log.sessions.offsets, int(events.min())
    skipped = int(offsets.searchsorted(first, side="right")) - 1
    sizes = np.diff(np.maximum(offsets[skipped:], first))
    return np.arange(skipped, len(offsets) - 1).repeat(sizes)[events - first]


def weighted_sequences(log: Log, max_events: int, max_items: int, caps: list[str]) -> Sequences:
    total = len(log.sessions.items)
    events = np.arange(max(0, total - max_events), total)
    if total > max_events:
        caps.append(
            f"Only the newest {max_events:,} of the log's {total:,} events were searched for patterns."
        )
    times = events.astype(np.float64) if log.times is None else log.times[events]
    owners = _owners(log, events)
    order = np.lexsort((times, owners))
    is_start = run_starts(owners[order])
    sizes = run_sizes(is_start)
    last_events = order[sizes.cumsum() - 1]
    time_weights = np.interp(times[last_events], [times.min(), times.max()], [OLDEST_WEIGHT, NEWEST_WEIGHT])
    # Rounded so that sums are exact, and patterns that the same sequences contain tie.
    time_weights = (time_weights * 2**30).round() / 2**30

    if too_long := np.count_nonzero(sizes > max_items):
        caps.append(
            f"Long shopper histories ({too_long:,} of {len(sizes):,}) were cut to their newest {max_items:,} events."
        )
    kept = np.minimum(sizes, max_items)
    events = events[order[ranges(sizes.cumsum() - kept, kept)]]
    sequences = np.arange(len(kept)).repeat(kept)
    items, item_count = log.sessions.items[events].astype(np.int64), len(log.items)
    quantities = np.ones(len(events)) if log.quantities is None else log.quantities[events].astype(np.float64)
    _, pairs = np.unique(sequences * item_count + items, return_inverse=True)
    shares = np.bincount(pairs, quantities)[pairs] / np.bincount(sequences, quantities)[sequences]

    starts = _element_starts(log, events, sequences)
    _, entries = np.unique(starts * item_count + items, return_index=True)
    elements = run_starts(starts[entries]).cumsum() - 1
    return Sequences(
        items[entries].astype(np.int32),
        elements.astype(np.int32),
        sequences[entries].astype(np.int32),
        shares[entries].astype(np.float32),
        events[entries],
        time_weights,
    )


def _owners(log: Log, events: Indexes) -> Indexes:
    """A number for each event's user, or else for its session."""
    sessions = sessions_of(log, events)
    if log.users is None:
        return sessions
    users = log.users[sessions].astype(np.int64)
    return np.where(users < 0, sessions, len(log.sessions) + users)


def _element_starts(log: Log, events: Indexes, sequences: Indexes) -> Indexes:
    """For each event, the index of the first one of its order; for a click, its own."""
    starts = np.arange(len(events))
    if log.baskets is not None:
        ordered = np.flatnonzero(log.baskets[events] >= 0)
        keys = sequences[ordered] << 32 | log.baskets[events[ordered]]
        _, firsts, orders = np.unique(keys, return_index=True, return_inverse=True)
        starts[ordered] = ordered[firsts[orders]]
    return starts
