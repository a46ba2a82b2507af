"""Counting the items that are clicked together, and choosing each item's neighbours from that."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...common.arrays import pieces, ranks_in_groups
from ...data.evidence import first_clicks, next_repeats, session_numbers
from ...data.log import Sessions
from ...model.ranking.signals.neighbours import ENTRY, NEIGHBOURS

# Only the newest events are counted, which bounds the memory that a huge log needs.
MAX_EVENTS = 2_000_000
PAIRS_AT_ONCE = 1_000_000
# For neighbours: a pair counts half once this share of those events has followed it,
HALF_LIFE = 0.4
# and this much the other way round.
BACKWARDS = 0.4
# A strength is a count over the two items' totals, to these powers. A little of the mean total is added to
# each, so that one chance meeting of two rare items proves little.
SOURCE_POWER, TARGET_POWER, PRIOR_SHARE = 0.6, 0.4, 0.2


def _transitions(
    sessions: Sessions, item_count: int, max_distance: int, weigh: Callable[[int, np.ndarray], np.ndarray]
) -> sparse.csr_array:
    """From each item to the others that followed it in a session. `weigh` gets a distance and ages from 0 to 1.

    A session counts once for a pair: at its first click on the second item, from the nearest on the other.
    """
    oldest = int(sessions.offsets.searchsorted(len(sessions.items) - MAX_EVENTS))
    sessions = sessions.between(min(oldest, len(sessions) - 1), len(sessions))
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


def co_visits(sessions: Sessions, item_count: int, max_distance: int) -> sparse.csr_array:
    """Symmetric counts of pairs of different items in one session, weighted 1/√distance."""
    counts = _transitions(
        sessions, item_count, max_distance, lambda distance, ages: np.full_like(ages, distance**-0.5)
    )
    return sparse.csr_array(counts + counts.T)


def neighbour_table(sessions: Sessions, item_count: int, max_distance: int) -> np.ndarray:
    """As model/neighbours.py reads it."""
    counts = _transitions(
        sessions, item_count, max_distance, lambda distance, ages: np.exp2(-ages / HALF_LIFE) / distance
    )
    counts = sparse.csr_array(counts + BACKWARDS * counts.T)
    totals = counts.sum(axis=1)
    totals += PRIOR_SHARE * totals.sum() / max(np.count_nonzero(totals), 1)
    table = np.zeros((item_count, NEIGHBOURS), ENTRY)
    sizes = np.diff(counts.indptr)
    for piece in pieces(sizes, PAIRS_AT_ONCE):
        part = sparse.csr_array(counts[piece])
        sources, targets = np.arange(piece.start, piece.stop).repeat(sizes[piece]), part.indices
        strengths = part.data / totals[sources] ** SOURCE_POWER / totals[targets] ** TARGET_POWER
        places = ranks_in_groups(sources, strengths)
        is_kept = places < NEIGHBOURS
        slots = sources[is_kept], places[is_kept]
        table["row"][slots], table["strength"][slots] = targets[is_kept], strengths[is_kept]
    return table
