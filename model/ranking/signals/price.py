"""`price_fit`: what an item loses for missing the session's price tolerance, which backs off along category paths."""

import numpy as np

from ...features import AGE_DECAY, PARENT_WEIGHT, SLOPE_SCALE
from ..batch import Batch
from ..components import Signal
from ..item_index import ItemIndex

EARLIER_WEIGHT = np.float32(0.15)  # of an item in the customer's history, beside the last click's 1


def tolerances(batch: Batch, paths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `[levels, queries, candidates]` paths: the price percentile that each session goes for there, and
    whether it has a priced click in that very category. Each level leans on the one above it."""
    percentiles = batch.inputs.percentiles
    weights = (percentiles >= 0) * AGE_DECAY ** np.arange(percentiles.shape[1], dtype=np.float32)
    clicked_paths = batch.inputs.paths
    if (earlier := batch.earlier_rows).size:
        listed = np.where(earlier >= 0, batch.index.percentiles.take(earlier), np.float32(-1))
        percentiles, weights = (
            np.hstack([percentiles, listed]),
            np.hstack([weights, (listed >= 0) * EARLIER_WEIGHT]),
        )
        clicked_paths = np.concatenate([clicked_paths, batch.index.paths.take(earlier, axis=1)], axis=2)
    sums = np.stack([weights, weights * percentiles], axis=1)
    totals = sums.sum(axis=2, keepdims=True)
    tolerance, visited = totals[:, 1] / np.maximum(totals[:, 0], 1e-30), np.False_
    for clicked, level in zip(clicked_paths, paths, strict=True):
        is_level = level != 0
        within = sums @ (clicked[:, :, None] == level[:, None, :]).astype(np.float32) * is_level[:, None]
        tolerance = (within[:, 1] + PARENT_WEIGHT * tolerance) / (within[:, 0] + PARENT_WEIGHT)
        visited = np.where(is_level, within[:, 0] > 0, visited)
    return tolerance, np.asarray(visited)


class PriceFit(Signal):
    """It is 0 for an unknown price, and for a session without one."""

    name = "price_fit"

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        slopes, emphasis = (
            index.model.price_slopes,
            np.array([1, index.model.config.price_emphasis], np.float32),
        )
        self._slopes = None if slopes is None else -SLOPE_SCALE * np.abs(slopes) * emphasis

    def by_visit(self, batch: Batch, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and whether each candidate's category is one that its session has visited."""
        if self._slopes is None:
            return np.zeros(rows.shape, np.float32), np.zeros(rows.shape, bool)
        tolerance, visited = tolerances(batch, self.index.paths.take(rows, axis=1))
        percentiles = self.index.percentiles.take(rows)
        is_known = (percentiles >= 0) & (batch.inputs.percentiles >= 0).any(axis=1, keepdims=True)
        gaps = (percentiles - tolerance) * is_known
        return self._slopes.take(2 * (gaps < 0) + visited) * np.abs(gaps), visited

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        return self.by_visit(batch, rows)[0]
