"""The sequential test, in a short run of its simulation and on cases made by hand."""

import numpy as np
import pytest

from benchmarks.experiments import LIFTS, SHOPS, Shop, days_to_find, false_alarms
from pasbr.service.experiments.sequential import Sample, compare, is_mismatched


def arm(sessions, *orders):
    """Each session has a bucket of its own, and the first have an order each."""
    return Sample(np.ones(sessions, int), np.arange(len(orders)), np.array(orders, float))


@pytest.mark.parametrize("shop", ["300 a day, a share of 5%", "2,000 regulars"])
def test_equal_arms_rarely_get_a_winner_in_30_daily_looks(shop):
    winners, mismatches = false_alarms(SHOPS[shop], runs=80)
    assert winners <= 0.05 and mismatches <= 0.02


def test_a_lift_of_a_tenth_is_found_about_when_it_was_forecast():
    forecast, found = days_to_find(Shop(10_000), LIFTS["More orders"], runs=40)
    assert 2 / 3 <= np.median(found) / np.median(forecast) <= 3 / 2
    assert np.mean(found <= 2 * forecast) >= 0.7


def test_one_large_order_neither_decides_nor_hides_a_verdict():
    assert compare(arm(500, *[20] * 25), arm(500, *[20] * 24, 1e6)).verdict == "undecided"
    assert compare(arm(500, *[20] * 100), arm(500, *[20] * 24, 1e6)).verdict == "live"


def test_a_clear_lead_needs_no_minimum_and_a_thin_one_gives_no_verdict():
    assert compare(arm(30), arm(30, *[5] * 30)).verdict == "experiment"
    assert compare(arm(3), arm(3, 5, 5, 5)).verdict == "undecided"
    assert compare(arm(2000, *[20] * 60), arm(40)).verdict == "undecided"
    assert compare(arm(9, *[5] * 9), arm(9, *[5] * 9)).verdict == "undecided"
    assert compare(arm(50), arm(50, 0)) is compare(arm(50, 5), arm(1, 5)) is None


def test_one_user_of_many_sessions_counts_as_one():
    regular = Sample(np.array([100, *[1] * 400]), np.zeros(100, int), np.full(100, 20.0))
    assert compare(arm(500, *[20] * 10), regular).verdict == "undecided"
    assert compare(arm(500, *[20] * 10), arm(500, *[20] * 100)).verdict == "experiment"


def test_sizes_that_do_not_fit_the_share_are_noticed():
    in_experiment = np.arange(1000) < 400
    assert is_mismatched(1 - in_experiment, 1 * in_experiment, 0.5)
    assert not is_mismatched(1 - in_experiment, 1 * in_experiment, 0.42)
    assert not is_mismatched(np.ones(30), np.zeros(30), 0.1)
