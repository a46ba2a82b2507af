"""Epsilon-greedy exploration: a fixed share of places, at a list's end, goes to items that are too new to judge."""

from collections import defaultdict
from collections.abc import Mapping
from math import log

import numpy as np

from .batch import Query
from .components import Component
from .item_index import ItemIndex
from .signals.popularity import TrainedShares

SHARE = 0.05
MIN_K = 3
# An item gets this many showings, and as many again for each session that clicks it, until it has enough of those.
SHOWINGS, ENOUGH_SESSIONS = 200, 10
MAX_POOL = 2_000  # the newest; the others wait their turn
LIKE_ITEMS, READ_PICKS = 4, 5
DRAWS = 3  # the one nearest to the last click's price is shown


class Exploration(Component):
    """An item suits a session if it shares a level of its last click's category, or has text like its best picks."""

    reads_live_counts = True

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self._trained = TrainedShares(index)
        self.is_outdated = False
        self._left: dict[int, int] = {}  # the showings, by row
        self._by_level: dict[int, list[int]] = {}
        self._by_like_item: dict[int, list[int]] = {}

    def refresh(self, rows: np.ndarray) -> None:
        self.is_outdated = True

    def _untried(self, showings: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
        catalogue, live = self.catalogue, self.index.live
        shown, tried = np.zeros(catalogue.capacity, np.int64), catalogue.rows(list(showings))
        shown[tried] = np.fromiter(showings.values(), np.int64, len(showings))
        rows = np.flatnonzero(catalogue.offered & (~self.index.is_trained | (shown > 0)))
        trained = self._trained.counts(rows)
        sessions = np.ceil(trained) + (live.of(live.counts.sessions, rows) if live else 0)
        left = SHOWINGS * (1 + sessions.astype(np.int64)) - shown[rows]
        is_open = (left > 0) & (sessions < ENOUGH_SESSIONS) & ((trained == 0) | (shown[rows] > 0))
        is_open &= self._trained.total > 1  # where nothing has clicks, every place is a trial already
        return rows[is_open][-MAX_POOL:], left[is_open][-MAX_POOL:]

    def choose_pool(self, showings: Mapping[str, int]) -> None:
        """`showings` says by id how often items have been tried. Until this is called, none is."""
        rows, left = self._untried(showings)
        self._left, self.is_outdated = dict(zip(rows.tolist(), left.tolist(), strict=True)), False
        by_level, by_like_item = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
        levels = self.index.paths[:, rows]
        if text := self.index.text:
            like = text.like_items(rows)[:, :LIKE_ITEMS]
            is_like = like["share"] > 0
            for anchor, row in zip(
                like["row"][is_like].tolist(), rows[is_like.nonzero()[0]].tolist(), strict=True
            ):
                by_like_item[anchor].append(row)
            # Having no category is something in common only where nothing else is known.
            levels = levels * ((self.catalogue.categories.column[rows] > 0) | ~is_like.any(axis=1))
        for level, row in zip(levels[levels != 0].tolist(), rows[levels.nonzero()[1]].tolist(), strict=True):
            by_level[level].append(row)
        self._by_level, self._by_like_item = dict(by_level), dict(by_like_item)

    def _suitable(self, query: Query, last: int) -> list[list[int]]:
        near = last, *(row for row, _, _ in query.rules.picks[:READ_PICKS])
        levels = self.index.paths[:, last].tolist()
        return [*filter(None, (*map(self._by_level.get, levels), *map(self._by_like_item.get, near)))]

    def _price_gap(self, row: int, last: int) -> float:
        price, usual = self.catalogue.prices.item(row), self.catalogue.prices.item(last)
        return abs(log(price / usual)) if price > 0 and usual > 0 else 0.0

    def place(self, query: Query) -> None:
        """The same session gets the same items, on any worker."""
        rules, clicks, steering = query.rules, query.input.rows, self.index.steering
        if not self._left or rules.missing or len(rules.picks) < MIN_K or not clicks or clicks[-1] < 0:
            return
        last, seed = clicks[-1], hash((*clicks, len(query.events))) & 2**61 - 1
        places = int(SHARE * len(rules.picks) + seed % 1009 / 1009)
        if not places or not (lists := self._suitable(query, last)):
            return
        for _ in range(places):
            drawn = []
            for _ in range(DRAWS):
                seed = hash((seed, DRAWS)) & 2**61 - 1
                rows = lists[seed % len(lists)]
                row = rows[(seed >> 16) % len(rows)]
                is_buried = steering and query.steering and steering.is_buried(query.steering, row)
                if self._left[row] > 0 and rules.allows(row) and not is_buried:
                    drawn.append(row)
            if drawn:
                row = min(drawn, key=lambda each: self._price_gap(each, last))
                rules.replace(len(rules.picks) - 1 - len(query.explored), row)
                query.explored.append(row)
                self._left[row] -= 1
