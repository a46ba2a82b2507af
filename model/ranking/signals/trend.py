"""The trend: how much more an item was clicked lately than over the whole log, by exponentially decayed counts."""

import numpy as np

from ....data.counting import shared_votes
from ....data.items import ItemTable
from ....data.log import Sessions
from ...config import ModelConfig
from ..components import ItemSignal, Tables, Weight

# As shares of the log's events, since many logs have no times.
HALF_LIVES = (0.12, 0.015)
PRIOR_SESSIONS = 0.5
MAX_TREND = 3.0


class Trend(ItemSignal):
    """The log of an item's recent sessions over what its share of the whole log would give; 0 without any."""

    name, weight = "trend", Weight(0.5, low=0)

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        if not len(sessions):
            return {Trend.name: np.zeros(len(items), np.float32)}
        votes = shared_votes(sessions)
        ages = 1 - votes.cumsum(dtype=np.float64) / votes.sum(dtype=np.float64)
        counts = np.bincount(sessions.items, votes, len(items))
        ratios = []
        for half_life in HALF_LIVES:
            recent = np.bincount(sessions.items, votes * np.exp2(-ages / half_life), len(items))
            ratios.append((recent + PRIOR_SESSIONS) / (counts * recent.sum() / counts.sum() + PRIOR_SESSIONS))
        return {Trend.name: np.log(ratios).mean(axis=0).clip(-MAX_TREND, MAX_TREND).astype(np.float32)}

    def of_items(self, rows: np.ndarray) -> np.ndarray:
        return self.table[rows]
