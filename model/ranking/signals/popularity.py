"""The fallback, for a session that the model can make nothing of."""

from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np

from ....data.catalogue import LiveCatalogue
from ....service.stores.clicks import Click
from ..rules import Selection
from ..session_input import as_shown, interests

RECENT_CLICKS = 5
FIRST_TRY = 256
# More than popularity and price can make up for, at the usual price weight.
CATEGORY_BONUS = 25.0
# What an item loses for each doubling or halving of the session's price, up to three of them.
PRICE_SLOPE, MAX_DOUBLINGS = 1.5, 3.0


class Popular:
    def __init__(self, catalogue: LiveCatalogue) -> None:
        self._catalogue = catalogue
        self._scores, self._order = np.zeros(0), np.zeros(0, np.intp)

    def fill(self, selection: Selection, clicks: Sequence[Click]) -> None:
        """What is popular lately; first within the session's categories and near its prices, where known."""
        catalogue = self._catalogue
        if len(self._scores) != len(catalogue.popularity):
            self._scores = np.log1p(catalogue.popularity)
            self._order = np.argsort(-self._scores, kind="stable")
        shown = [as_shown(click, catalogue) for click in interests(clicks)[-RECENT_CLICKS:]]
        categories = {category for category, _ in shown if category}
        prices = [max(price, 1e-9) for _, price in shown if price]
        if not categories and not prices:
            selection.fill(self._order, self._scores)
            return
        fits = np.zeros_like(self._scores)
        if prices:
            ratios = np.maximum(catalogue.prices, 1e-9, dtype=np.float32) / geometric_mean(prices)
            doublings = np.minimum(np.abs(np.log2(ratios)), MAX_DOUBLINGS)
            fits = np.fmin(-PRICE_SLOPE * selection.price_weight * doublings, 0)  # 0 for an unknown price
        scores = (
            self._scores + np.float32(CATEGORY_BONUS) * catalogue.categories.having_any(categories) + fits
        )
        rows = selection.eligible.rows
        # The best few nearly always fill the reply, and sorting them all would take ten times as long.
        eligible_scores = scores.take(rows)
        floor = np.partition(eligible_scores, -FIRST_TRY)[-FIRST_TRY] if len(rows) > FIRST_TRY else -np.inf
        for some in (eligible_scores >= floor, eligible_scores < floor):
            if selection.missing:
                selection.fill(rows[some][np.argsort(-eligible_scores[some], kind="stable")], scores, fits)
