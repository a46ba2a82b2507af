"""The candidate sources that can reach the whole catalogue. Sparse signals are sources too: see signals/."""

import numpy as np

from ...data.filters import Eligible
from .batch import Batch
from .components import Candidates, Source
from .head import Head

TIE = 1e-4


class NearestItems(Source):
    """Maximum inner product search around the session's vector."""

    reaches_all = True

    def candidates(self, batch: Batch, head: Head, size: int) -> Candidates:
        rows, bounds = self.index.search(batch.encoding, batch.eligible, size)
        # In order, so that equal scores come out the same way in any batch.
        return Candidates(np.sort(rows, axis=1), np.isfinite(bounds).tolist(), bounds + head.slack)


class TopItems(Source):
    """The items with the highest bias, for a head whose signals all depend on the item alone."""

    reaches_all = True

    def _first(self, order: np.ndarray, eligible: Eligible, count: int) -> np.ndarray:
        depth = 2 * count
        while True:
            found = order[:depth][eligible.mask.take(order[:depth])]
            if len(found) >= min(count, eligible.count):
                return found
            depth *= 8

    def candidates(self, batch: Batch, head: Head, size: int) -> Candidates:
        eligible = batch.eligible
        found = {each: self._first(head.order_by_bias(), each, size + 1) for each in set(eligible)}
        candidates = Candidates.of_lists([found[each] for each in eligible], size)
        if self.index.steering is None:
            return candidates
        # Under boosts, an item that is left out may outscore those that are named. One that ties with them does not.
        bounds = {
            each: head.item_bias(rows[size:][:1]).max(initial=-np.inf) - TIE for each, rows in found.items()
        }
        return candidates._replace(upper_bounds=np.array([bounds[each] for each in eligible]))


class ExhaustiveSearch(Source):
    """Scores every eligible item, and keeps the best. For a head whose signals are cheap."""

    reaches_all = True

    def candidates(self, batch: Batch, head: Head, size: int) -> Candidates:
        found = []
        for number, query in enumerate(batch.queries):
            alone, rows = batch.select([number]), query.rules.eligible.rows
            (scores,) = head.score(alone, head.signals(alone, rows[None], {})).total
            if len(rows) > size + 1:
                is_best = scores >= np.partition(scores, -size - 1)[-size - 1]
                rows, scores = rows[is_best], scores[is_best]
            found.append(rows[np.argsort(-scores, kind="stable")])
        return Candidates.of_lists(found, size)
