"""How far a mean could be off, given that the samples of one session are not independent."""

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
RESAMPLES = 1000
# More sessions than this are drawn in random bundles, which gives the same interval in bounded time.
MAX_BUCKETS = 2000


def mean_intervals(values: np.ndarray, sessions: np.ndarray) -> NDArray[np.float64] | None:
    """The `[low, high]` of each row's mean, from resampling whole sessions. None with fewer than two.

    `values` is `[rows, samples]`, and `sessions` has a number for each sample's session.
    """
    distinct, numbers = np.unique(sessions, return_inverse=True)
    if len(distinct) < 2:
        return None
    random = np.random.default_rng(0)
    count = min(len(distinct), MAX_BUCKETS)
    bundles = (random.permutation(len(distinct)) % count)[numbers]
    drawn = random.integers(count, size=(RESAMPLES, count)) + count * np.arange(RESAMPLES)[:, None]
    copies = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
    totals = np.stack([np.bincount(bundles, row) for row in values], axis=1)
    means = copies @ totals / (copies @ np.bincount(bundles))[:, None]
    return np.quantile(means, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0).T


def mean_interval(values: np.ndarray, sessions: np.ndarray) -> tuple[float, float] | None:
    """The same for one value a sample. To compare two models, give the differences of their values."""
    intervals = mean_intervals(values[None], sessions)
    return None if intervals is None else (float(intervals[0, 0]), float(intervals[0, 1]))
