"""Counting over sessions. A session counts once for an item or a pair, and a session of one click not at all."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .log import Log, Sessions

if TYPE_CHECKING:
    from scipy import sparse

# Pairs are counted in the newest events only, which bounds the memory that a huge log needs.
MAX_PAIRED_EVENTS = 2_000_000
NEARBY_SESSIONS = 1_000


def session_numbers(sessions: Sessions) -> NDArray[np.int64]:
    """For each event, its session."""
    return np.repeat(np.arange(len(sessions)), sessions.lengths)


def next_repeats(sessions: Sessions) -> NDArray[np.int64]:
    """For each event, the next one on the same item in its session, or else the number of events."""
    keys = session_numbers(sessions) << 32 | sessions.items
    order = keys.argsort(kind="stable")
    is_repeated = keys[order[:-1]] == keys[order[1:]]
    repeats = np.full(len(keys), len(keys))
    repeats[order[:-1][is_repeated]] = order[1:][is_repeated]
    return repeats


def first_clicks(sessions: Sessions, sessions_at_once: int = 100_000) -> NDArray[np.bool_]:
    """Whether each event is its session's first on that item. In parts, which bounds memory."""
    is_first = np.zeros(len(sessions.items), bool)
    for first in range(0, len(sessions), sessions_at_once):
        some = sessions.between(first, first + sessions_at_once)
        events = np.unique(session_numbers(some) << 32 | some.items, return_index=True)[1]
        is_first[sessions.offsets[first] + events] = True
    return is_first


def steps(sessions: Sessions) -> NDArray[np.int64]:
    """The events that go from one item to another."""
    is_step = np.diff(sessions.items, prepend=-1) != 0
    is_step[sessions.offsets[:-1]] = False
    return np.flatnonzero(is_step)


def first_steps(sessions: Sessions, both_ways: bool = False) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each session's first step between two items, in order, and the two as one number."""
    events = steps(sessions)
    ends = sessions.items[np.stack([events - 1, events])].astype(np.int64)
    sources, targets = np.sort(ends, axis=0) if both_ways else ends
    keys = sources << 32 | targets
    pairs = np.unique(keys, return_inverse=True)[1]
    firsts = np.sort(np.unique(session_numbers(sessions)[events] << 32 | pairs, return_index=True)[1])
    return events[firsts], keys[firsts]


def only(log: Log, is_kept: NDArray[np.bool_]) -> Log:
    """Some of the log's sessions, without a copy where that is all of them."""
    return log if is_kept.all() else log.select(np.flatnonzero(is_kept))


def with_next_clicks(log: Log) -> Log:
    """The sessions of two clicks or more. A crawler keeps no cookie, so each of its clicks is a session."""
    return only(log, log.sessions.lengths > 1)


def session_counts(sessions: Sessions, item_count: int) -> NDArray[np.int64]:
    """How many sessions of two clicks or more have each item."""
    counts = first_clicks(sessions) & np.repeat(sessions.lengths > 1, sessions.lengths)
    return np.bincount(sessions.items[counts], minlength=item_count)


def shared_votes(sessions: Sessions) -> NDArray[np.float32]:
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


def transitions(
    sessions: Sessions, item_count: int, max_distance: int, weigh: Callable[[int, np.ndarray], np.ndarray]
) -> "sparse.csr_array":
    """From each item to the others that followed it in a session. `weigh` gets a distance and ages from 0 to 1.

    A session counts once for a pair: at its first click on the second item, from the nearest on the other.
    """
    from scipy import sparse  # which a worker does without

    oldest = int(sessions.offsets.searchsorted(len(sessions.items) - MAX_PAIRED_EVENTS))
    sessions = sessions.between(max(0, min(oldest, len(sessions) - 1)), len(sessions))
    items, session_of = sessions.items, session_numbers(sessions)
    is_first, repeats = first_clicks(sessions), next_repeats(sessions)
    ages = np.linspace(1, 0, len(items), dtype=np.float32)
    counts = sparse.csr_array((item_count, item_count), dtype=np.float32)
    for distance in range(1, max_distance + 1):
        earlier, later = items[:-distance], items[distance:]
        paired = (session_of[:-distance] == session_of[distance:]) & is_first[distance:]
        paired &= repeats[:-distance] > np.arange(distance, len(items))
        weights = weigh(distance, ages[distance:][paired])
        counts += sparse.csr_array((weights, (earlier[paired], later[paired])), shape=counts.shape)
    return counts


def co_visits(sessions: Sessions, item_count: int, max_distance: int) -> "sparse.csr_array":
    """Symmetric counts of pairs of different items in one session, weighted 1/√distance."""
    counts = transitions(
        sessions, item_count, max_distance, lambda distance, ages: np.full_like(ages, distance**-0.5)
    )
    return type(counts)(counts + counts.T)
