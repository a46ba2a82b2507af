"""What is popular lately, for visitors of whom nothing is known."""

import numpy as np
from numpy.typing import NDArray

from ...data.log import Sessions

# A session counts half as much once this share of the log has followed it.
HALF_LIFE = 0.1
# The least weight of any session, which orders the items that nobody has clicked lately.
FLOOR = 1e-3
SESSIONS_AT_ONCE = 200_000


def recent_popularity(sessions: Sessions, item_count: int) -> NDArray[np.float32]:
    """For each item, a weighted count of the sessions that clicked it; reloading a page adds nothing."""
    totals = np.zeros(item_count)
    for first in range(0, len(sessions), SESSIONS_AT_ONCE):
        part = sessions.between(first, first + SESSIONS_AT_ONCE)
        numbers = np.repeat(np.arange(first, first + len(part)), part.lengths)
        pairs = np.sort(numbers * item_count + part.items)
        numbers, items = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], item_count)
        ages = 1 - (numbers + 1) / len(sessions)
        totals += np.bincount(items, 0.5 ** (ages / HALF_LIFE) + FLOOR, item_count)
    return totals.astype(np.float32)
