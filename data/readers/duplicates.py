"""Dropping rows that were logged twice."""

import numpy as np

from .events import Events
from .reasons import Reason
from .times import DAY
from .workspace import pieces


def drop_duplicates(events: Events, time: str) -> None:
    """Equal rows are one event only where times have a time of day: on one date they may be true repeats."""
    candidates = events.ledger.kept
    has_clock = events.array(f"{time} % {DAY} <> 0") & candidates
    for file in events.staging.files:
        if not has_clock[file.rows].any():
            candidates[file.rows] = False
    fingerprints = events.array("fingerprint", np.uint64)
    ordered = fingerprints[candidates]
    ordered.sort()
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if not len(repeated):
        return

    # A table of the low bits rules out most rows without a search.
    mask = np.uint64((1 << 24) - 1)
    may_repeat = np.zeros(int(mask) + 1, np.bool_)
    may_repeat[repeated & mask] = True
    seen = np.zeros(len(repeated), np.bool_)
    duplicates = np.zeros_like(candidates)
    for piece in pieces(len(fingerprints)):
        rows = piece.start + np.flatnonzero(candidates[piece] & may_repeat[fingerprints[piece] & mask])
        values, first = np.unique(fingerprints[rows], return_index=True)
        places = np.searchsorted(repeated, values).clip(max=len(repeated) - 1)
        is_repeated = repeated[places] == values
        duplicates[rows] = True
        duplicates[rows[first[~(is_repeated & seen[places])]]] = False
        seen[places[is_repeated]] = True
    events.ledger.drop(duplicates, Reason.DUPLICATE)
