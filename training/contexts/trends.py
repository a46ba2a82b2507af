"""Which items are on the rise. Patterns say what goes together, but time weights of 1 to 3 hardly show a season."""

import numpy as np
from numpy.typing import NDArray

from ...data.log import Log
from ...model.ranking.signals.popularity import HALF_LIFE
from .sequences import Sequences, sessions_of

PRIOR_COUNT = 5.0  # in recent sessions
# So that a trend reorders what the patterns offer, and does not overrule them.
MAX_FACTOR = 3.0


def trends(database: Sequences, log: Log) -> NDArray[np.float32]:
    """A session counts once for an item."""
    entries = np.unique(sessions_of(log, database.events) << 32 | database.items, return_index=True)[1]
    events, items, item_count = database.events[entries], database.items[entries], len(log.items)
    ages = (events.max() - events) / (np.ptp(events) + 1)
    recency = 0.5 ** (ages / HALF_LIFE)
    lately = np.bincount(items, recency, item_count)
    expected = np.bincount(items, minlength=item_count) * recency.mean()
    return (
        ((lately + PRIOR_COUNT) / (expected + PRIOR_COUNT))
        .clip(1 / MAX_FACTOR, MAX_FACTOR)
        .astype(np.float32)
    )
