import numpy as np
import pytest

from pasbr.training.evaluation.metrics import MAX_BUCKETS, mean_interval, mean_intervals


@pytest.mark.parametrize("session_count", [500, 10 * MAX_BUCKETS])
@pytest.mark.parametrize("copies", [1, 9])
def test_the_width_follows_the_sessions_and_not_the_samples(session_count, copies):
    per_session = np.random.default_rng(1).normal(3, 2, session_count)
    interval = mean_interval(per_session.repeat(copies), np.arange(session_count).repeat(copies))
    assert interval is not None
    margin = 1.96 * 2 / np.sqrt(session_count)
    assert np.array(interval) - per_session.mean() == pytest.approx([-margin, margin], rel=0.15)


def test_it_holds_the_true_mean_about_19_times_in_20():
    random = np.random.default_rng(2)
    sessions = np.arange(300).repeat(random.geometric(0.25, 300))
    probabilities = random.random((400, 300))[:, sessions]
    intervals = mean_intervals(random.random(probabilities.shape) < probabilities, sessions)
    assert intervals is not None
    assert 0.91 < np.mean((intervals[:, 0] < 0.5) & (intervals[:, 1] > 0.5)) < 0.98


def test_each_sample_weighs_the_same():
    # Half of the sessions are ones, but they hold nine tenths of the samples.
    sessions = np.arange(2000).repeat([9, 1] * 1000)
    assert mean_interval(sessions % 2 == 0, sessions) == pytest.approx((0.9, 0.9), abs=0.01)


def test_sessions_may_have_any_numbers_in_any_order():
    random = np.random.default_rng(3)
    values, sessions, order = random.random(200), random.integers(40, size=200), random.permutation(200)
    expected = mean_interval(values, sessions)
    assert mean_interval(values[order], sessions[order] * 10**9) == pytest.approx(expected)


@pytest.mark.parametrize("samples", [0, 5])
def test_fewer_than_two_sessions_give_no_interval(samples):
    assert mean_interval(np.ones(samples), np.zeros(samples, int)) is None
