"""HR, MRR and NDCG from the targets' ranks, in percent, and their intervals by a cluster bootstrap over sessions."""

import numpy as np
from numpy.typing import NDArray

CUTOFFS = (5, 10, 20)
CONFIDENCE = 0.95
RESAMPLES = 1000
# More sessions than this are drawn in random buckets, which gives the same interval in bounded time.
MAX_BUCKETS = 2000


def gains(ranks: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric's value for each sample."""
    discounts = {"hr": np.ones(len(ranks)), "mrr": 1 / ranks, "ndcg": 1 / np.log2(ranks + 1.0)}
    return {
        f"{name}@{cutoff}": 100 * discount * (ranks <= cutoff)
        for name, discount in discounts.items()
        for cutoff in CUTOFFS
    }


def metrics(ranks: np.ndarray) -> dict[str, float | None]:
    """`samples`, and each metric's mean; None without samples."""
    means = {
        name: round(float(each.mean()), 2) if len(ranks) else None for name, each in gains(ranks).items()
    }
    return {"samples": len(ranks)} | means


def mean_intervals(values: np.ndarray, sessions: np.ndarray) -> NDArray[np.float64] | None:
    """The `[low, high]` of each row's mean, from resampling whole sessions. None with fewer than two.

    `values` is `[rows, samples]`, and `sessions` has a number for each sample's session.
    """
    distinct, numbers = np.unique(sessions, return_inverse=True)
    if len(distinct) < 2:
        return None
    random = np.random.default_rng(0)
    count = min(len(distinct), MAX_BUCKETS)
    buckets = (random.permutation(len(distinct)) % count)[numbers]
    drawn = random.integers(count, size=(RESAMPLES, count)) + count * np.arange(RESAMPLES)[:, None]
    copies = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
    totals = np.stack([np.bincount(buckets, row) for row in values], axis=1)
    means = copies @ totals / (copies @ np.bincount(buckets))[:, None]
    return np.quantile(means, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0).T


def mean_interval(values: np.ndarray, sessions: np.ndarray) -> tuple[float, float] | None:
    """The same for one value a sample. To compare two models, give the differences of their values."""
    intervals = mean_intervals(values[None], sessions)
    return None if intervals is None else (float(intervals[0, 0]), float(intervals[0, 1]))
