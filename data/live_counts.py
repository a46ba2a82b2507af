"""Exponentially decayed counts of items and pairs in the newest sessions, which no model has learned yet.

They are counted afresh from those sessions each time, so nothing counts twice and an erased click leaves no trace.
"""

from typing import NamedTuple

import numpy as np

from ..common.arrays import ranks_in_groups
from .counting import first_clicks, session_counts, shared_votes, transitions
from .log import Sessions

# These bound the time and the memory, whatever arrives.
MAX_CLICKS, MAX_ITEMS, PAIRS_AN_ITEM = 200_000, 50_000, 16
# What this many sessions say is weak evidence. Only the sessions beyond them make it firm.
FEW_SESSIONS = 3
MAX_DISTANCE, BACKWARDS = 5, 0.6
# Half-lives in clicks, since a log may have no times. A pair's weight is the sum of a slow and a fast part.
ITEM_HALF_LIVES, PAIR_HALF_LIVES, FAST_PAIR_SHARE = (30_000, 1_500), (60_000, 1_500), 0.4
TODAY_HALF_LIFE_SECONDS = 6 * 3600
LONE_CLICK = 0.1  # what a session of one click counts for, until such sessions double an item's count


class LiveCounts(NamedTuple):
    """Of the items that were clicked most. In the arrays, an item is its index in `items`."""

    items: np.ndarray  # as the sessions name them
    sessions: np.ndarray  # [items] of two clicks or more, without decay
    votes: np.ndarray  # [items, 2] decayed slowly and fast. Alike sessions share one, so a burst has few
    today: np.ndarray  # [items] firm sessions, decayed by the clock too
    partners: np.ndarray  # [items, PAIRS_AN_ITEM] the items that were clicked near it, padded with itself
    pairs: np.ndarray  # [items, PAIRS_AN_ITEM, 2] each pair's weight, and the firm part of that
    totals: np.ndarray  # [items] the weight of all its pairs


def firm_share(sessions: np.ndarray) -> np.ndarray:
    """It starts flat, so that a few sessions gain little from one or two that came by chance."""
    excess = np.maximum(sessions - FEW_SESSIONS, 0).astype(np.float32)
    return excess**3 / (excess**2 + FEW_SESSIONS**2) / (excess + FEW_SESSIONS)


def _pairs(sessions: Sessions, item_count: int, kept: np.ndarray) -> tuple[np.ndarray, ...]:
    def weigh(distance: int, ages: np.ndarray) -> np.ndarray:
        slow, fast = (np.exp2(-ages * (len(sessions.items) / each)) for each in PAIR_HALF_LIVES)
        # One matrix keeps a pair's weight and its number of sessions together.
        return (slow + FAST_PAIR_SHARE * fast) * distance**-0.5 + np.complex64(1j)

    forwards = transitions(sessions, item_count, MAX_DISTANCE, weigh)[kept][:, kept]
    backwards = forwards.T.copy()
    backwards.data.real *= BACKWARDS
    both = (forwards + backwards).tocoo()
    # A session that goes to and fro is in both directions' counts, so only the larger is sure.
    counts = (
        np.asarray(forwards.imag.maximum(backwards.imag)[both.row, both.col]) if both.nnz else np.zeros(0)
    )
    weights = both.data.real
    firm = weights * firm_share(counts)
    ranks = ranks_in_groups(both.row.astype(np.int32), (weights + firm).astype(np.float32))
    is_kept = ranks < PAIRS_AN_ITEM
    slots = both.row[is_kept], ranks[is_kept]
    partners = np.arange(len(kept), dtype=np.int32)[:, None].repeat(PAIRS_AN_ITEM, axis=1)
    pairs = np.zeros((*partners.shape, 2), np.float32)
    partners[slots], pairs[slots] = both.col[is_kept], np.column_stack([weights, firm])[is_kept]
    return partners, pairs, np.bincount(both.row, weights, len(kept)).astype(np.float32)


def count_live(sessions: Sessions, seconds_ago: np.ndarray | None = None) -> LiveCounts | None:
    """None while there are too few sessions to go by. `seconds_ago` is by event."""
    first = int(sessions.offsets.searchsorted(len(sessions.items) - MAX_CLICKS))
    seconds_ago = None if seconds_ago is None else seconds_ago[sessions.offsets[first] :]
    sessions = sessions.between(first, len(sessions))
    is_long = sessions.lengths > 1
    if np.count_nonzero(is_long) <= FEW_SESSIONS:
        return None
    items, numbers = np.unique(sessions.items, return_inverse=True)
    sessions, count = Sessions(numbers.astype(np.int32), sessions.offsets), len(items)
    long, in_long = sessions.select(np.flatnonzero(is_long)), is_long.repeat(sessions.lengths)
    counts = session_counts(long, count)
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_ITEMS, np.count_nonzero(counts))])

    votes, clicks_ago = shared_votes(long), np.arange(len(long.items))[::-1]
    decayed = [
        np.bincount(long.items, votes * np.exp2(-clicks_ago / each), count) for each in ITEM_HALF_LIVES
    ]
    half_lives = (len(long.items) - in_long.cumsum()) / ITEM_HALF_LIVES[0]
    if seconds_ago is not None:
        half_lives += seconds_ago / TODAY_HALF_LIFE_SECONDS
    weights = first_clicks(sessions) * np.exp2(-half_lives)
    today, lone = (np.bincount(sessions.items, weights * each, count) for each in (in_long, ~in_long))
    today = (today + np.minimum(LONE_CLICK * lone, today)) * firm_share(counts)
    return LiveCounts(
        items[kept],
        counts[kept].astype(np.int32),
        np.column_stack(decayed)[kept].astype(np.float32),
        today[kept].astype(np.float32),
        *_pairs(long, count, kept),
    )
