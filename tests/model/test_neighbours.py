import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pasbr.data.log import Sessions
from pasbr.model.ranking.signals.neighbours import NEIGHBOURS, click_shares, neighbour_bonuses, no_neighbours
from pasbr.training.fit.co_visits import neighbour_table
from support.neighbours import plain_bonuses

ITEMS = 80


def table_of(lists, item_count=ITEMS):
    sessions = Sessions(np.concatenate(lists).astype(np.int32), np.cumsum([0, *map(len, lists)]))
    return neighbour_table(sessions, item_count, 20)


def listed(table, item):
    return [row for row, strength in table[item].tolist() if strength]


TABLE = table_of(np.random.default_rng(0).integers(ITEMS - 5, size=(300, 6)))


@given(st.lists(st.lists(st.integers(-1, ITEMS + 1), min_size=1, max_size=20), min_size=1, max_size=5))
def test_each_session_of_a_batch_gets_the_bonuses_of_the_plain_rule(sessions):
    found = neighbour_bonuses(TABLE, np.concatenate(sessions), np.array([*map(len, sessions)]))
    for clicks, rows, values in zip(sessions, *found, strict=True):
        assert not values[rows < 0].any()
        given_to = dict(zip(rows[rows >= 0].tolist(), values[rows >= 0].tolist(), strict=True))
        assert given_to == pytest.approx(plain_bonuses(TABLE, clicks), abs=1e-5)


def test_a_model_without_neighbours_gives_no_bonus():
    assert neighbour_bonuses(no_neighbours(9), np.array([1, 2, 3]), np.array([2, 1])).rows.shape == (2, 0)


@pytest.mark.parametrize(
    ("lists", "why"),
    [
        ([[0, 1, 2]], "It came sooner."),
        ([[0, 1], [2, 0]], "It came afterwards."),
        ([[0, 2], [0, 1]], "It came lately."),
        ([[0, 1], [0, 2], *[[3, 2]] * 50], "The other one follows everything."),
    ],
)
def test_which_neighbour_is_the_stronger(lists, why):
    assert listed(table_of([[4, 5]] * 9 + lists), 0) == [1, 2], why


def test_an_item_keeps_its_strongest_neighbours_and_is_not_its_own():
    table = table_of([[0, 0, other] for other in range(1, 50)])
    assert sorted(listed(table, 0)) == list(range(50 - NEIGHBOURS, 50))
    assert listed(table, 60) == []


def test_the_table_is_the_same_however_many_pairs_are_sorted_at_once(monkeypatch):
    monkeypatch.setattr("pasbr.training.fit.co_visits.PAIRS_AT_ONCE", 37)
    assert np.array_equal(table_of(np.random.default_rng(0).integers(ITEMS - 5, size=(300, 6))), TABLE)


def test_a_log_without_pairs_has_no_neighbours():
    assert not table_of([[1, 1], [2]])["strength"].any()


def test_a_bonus_is_put_down_to_the_clicks_that_gave_it():
    shares = click_shares(table_of([[0, 2], [1, 3], [1, 2]]), np.array([0, -1, 1]), np.array([3, 2, 9]))
    assert shares[0].tolist() == [0, 0, 1] and not shares[2].any()
    assert shares[1].sum() == pytest.approx(1) and shares[1, 2] > shares[1, 0] > 0
