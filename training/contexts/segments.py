"""Segment counts: how often each pattern occurs at each value of a dimension, such as country or month."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from ...common.arrays import Indexes
from ...data.log import Log
from ...model.contexts.stored import Segments
from .sequences import Patterns, Sequences, sessions_of

# A smaller segment says little, and its name could be that of one user.
MIN_SEQUENCES = 10


def _dimensions(log: Log, events: Indexes) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Each dimension's name, its values, and the events' indices into those, or -1."""
    sessions = sessions_of(log, events)
    for name, dimension in log.dimensions.items():
        yield name, dimension.values, dimension.codes[sessions]
    if log.times is not None and "month" not in map(str.casefold, log.dimensions):
        months = log.times[events].astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
        yield "month", [str(month) for month in range(1, 13)], months


def count_segments(
    log: Log, database: Sequences, kept: Patterns, max_segments: int, caps: list[str]
) -> tuple[Segments, list[str]]:
    """The counts, and the segments' names. An occurrence is in the segment of its last item."""
    names, shares, counts = [], [], [csr_array((0, len(kept)), dtype=np.float32)]
    weights = database.time_weights[database.sequences].astype(np.float32)
    weights /= weights.mean()
    occurrences = csr_array((weights[kept.ends], kept.ends, kept.offsets), shape=(len(kept), len(weights)))
    for name, values, codes in _dimensions(log, database.events):
        entries = np.flatnonzero(codes >= 0)
        codes, ones = codes[entries], np.ones(len(entries), np.float32)
        members = csr_array((ones, (codes, database.sequences[entries])), shape=(len(values), len(database)))
        sizes = np.diff(members.indptr)
        chosen = np.argsort(-sizes, kind="stable")[
            : min(max_segments, np.count_nonzero(sizes >= MIN_SEQUENCES))
        ]
        if left_out := np.count_nonzero(sizes) - len(chosen):
            caps.append(
                f"Of the values of {name}, {len(chosen):,} were kept and {left_out:,} left out: a dimension keeps "
                f"its {max_segments} largest that have {MIN_SEQUENCES} shoppers or more."
            )
        inside = csr_array((ones, (codes, entries)), shape=(len(values), len(database.items)))[chosen]
        names += [f"{name}:{values[code]}" for code in chosen]
        shares += (inside @ weights / len(weights)).tolist()
        counts.append(csr_array((occurrences @ inside.T).T))
    table = csr_array(vstack(counts))
    table.sort_indices()
    segments = Segments(
        np.array(shares, np.float32),
        table.indptr.astype(np.int64),
        table.indices.astype(np.int32),
        np.asarray(table.data, np.float32),
        np.asarray(occurrences.sum(axis=1), np.float32),
    )
    return segments, names
