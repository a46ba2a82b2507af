"""What the recommended lists hold, beside what the shoppers `clicked`: which items, and at what prices."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import key_matrix
from ...model.features import UNKNOWN_PERCENTILE
from ..evaluation.ranking import Ranking

PRICE_BANDS = 5
MIN_BAND_SAMPLES = 20


def _lists(rankings: Mapping[str, Ranking]) -> dict[str, np.ndarray]:
    """Each as `[samples, items]`."""
    tops = {name: ranking.top for name, ranking in rankings.items()}
    return tops | {"clicked": rankings["validation"].samples.targets[:, None]}


def coverage(
    rankings: Mapping[str, Ranking], clicks: np.ndarray, offered: NDArray[np.bool_]
) -> dict[str, Any]:
    """How many of the offered items appear, and the share of places that the most clicked tenth takes."""
    count = int(offered.sum())
    bestsellers = np.argsort(np.where(offered, -clicks, 1), kind="stable")[: max(1, count // 10)]
    figures: dict[str, Any] = {"offered": count}
    for name, items in _lists(rankings).items():
        places = np.bincount(items[items >= 0], minlength=len(offered)) * offered
        share = 100 * places[bestsellers].sum() / max(1, places.sum())
        figures[name] = {"items": int(np.count_nonzero(places)), "top_tenth": round(float(share), 2)}
    return figures


def price_following(rankings: Mapping[str, Ranking], price_ranks: np.ndarray) -> list[dict[str, Any]]:
    """For bands of sessions from thrifty to lavish, the mean price rank of what followed, in percent.

    A session's own items are left out, since offering them again would follow its prices for free.
    """
    samples = rankings["validation"].samples
    chosen = np.flatnonzero(samples.ends >= samples.begins)
    if not len(chosen):
        return []
    keys = key_matrix(samples.clicks, samples.begins[chosen], samples.ends[chosen])
    ranks = np.ma.masked_equal(
        np.append(price_ranks, UNKNOWN_PERCENTILE), UNKNOWN_PERCENTILE
    )  # padding reads the last
    means = {"session": ranks[keys].mean(axis=1)}
    for name, items in _lists(rankings).items():
        is_own = np.stack([(keys == column[:, None]).any(axis=1) for column in items[chosen].T], axis=1)
        means[name] = ranks[np.where(is_own, -1, items[chosen])].mean(axis=1)
    numbers = np.minimum(means["session"].filled(-1) * PRICE_BANDS // 1, PRICE_BANDS - 1)
    bands = []
    for number in range(PRICE_BANDS):
        inside = {name: each[numbers == number].compressed() for name, each in means.items()}
        if min(map(len, inside.values())) >= MIN_BAND_SAMPLES:
            figures = {name: round(100 * float(each.mean()), 2) for name, each in inside.items()}
            bands.append({"samples": len(inside["session"])} | figures)
    return bands
