"""Money to price rank and back, inside each category."""

import numpy as np
from numpy.typing import NDArray

from .features import PRICE_LEVELS, UNKNOWN_PERCENTILE

Floats = NDArray[np.float64]


def price_levels(ranks: NDArray[np.float32]) -> NDArray[np.int64]:
    levels = np.minimum(ranks * PRICE_LEVELS, PRICE_LEVELS - 1).astype(np.int64) + 1
    return np.where(ranks < 0, 0, levels)


def _groups(categories: NDArray[np.int64], prices: Floats) -> dict[int, NDArray[np.intp]]:
    """The priced rows of each category."""
    rows = np.flatnonzero(~np.isnan(prices))
    rows = rows[np.argsort(categories[rows], kind="stable")]
    numbers, starts = np.unique(categories[rows], return_index=True)
    return dict(zip(numbers.tolist(), np.split(rows, starts)[1:], strict=True))


def _curve(prices: Floats) -> tuple[Floats, Floats]:
    """Distinct prices and their mid-ranks. Beyond them, half the lowest is 0 and twice the highest is 1."""
    distinct, counts = np.unique(prices, return_counts=True)
    ranks = (counts.cumsum() - counts / 2) / len(prices)
    return np.r_[distinct[0] / 2 - 1e-9, distinct, distinct[-1] * 2 + 1e-9], np.r_[0.0, ranks, 1.0]


class PriceScale:
    """Frozen with the model's catalogue, so that one edit re-ranks one item."""

    def __init__(self, categories: NDArray[np.int64], prices: Floats) -> None:
        self._curves = {number: _curve(prices[rows]) for number, rows in _groups(categories, prices).items()}
        # For a category that had no prices.
        self._whole_shop = _curve(prices[~np.isnan(prices)]) if self._curves else None

    @property
    def has_prices(self) -> bool:
        return self._whole_shop is not None

    def ranks(self, categories: NDArray[np.int64], prices: Floats) -> NDArray[np.float32]:
        ranks = np.full(len(prices), UNKNOWN_PERCENTILE, np.float32)
        if self._whole_shop is not None:
            for number, rows in _groups(categories, prices).items():
                ranks[rows] = np.interp(prices[rows], *self._curves.get(number, self._whole_shop))
        return ranks

    def price_at(self, category: int, rank: float) -> float:
        """The price at a rank, within the category's range. The scale must have prices."""
        assert self._whole_shop is not None
        prices, ranks = self._curves.get(category, self._whole_shop)
        return float(np.interp(rank, ranks[1:-1], prices[1:-1]))
