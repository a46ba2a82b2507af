"""A model's vocabulary: how categories become numbers, and prices percentiles within their category."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .features import PRICE_LEVELS, UNKNOWN_PERCENTILE, ItemFeatures

Floats = NDArray[np.float64]


def price_levels(percentiles: NDArray[np.float32]) -> NDArray[np.int64]:
    levels = np.minimum(percentiles * PRICE_LEVELS, PRICE_LEVELS - 1).astype(np.int64) + 1
    return np.where(percentiles < 0, 0, levels)


def _groups(categories: NDArray[np.int64], prices: Floats) -> dict[int, NDArray[np.intp]]:
    """The priced rows of each category."""
    rows = np.flatnonzero(~np.isnan(prices))
    rows = rows[np.argsort(categories[rows], kind="stable")]
    numbers, starts = np.unique(categories[rows], return_index=True)
    return dict(zip(numbers.tolist(), np.split(rows, starts)[1:], strict=True))


def _curve(prices: Floats) -> tuple[Floats, Floats]:
    """Distinct prices and their mid-ranks. Beyond them, half the lowest is 0 and twice the highest is 1."""
    distinct, counts = np.unique(prices, return_counts=True)
    percentiles = (counts.cumsum() - counts / 2) / len(prices)
    return np.r_[distinct[0] / 2 - 1e-9, distinct, distinct[-1] * 2 + 1e-9], np.r_[0.0, percentiles, 1.0]


class PriceScale:
    """Frozen with the model's catalogue, so that one edit moves one item."""

    def __init__(self, categories: NDArray[np.int64], prices: Floats) -> None:
        self._curves = {number: _curve(prices[rows]) for number, rows in _groups(categories, prices).items()}
        # For a category that had no prices.
        self._whole_shop = _curve(prices[~np.isnan(prices)]) if self._curves else None

    @property
    def has_prices(self) -> bool:
        return self._whole_shop is not None

    def percentiles(self, categories: NDArray[np.int64], prices: Floats) -> NDArray[np.float32]:
        percentiles = np.full(len(prices), UNKNOWN_PERCENTILE, np.float32)
        if self._whole_shop is not None:
            for number, rows in _groups(categories, prices).items():
                percentiles[rows] = np.interp(prices[rows], *self._curves.get(number, self._whole_shop))
        return percentiles

    def price_at(self, category: int, percentile: float) -> float:
        """The price at a percentile, within the category's range. The scale must have prices."""
        assert self._whole_shop is not None
        prices, percentiles = self._curves.get(category, self._whole_shop)
        return float(np.interp(percentile, percentiles[1:-1], prices[1:-1]))


class Vocabulary:
    def __init__(self, categories: Sequence[str | None], prices: Sequence[float | None]) -> None:
        """From the items that the model is trained with."""
        # Number 0 is for no category, and for one that came after training.
        self.category_names: list[str | None] = [
            None,
            *sorted({name for name in categories if name is not None}),
        ]
        self._numbers = {name: number for number, name in enumerate(self.category_names)}
        self.scale = PriceScale(self.category_numbers(categories), np.array(prices, np.float64))

    def category_numbers(self, names: Sequence[str | None]) -> NDArray[np.int64]:
        return np.array([self._numbers.get(name, 0) for name in names], np.int64)

    def features(
        self,
        id_embeddings: NDArray[np.float32],
        categories: Sequence[str | None],
        prices: Sequence[float | None] | Floats,
    ) -> ItemFeatures[np.ndarray]:
        """Of any items, whether the model was trained with them or not."""
        numbers = self.category_numbers(categories)
        percentiles = self.scale.percentiles(numbers, np.array(prices, np.float64))
        return ItemFeatures(id_embeddings, numbers, price_levels(percentiles), percentiles)
