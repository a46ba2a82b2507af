"""What a log says of each item before any training: how well it is known, and whether it is rising."""

import numpy as np
from numpy.typing import NDArray

from ...data.evidence import first_clicks
from ...data.log import Sessions
from ...model.network.embedding import TREND_WEIGHT
from ..settings import FitConfig

# As shares of the log's events, since many logs have no times.
HALF_LIVES = (0.12, 0.015)
PRIOR_SESSIONS = 0.5
MAX_TREND = 3.0
NEARBY_SESSIONS = 1_000


def session_counts(sessions: Sessions, item_count: int) -> NDArray[np.int64]:
    """How many sessions of two clicks or more have each item."""
    counts = first_clicks(sessions) & np.repeat(sessions.lengths > 1, sessions.lengths)
    return np.bincount(sessions.items[counts], minlength=item_count)


def trust(counts: NDArray[np.int64], shrinkage: float) -> NDArray[np.float32]:
    """The share of its own vector that an item with so many sessions keeps. Category and price do the rest."""
    if not shrinkage:
        return np.ones(len(counts), np.float32)
    counts = counts.clip(min=0)
    return (counts / (counts + shrinkage)).astype(np.float32)


def _votes(sessions: Sessions) -> NDArray[np.float32]:
    """What each event counts for a trend. Nearby sessions that reach an item from the same one share a vote.

    A trend lifts an item in every list, and those sessions speak for one list only.
    """
    votes = np.zeros(len(sessions.items), np.float32)
    for end in range(len(sessions), 0, -NEARBY_SESSIONS):
        first = max(0, end - NEARBY_SESSIONS)
        some = sessions.between(first, end)
        # A session's first click goes with its second.
        others = np.roll(some.items, 1)
        others[some.offsets[:-1]] = some.items[some.offsets[:-1] + (some.lengths > 1)]
        events = np.flatnonzero(first_clicks(some))
        keys = some.items[events].astype(np.int64) << 32 | others[events]
        _, alike, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        votes[sessions.offsets[first] + events] = 1 / sizes[alike]
    return votes


def trends(sessions: Sessions, item_count: int) -> NDArray[np.float32]:
    """The log of each item's recent sessions over what its share of the whole log would give; 0 without any."""
    votes = _votes(sessions)
    ages = 1 - votes.cumsum(dtype=np.float64) / votes.sum(dtype=np.float64)
    counts = np.bincount(sessions.items, votes, item_count)
    ratios = []
    for half_life in HALF_LIVES:
        recent = np.bincount(sessions.items, votes * np.exp2(-ages / half_life), item_count)
        ratios.append((recent + PRIOR_SESSIONS) / (counts * recent.sum() / counts.sum() + PRIOR_SESSIONS))
    return np.log(ratios).mean(axis=0).clip(-MAX_TREND, MAX_TREND).astype(np.float32)


def with_trends(own: NDArray[np.float32], sessions: Sessions, fit: FitConfig) -> NDArray[np.float32]:
    """`own` with its last column filled in.

    An item without a vector of its own must stay without one, so its `novelty` is taken off all the others.
    """
    scores = (fit.trend * trends(sessions, len(own)) - fit.novelty) * own[:, :-1].any(axis=1)
    return np.column_stack([own[:, :-1], scores / TREND_WEIGHT])
