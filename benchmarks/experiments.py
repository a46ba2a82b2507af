"""A seeded simulation of the sequential test, looked at once a day: false winners, and how good its forecast is.

python -m benchmarks.experiments [--runs 1000]
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pasbr.service.experiments.enrolment import UNIT_BUCKETS
from pasbr.service.experiments.sequential import Comparison, Sample, compare, is_mismatched

from .speed.output import print_table

DAYS = 30
FORECAST_DAY, LAST_DAY = 3, 90  # of a run with a true lift


class Shop(NamedTuple):
    sessions: int  # a day
    conversion: float = 0.03
    share: float = 0.5
    spread: float = 0.8  # of the logarithm of an order's value
    wholesale: float = 0.0  # the share of orders that are a hundred times as large
    regulars: int = (
        0  # signed-in users, who make half of the sessions and differ widely in how often they buy
    )


SHOPS = {
    "5,000 sessions a day": Shop(5000),
    "100 sessions a day": Shop(100),
    "A share of 10%": Shop(5000, share=0.1),
    "300 a day, a share of 5%": Shop(300, share=0.05),
    "Wholesale orders": Shop(5000, spread=1.2, wholesale=0.002),
    "2,000 regulars": Shop(5000, regulars=2000),
}
LIFTS = {"More orders": (1.1, 1.0), "Larger orders": (1.0, 1.1)}


def daily_samples(
    shop: Shop, random: np.random.Generator, days: int, lift: tuple[float, float] = (1, 1)
) -> Iterator[list[Sample]]:
    """Both arms as they stand each evening. `lift` multiplies the experiment's conversion and its order values."""

    def visitors(count: int) -> tuple[np.ndarray, np.ndarray]:
        return random.random(count) < shop.share, random.integers(UNIT_BUCKETS, size=count)

    regulars = (*visitors(shop.regulars), random.gamma(0.5, 2, shop.regulars))
    samples = [Sample(np.zeros(UNIT_BUCKETS, int), np.zeros(0, int), np.zeros(0))] * 2
    for _ in range(days):
        arms, buckets, keenness = *visitors(shop.sessions), np.ones(shop.sessions)
        if shop.regulars:
            who = random.integers(shop.regulars, size=shop.sessions // 2)
            for column, theirs in zip((arms, buckets, keenness), regulars, strict=True):
                column[: len(who)] = theirs[who]
        buys = random.random(shop.sessions) < shop.conversion * keenness * np.where(arms, lift[0], 1)
        for arm, before in enumerate(samples):
            ordering = buckets[buys & (arms == arm)]
            values = random.lognormal(4, shop.spread, len(ordering)) * (lift[1] if arm else 1)
            values[random.random(len(values)) < shop.wholesale] *= 100
            samples[arm] = Sample(
                before.sessions + np.bincount(buckets[arms == arm], minlength=UNIT_BUCKETS),
                np.concatenate([before.order_buckets, ordering]),
                np.concatenate([before.order_values, values]),
            )
        yield samples


def _is_decided(comparison: Comparison | None) -> bool:
    return comparison is not None and comparison.verdict != "undecided"


def false_alarms(shop: Shop, runs: int) -> tuple[float, float]:
    """With equal arms, the shares of runs that on any day name a winner, and that warn of the arms' sizes."""
    alarms = np.zeros((runs, 2), bool)
    for seed in range(runs):
        for live, other in daily_samples(shop, np.random.default_rng(seed), DAYS):
            alarms[seed] |= (
                _is_decided(compare(live, other)),
                is_mismatched(live.sessions, other.sessions, shop.share),
            )
    winners, mismatches = alarms.mean(axis=0).tolist()
    return winners, mismatches


def days_to_find(shop: Shop, lift: tuple[float, float], runs: int) -> tuple[np.ndarray, np.ndarray]:
    """For each run, the day that was forecast early on, and the day on which the better arm won; or infinity."""
    forecast, found = np.full(runs, float(FORECAST_DAY)), np.full(runs, np.inf)
    for seed in range(runs):
        for day, samples in enumerate(daily_samples(shop, np.random.default_rng(seed), LAST_DAY, lift), 1):
            comparison = compare(*samples)
            if comparison and not comparison.forecast:
                found[seed] = day if comparison.verdict == "experiment" else np.inf
                break
            if comparison and comparison.forecast and day == FORECAST_DAY:
                forecast[seed] += comparison.forecast.more_sessions / shop.sessions
    return forecast, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print_table(
        f"Equal arms, {runs:,} runs of {DAYS} days",
        ["Shop", "False winners", "False warnings of a mismatch"],
        [[name, *(f"{share:.1%}" for share in false_alarms(shop, runs))] for name, shop in SHOPS.items()],
    )
    rows = []
    for name, lift in LIFTS.items():
        forecast, found = days_to_find(Shop(10_000), lift, runs)
        on_time = (f"{np.mean(found <= factor * forecast):.0%}" for factor in (1, 2))
        rows.append([name, f"{np.median(forecast):.0f}", f"{np.median(found):.0f}", *on_time])
    print_table(
        f"A true lift of 10%, {runs:,} runs of 10,000 sessions a day",
        [
            "From",
            f"Median day forecast on day {FORECAST_DAY}",
            "Median day found",
            "Found by then",
            "By twice that",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
