"""A model's vocabulary: how categories become numbers, and prices percentiles within their category."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..data.items import category_path
from .features import PRICE_LEVELS, UNKNOWN_PERCENTILE, ItemFeatures

Floats = NDArray[np.float64]
Names = Sequence[str | None]
Path = tuple[str, ...]

# A category with fewer prices than this is ranked among those of the level above it.
MIN_PRICES = 5


def price_levels(percentiles: NDArray[np.float32]) -> NDArray[np.int64]:
    levels = np.minimum(percentiles * PRICE_LEVELS, PRICE_LEVELS - 1).astype(np.int64) + 1
    return np.where(percentiles < 0, 0, levels)


def _upwards(name: str | None) -> Iterator[Path]:
    """A category's path, and then each level above it."""
    path = category_path(name)
    return (path[:depth] for depth in range(len(path), 0, -1))


def _priced_rows(categories: Names, prices: Floats) -> dict[str | None, list[int]]:
    rows = defaultdict(list)
    for row in np.flatnonzero(~np.isnan(prices)).tolist():
        rows[categories[row]].append(row)
    return rows


def _curve(prices: Floats) -> tuple[Floats, Floats]:
    """Distinct prices and their mid-ranks. Beyond them, half the lowest is 0 and twice the highest is 1."""
    distinct, counts = np.unique(prices, return_counts=True)
    percentiles = (counts.cumsum() - counts / 2) / len(prices)
    return np.r_[distinct[0] / 2 - 1e-9, distinct, distinct[-1] * 2 + 1e-9], np.r_[0.0, percentiles, 1.0]


class PriceScale:
    """Frozen with the model's catalogue, so that one edit moves one item."""

    def __init__(self, categories: Names, prices: Floats, follows_paths: bool) -> None:
        rows, below = _priced_rows(categories, prices), defaultdict[Path, list[int]](list)
        self._known, self._curves = set(categories), {name: _curve(prices[own]) for name, own in rows.items()}
        self._whole_shop = _curve(prices[~np.isnan(prices)]) if rows else None
        if follows_paths and any(len(category_path(name)) > 1 for name in rows):
            for name, own in rows.items():
                for path in _upwards(name):
                    below[path] += own
        self._levels = {path: _curve(prices[own]) for path, own in below.items() if len(own) >= MIN_PRICES}
        for name, own in rows.items():
            if len(own) < MIN_PRICES:
                self._curves[name] = self._above(name) or self._curves[name]

    @property
    def has_prices(self) -> bool:
        return self._whole_shop is not None

    def _above(self, category: str | None) -> tuple[Floats, Floats] | None:
        return next(filter(None, map(self._levels.get, _upwards(category))), None)

    def _curve_of(self, category: str | None) -> tuple[Floats, Floats]:
        """A new category with no known level above it counts as none. The scale must have prices."""
        found = self._curves.get(category) or self._above(category)
        found = found or (category not in self._known and self._curves.get(None)) or self._whole_shop
        assert found is not None
        return found

    def percentiles(self, categories: Names, prices: Floats) -> NDArray[np.float32]:
        percentiles = np.full(len(prices), UNKNOWN_PERCENTILE, np.float32)
        if self.has_prices:
            for name, rows in _priced_rows(categories, prices).items():
                percentiles[rows] = np.interp(prices[rows], *self._curve_of(name))
        return percentiles

    def price_at(self, category: str | None, percentile: float) -> float:
        """The price at a percentile, within the category's range."""
        prices, percentiles = self._curve_of(category)
        return float(np.interp(percentile, percentiles[1:-1], prices[1:-1]))


class Vocabulary:
    def __init__(
        self, categories: Names, prices: Sequence[float | None], *, follows_paths: bool = True
    ) -> None:
        """From the items that the model is trained with."""
        sizes, self.follows_paths = Counter(name for name in categories if name is not None), follows_paths
        # Number 0 is for no category, and for a new one that is not below a known level.
        self.category_names: list[str | None] = [None, *sorted(sizes)]
        self.numbers = {name: number for number, name in enumerate(self.category_names)}
        self._largest_below: dict[Path, int] = {}
        for name, _ in sizes.most_common() if follows_paths else ():
            for path in _upwards(name):
                self._largest_below.setdefault(path, self.numbers[name])
        self.scale = PriceScale(categories, np.array(prices, np.float64), follows_paths)

    def _number(self, name: str | None) -> int:
        if name in self.numbers:
            return self.numbers[name]
        return next(filter(None, map(self._largest_below.get, _upwards(name))), 0)

    def category_numbers(self, names: Names) -> NDArray[np.int64]:
        """A new category is read as the largest one under the nearest known level of its path."""
        numbers = {name: self._number(name) for name in set(names)}
        return np.array([numbers[name] for name in names], np.int64)

    def features(
        self, id_embeddings: NDArray[np.float32], categories: Names, prices: Sequence[float | None] | Floats
    ) -> ItemFeatures[np.ndarray]:
        """Of any items, whether the model was trained with them or not."""
        percentiles = self.scale.percentiles(categories, np.array(prices, np.float64))
        return ItemFeatures(
            id_embeddings, self.category_numbers(categories), price_levels(percentiles), percentiles
        )
