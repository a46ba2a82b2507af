import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.training.evaluation import baselines
from pasbr.training.evaluation.baselines import TIE_BREAK, baseline_ranks, popularity_ranks, session_knn
from pasbr.training.evaluation.metrics import metrics
from pasbr.training.evaluation.ranking import MISS, Samples
from support.models import sessions_of

ITEMS = 8


def scores(past, prefix, **options):
    scorer = session_knn(sessions_of(past), np.zeros(ITEMS), **options)
    return torch.cat(list(scorer(np.array([[*prefix, -1]]))))[0].numpy()


def voted_for(past, prefix, **options):
    return np.flatnonzero(scores(past, prefix, **options)).tolist()


clicks = st.lists(st.integers(0, ITEMS - 1), min_size=1, max_size=6)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(clicks, min_size=1, max_size=10), clicks)
def test_scores_are_summed_cosines_but_for_a_common_factor(past, prefix):
    expected = np.zeros(ITEMS)
    for items in (set(session) for session in past if len(session) > 1):
        expected[list(items)] += len(items & set(prefix)) / math.sqrt(len(items))
    assert scores(past, prefix) == pytest.approx(expected, abs=1e-5)


def test_only_the_nearest_sessions_vote():
    past = [[0, 1, 2], [0, 3], [0, 4, 5, 6]]
    assert voted_for(past, [0, 1], neighbours=1) == [0, 1, 2]
    assert voted_for(past, [0, 1], neighbours=2) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("limit", "value", "expected"),
    [
        ("MAX_EVENTS", 6, [0, 4, 5]),
        ("MAX_SESSIONS_PER_ITEM", 1, [0, 5]),
        ("MAX_SESSION_CLICKS", 2, [0, 3, 4, 5]),
    ],
)
def test_each_limit_keeps_the_newest(monkeypatch, limit, value, expected):
    monkeypatch.setattr(baselines, limit, value)
    assert voted_for([[0, 1, 2], [3, 0, 3], [0, 4], [0, 5]], [0]) == expected


def test_a_log_that_is_one_endless_session_leaves_popularity(monkeypatch):
    monkeypatch.setattr(baselines, "MAX_EVENTS", 2)
    assert voted_for([[0, 1, 2, 3]], [0]) == []


def test_popularity_breaks_ties_and_never_outweighs_a_neighbour(monkeypatch):
    monkeypatch.setattr(baselines, "SCORES_AT_ONCE", 2 * ITEMS)
    popularity = np.array([1, 3, 2, 9e9, 8, 7, 6, 5])
    samples = Samples.of(
        sessions_of([[0, 1], [0, 2], [0, 3], [7, 4], [ITEMS, 3]]), np.ones(ITEMS + 1, bool), 20
    )
    scorer = session_knn(sessions_of([[0, 1, 2]]), popularity)
    assert baseline_ranks(samples, scorer, popularity, np.ones(ITEMS, bool)).tolist() == [1, 2, 4, 2, 1]
    assert 1 / math.sqrt(baselines.MAX_SESSION_CLICKS) > TIE_BREAK


def test_popularity_ranks_offered_items_with_ties_against_the_target():
    samples = Samples.of(sessions_of([[0, 1, 2, 3, 0]]), np.ones(4, bool), 20)
    ranks = popularity_ranks(samples, np.array([5, 9, 2, 2]), np.array([True, False, True, True]))
    assert ranks.tolist() == [MISS, 3, 3, 1]


def test_ties_and_items_that_cannot_be_returned_count_against_the_target():
    readable, offered = np.array([1, 1, 1, 1, 0], bool), np.array([1, 1, 1, 0], bool)
    samples = Samples.of(sessions_of([[0, 1, 0, 3, 4], [4, 2, 2]]), readable, 20)
    scores, popularity = torch.tensor([5.0, 2.0, 2.0, 9.0]), np.array([1, 0, 7, 8])
    ranks = baseline_ranks(samples, lambda keys: iter([scores.repeat(len(keys), 1)]), popularity, offered)
    # Item 4 is unknown, so the second session starts with the popular items.
    assert ranks.tolist() == [3, 1, MISS, MISS, 1, 3]
    assert samples.is_repeat.tolist() == [False, True, False, False, False, True]
    figures = metrics(ranks)
    assert (figures["samples"], figures["hr@20"], figures["mrr@20"]) == (6, 66.67, 44.44)


@pytest.mark.parametrize("has_prefix", [True, False])
def test_a_baseline_ranks_only_the_best_of_a_group(has_prefix):
    samples = Samples.of(sessions_of([[0, 0, 1, 2, 3, 4, 5]]), np.full(6, has_prefix), 20)
    scores, groups = np.array([9.0, 8, 7, 6, 5, 4]), np.array([1, 1, 0, 2, 2, 0])

    def baseline(keys):
        yield torch.tensor(scores, dtype=torch.float32).repeat(len(keys), 1)

    ranks = baseline_ranks(samples, baseline, scores, np.arange(6) != 3, groups)
    assert ranks.tolist() == [1, MISS, 2, MISS, 3, 4]
