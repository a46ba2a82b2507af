"""Rate limits on served sessions, by item and by pair of items, against what earlier sessions showed."""

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import indices_in_lists, ranks_in_groups, run_sizes, run_starts
from ...data.counting import first_clicks, first_steps, session_counts, session_numbers
from ...data.log import Sessions

# A period is a day, or this many sessions if they come sooner.
PERIOD_SECONDS, PERIOD_SESSIONS = 86400, 1_000
# In a period, an item or a pair is expected in up to this many times its earlier share of sessions.
MAX_RISE = 3
# An item may have so many sessions beyond that.
BURST = 30
# A pair may have one. If its items have at least these many earlier sessions, the next few prove nothing.
KNOWN, WELL_KNOWN, HANDFUL = 3, 50, 10


def within_limits(
    served: Sessions, received: np.ndarray, logged: Sessions, item_count: int
) -> NDArray[np.bool_]:
    """Whether each served session counts. Those that do raise the shares, so a lasting change gets in."""
    events, keys = first_steps(served, both_ways=True)
    pairs, step_pairs = np.unique(keys, return_inverse=True)
    step_sessions, logged_keys = (
        session_numbers(served)[events],
        np.sort(first_steps(logged, both_ways=True)[1]),
    )
    pair_counts = logged_keys.searchsorted(pairs, "right") - logged_keys.searchsorted(pairs)
    counts, total = session_counts(logged, item_count), np.count_nonzero(logged.lengths > 1)

    places = indices_in_lists(run_sizes(run_starts(received // PERIOD_SECONDS)))
    starts = np.flatnonzero(places % PERIOD_SESSIONS == 0).tolist()
    is_kept = np.ones(len(served), bool)
    for first, end in zip(starts, [*starts[1:], len(served)], strict=False):
        period, rise = served.between(first, end), MAX_RISE * (end - first) / max(total, 1)
        is_first = first_clicks(period)
        items, numbers = period.items[is_first], first + session_numbers(period)[is_first]
        is_kept[numbers[ranks_in_groups(items, -numbers) >= BURST + rise * counts[items]]] = False

        steps = slice(*step_sessions.searchsorted([first, end]))
        some, takers = step_pairs[steps], step_sessions[steps]
        excess = ranks_in_groups(some, -takers) - rise * pair_counts[some]
        rarer, commoner = np.sort(counts[np.stack(np.divmod(pairs[some], 2**32))], axis=0)
        is_kept[takers[(excess >= 1) & (excess < HANDFUL) & (rarer >= KNOWN) & (commoner >= WELL_KNOWN)]] = (
            False
        )

        np.add.at(counts, items[is_kept[numbers]], 1)
        np.add.at(pair_counts, some[is_kept[takers]], 1)
        total += np.count_nonzero(is_kept[first:end])
    return is_kept
