"""The items that a model was trained with, and how their categories and prices become features."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..data.items import ItemTable
from .features import ItemFeatures
from .price_scale import PriceScale, price_levels


class Catalogue:
    def __init__(self, items: ItemTable) -> None:
        self.items = items
        names = items.column("category")
        # Number 0 is for no category, and for one that came after training.
        self.category_names: list[str | None] = [None, *sorted(set(names) - {None})]
        self._category_numbers = {name: number for number, name in enumerate(self.category_names)}
        self.scale = PriceScale(self.category_numbers(names), np.array(items.column("price"), np.float64))

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {item_id: row for row, item_id in enumerate(self.items.ids)}

    @cached_property
    def offered(self) -> NDArray[np.bool_]:
        """The items that may be recommended."""
        return np.array(self.items.column("listed"), bool) & np.array(self.items.column("available"), bool)

    def category_numbers(self, names: Sequence[str | None]) -> NDArray[np.int64]:
        return np.array([self._category_numbers.get(name, 0) for name in names], np.int64)

    def describe(
        self, own: NDArray[np.float32], categories: Sequence[str | None], prices: Sequence[float | None]
    ) -> ItemFeatures[np.ndarray]:
        """The features of any items, in the catalogue or not, as this model sees them."""
        numbers = self.category_numbers(categories)
        ranks = self.scale.ranks(numbers, np.array(prices, np.float64))
        return ItemFeatures(own, numbers, price_levels(ranks), ranks)

    def features(self, own: NDArray[np.float32]) -> ItemFeatures[np.ndarray]:
        return self.describe(own, self.items.column("category"), self.items.column("price"))


def is_readable(items: ItemFeatures[np.ndarray]) -> NDArray[np.bool_]:
    """Whether a click on each item tells the network anything. Other clicks are left out of a session."""
    return items.own.any(axis=1) | (items.category > 0) | (items.level > 0)
