"""The items that stand in for the whole catalogue in a batch's softmax."""

import numpy as np
from numpy.typing import NDArray


class NegativeSampler:
    """Draws `size` distinct items, each with a chance that follows √(its clicks + 1).

    Taking log(chance) off their scores makes the softmax's denominator unbiased. A catalogue of `size` items
    or fewer is drawn whole, which is the full softmax.
    """

    def __init__(self, clicks: NDArray[np.int64], size: int, random: np.random.Generator) -> None:
        self._random = random
        self._size = min(size or len(clicks), len(clicks))
        weights = np.sqrt(clicks + 1.0)
        # The heaviest items are certain; the others share the places that are left.
        falling = np.sort(weights)[::-1]
        remaining = falling[::-1].cumsum()[::-1]
        scale = ((self._size - np.arange(self._size)) / remaining[: self._size]).max()
        probabilities = np.minimum(weights * scale, 1.0)
        self.log_q = np.log(probabilities).astype(np.float32)
        self._order = random.permutation(len(clicks))
        self._bounds = probabilities[self._order].cumsum()

    def draw(self) -> NDArray[np.int64]:
        if self._size == len(self._order):
            return np.arange(self._size)
        # Systematic sampling: evenly spaced points never fall on one item twice.
        points = self._random.uniform(1e-6, 1 - 1e-6) + np.arange(self._size)
        return self._order.take(self._bounds.searchsorted(points), mode="clip")
