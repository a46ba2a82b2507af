import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.data.log import Sessions
from pasbr.training.evaluation import baselines
from pasbr.training.evaluation.baselines import TIE_BREAK, rank_by_popularity, session_knn
from pasbr.training.evaluation.ranking import MISS, Samples, rank_samples

ITEMS = 8


def sessions_of(lists):
    return Sessions(np.concatenate(lists).astype(np.int32), np.cumsum([0, *map(len, lists)]))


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
    assert rank_samples(samples, scorer, popularity, np.ones(ITEMS, bool)).ranks.tolist() == [1, 2, 4, 2, 1]
    assert 1 / math.sqrt(baselines.MAX_SESSION_CLICKS) > TIE_BREAK


def test_popularity_ranks_offered_items_with_ties_against_the_target():
    samples = Samples.of(sessions_of([[0, 1, 2, 3, 0]]), np.ones(4, bool), 20)
    ranking = rank_by_popularity(samples, np.array([5, 9, 2, 2]), np.array([True, False, True, True]))
    assert ranking.ranks.tolist() == [MISS, 3, 3, 1]
    assert ranking.top is not None
    assert ranking.top.tolist() == [[0, 2, 3]] * 4
