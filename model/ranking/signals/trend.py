"""The trend: how much more an item was clicked lately than over the whole log, by exponentially decayed counts."""

import numpy as np
from numpy.typing import NDArray

from ....data.counting import first_clicks
from ....data.items import ItemTable
from ....data.log import Sessions
from ...config import ModelConfig
from ..components import ItemSignal, Tables, Weight

# As shares of the log's events, since many logs have no times.
HALF_LIVES = (0.12, 0.015)
PRIOR_SESSIONS = 0.5
MAX_TREND = 3.0
NEARBY_SESSIONS = 1_000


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


class Trend(ItemSignal):
    """The log of an item's recent sessions over what its share of the whole log would give; 0 without any."""

    name, weight = "trend", Weight(0.5, low=0)

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        if not len(sessions):
            return {Trend.name: np.zeros(len(items), np.float32)}
        votes = _votes(sessions)
        ages = 1 - votes.cumsum(dtype=np.float64) / votes.sum(dtype=np.float64)
        counts = np.bincount(sessions.items, votes, len(items))
        ratios = []
        for half_life in HALF_LIVES:
            recent = np.bincount(sessions.items, votes * np.exp2(-ages / half_life), len(items))
            ratios.append((recent + PRIOR_SESSIONS) / (counts * recent.sum() / counts.sum() + PRIOR_SESSIONS))
        return {Trend.name: np.log(ratios).mean(axis=0).clip(-MAX_TREND, MAX_TREND).astype(np.float32)}

    def of_items(self, rows: np.ndarray) -> np.ndarray:
        return self.table[rows]
