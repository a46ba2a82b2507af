"""What is popular lately, and what is near a session that the network cannot place."""

from statistics import geometric_mean

import numpy as np

from ....common.row_files import mapped
from ....data.counting import first_clicks, session_numbers
from ....data.events import interests
from ....data.items import ItemTable
from ....data.log import Sessions
from ...config import ModelConfig
from ..batch import Batch, Query
from ..components import ItemSignal, Signal, Tables
from ..item_index import ItemIndex
from ..session_input import as_shown
from ..variants import SharedRows

# A session counts half as much once this share of the log has followed it.
HALF_LIFE = 0.1
# The least weight of any session, which orders the items that nobody has clicked lately.
FLOOR = 1e-3
SESSIONS_IN_POPULARITY = 7  # about what a decayed count of 1 stands for
# Today's sessions count as much as training's once they are this many times the root of those.
TODAY_ROOTS = 20
SESSIONS_AT_ONCE = 200_000
RECENT_CLICKS = 5
# What an item loses for each doubling or halving of the session's price, up to three of them.
PRICE_SLOPE, MAX_DOUBLINGS = 1.5, 3.0


class TrainedShares:
    """What training expects of each item: its popularity there, and its share of all."""

    def __init__(self, index: ItemIndex) -> None:
        table = index.model.tables[Popularity.name]
        self.counts = SharedRows(table, index.variants).__getitem__
        self.total = max(float(mapped(table).sum()), 1.0)

    def shares(self, rows: np.ndarray) -> np.ndarray:
        return self.counts(rows) / self.total


class Popularity(ItemSignal):
    """The log of an exponentially decayed count of the sessions that clicked an item, in training and today."""

    name, reads_live_counts, counts_lone_purchases = "popularity", True, True

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self._today_weight = max(1.0, TrainedShares(index).total ** 0.5 / TODAY_ROOTS)

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        totals = np.zeros(len(items))
        for first in range(0, len(sessions), SESSIONS_AT_ONCE):
            part = sessions.between(first, first + SESSIONS_AT_ONCE)
            is_first = first_clicks(part)
            ages = 1 - (first + session_numbers(part)[is_first] + 1) / len(sessions)
            totals += np.bincount(part.items[is_first], 0.5 ** (ages / HALF_LIFE) + FLOOR, len(items))
        return {Popularity.name: totals.astype(np.float32)}

    def of_items(self, rows: np.ndarray) -> np.ndarray:
        live, variants = self.index.live, self.index.variants
        values = np.log1p(
            self.table[rows] + (self._today_weight * live.of(live.counts.today, rows) if live else 0)
        )
        # A variant that borrows comes just after its lender.
        return values - 0.001 * (variants.lenders[rows] != rows) if variants.has_groups else values


def _hints(query: Query) -> tuple[set[str], list[float]]:
    """The categories and prices of the last few clicks."""
    if _hints not in query.memo:
        shown = [as_shown(event, query.index.catalogue) for event in interests(query.events)[-RECENT_CLICKS:]]
        query.memo[_hints] = (
            {name for name, _ in shown if name},
            [max(price, 1e-9) for _, price in shown if price],
        )
    return query.memo[_hints]


def has_hints(query: Query) -> bool:
    return bool(query.events) and any(_hints(query))


class RecentCategory(Signal):
    """1 for an item in the category of one of the last few clicks."""

    name, value_range = "recent_category", (0, 1)

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        pairs = zip(batch.queries, rows, strict=True)
        return np.array(
            [self.catalogue.categories.having_any(_hints(query)[0], some) for query, some in pairs], "f4"
        )


class PriceDistance(Signal):
    """What an item loses for a price far from those of the last few clicks; 0 where either is unknown."""

    name = "price_distance"

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        usual = [
            [geometric_mean(prices) if (prices := _hints(query)[1]) else np.nan] for query in batch.queries
        ]
        ratios = np.maximum(self.catalogue.prices.take(rows), 1e-9, dtype=np.float32) / np.array(
            usual, np.float32
        )
        return np.fmin(-PRICE_SLOPE * np.minimum(np.abs(np.log2(ratios)), MAX_DOUBLINGS), 0)
