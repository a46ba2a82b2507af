"""A sequential test of revenue for each session: a normal-mixture confidence sequence on capped orders.

A confidence sequence holds the true difference at all times at once, so that anyone may look as often as they like, and
stop once it leaves out zero. It is the interval of the mixture sequential probability ratio test (mSPRT).
"""

import math
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
# The mixture's standard deviation, as a share of the mean. Any value is valid. This one finds a large difference
# within hundreds of sessions, and needs about a sixth more for one of 10% than the value that is best for that.
MIXTURE_SCALE = 0.3
PLANNED_DIFFERENCE = 0.1  # the forecast is for this, until the data suggest another
CAPPED_SHARE, MIN_CAPPED = 0.01, 3  # of the orders
MISMATCH_Z = 3.5  # strict, since this too is looked at every day


class Sample(NamedTuple):
    """One arm. A hash bucket holds whole users, so buckets are independent where sessions are not."""

    sessions: np.ndarray  # for each bucket
    order_buckets: np.ndarray
    order_values: np.ndarray


class Forecast(NamedTuple):
    difference: float  # as a share of the mean
    more_sessions: int  # in both arms together, after which it is about as likely as not to have shown


class Comparison(NamedTuple):
    """In money for each session, with the orders capped."""

    cap: float
    live: float
    experiment: float
    margin: float
    forecast: Forecast | None  # None once it is decided

    @property
    def difference(self) -> float:
        return self.experiment - self.live

    @property
    def verdict(self) -> str:
        return "undecided" if self.forecast else "experiment" if self.difference > 0 else "live"


def order_cap(values: np.ndarray) -> float:
    """Winsorize at the 99th percentile of both arms' orders. Of few orders the largest are capped too."""
    capped = min(max(int(CAPPED_SHARE * len(values)), MIN_CAPPED), len(values) // 2)
    return float(np.partition(values, -1 - capped)[-1 - capped])


def _moments(sample: Sample, cap: float) -> tuple[int, float, float]:
    """The sessions, their mean revenue, and its cluster-robust variance for one session."""
    revenue = np.bincount(sample.order_buckets, np.minimum(sample.order_values, cap), len(sample.sessions))
    size, clusters = int(sample.sessions.sum()), np.count_nonzero(sample.sessions)
    mean = revenue.sum() / size
    return (
        size,
        float(mean),
        float(((revenue - mean * sample.sessions) ** 2).sum() / size * clusters / (clusters - 1)),
    )


def _margin(variance: float, mean: float) -> float:
    """Half the confidence sequence's width, for an estimate with this variance."""
    information = (MIXTURE_SCALE * mean) ** 2 / variance
    return math.sqrt(variance * (1 + 1 / information) * math.log((1 + information) / ALPHA**2))


def _forecast(seen: float, variance: float, mean: float, sessions: int) -> Forecast:
    """Solve for the sessions at which the margin has shrunk to the difference that is worth waiting for.

    An early lead is mostly noise, so only what is beyond two standard errors raises the planned difference. Once the
    margin nears that, the forecast is for the lead that is seen, or for half the margin.
    """
    planned = min(PLANNED_DIFFERENCE * mean, max(seen, _margin(variance, mean) / 2))
    target, growth = max(planned, seen - 2 * math.sqrt(variance)), 1.0
    for _ in range(20):  # the margin falls about as the square root, so this converges in a few steps
        growth *= _margin(variance / growth, mean) / target
    return Forecast(target / mean, max(1, math.ceil(sessions * (growth - 1))))


def compare(live: Sample, experiment: Sample) -> Comparison | None:
    """None until there is some revenue, and two independent visitors in each arm."""
    values = np.concatenate([live.order_values, experiment.order_values])
    if not values.any() or min(np.count_nonzero(arm.sessions) for arm in (live, experiment)) < 2:
        return None
    cap = order_cap(values[values > 0])
    sizes, means, variances = np.array([_moments(arm, cap) for arm in (live, experiment)]).T
    mean = float(np.average(means, weights=sizes))
    pooled = np.average(variances + (means - mean) ** 2, weights=sizes)
    # Welch's variance is too small for a small arm that has had no order yet, and the pooled one for a small arm that
    # varies more. The floor is for sessions that all spend the same.
    variance = float(max((variances / sizes).sum(), (pooled / sizes).sum(), (mean / sizes.sum()) ** 2))
    seen, margin = float(abs(means[1] - means[0])), _margin(variance, mean)
    forecast = None if seen > margin else _forecast(seen, variance, mean, int(sizes.sum()))
    return Comparison(cap, float(means[0]), float(means[1]), margin, forecast)


def is_mismatched(live: np.ndarray, experiment: np.ndarray, share: float) -> bool:
    """A sample ratio mismatch test on the sessions of each bucket."""
    both = live + experiment
    excess = experiment - share * both
    variance = max((excess**2).sum(), share * (1 - share) * both.sum())
    return bool(abs(excess.sum()) > MISMATCH_Z * math.sqrt(variance))
