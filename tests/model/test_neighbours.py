import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pasbr.common.arrays import resized
from pasbr.data.events import Event
from pasbr.data.items import ItemTable
from pasbr.model.config import ModelConfig
from pasbr.model.network.trained import TrainedModel, TrainingItems
from pasbr.model.ranking.request import Options, RankingRequest
from pasbr.model.ranking.signals import neighbours
from pasbr.model.ranking.signals.neighbours import ENTRY, NEIGHBOURS, Neighbours, session_neighbours
from support.models import bare_items, padded, random_network, sessions_of
from support.neighbours import plain_neighbours

ITEMS = 80


def table_of(lists, item_count=ITEMS):
    return Neighbours.count(sessions_of(lists), bare_items(item_count), ModelConfig())["neighbours"]


def listed(table, item):
    return [row for row, strength in table[item].tolist() if strength]


TABLE = table_of(np.random.default_rng(0).integers(ITEMS - 5, size=(300, 6)))


@given(st.lists(st.lists(st.integers(-1, ITEMS + 1), min_size=1, max_size=20), min_size=1, max_size=5))
def test_each_session_of_a_batch_gets_the_values_of_the_plain_rule(sessions):
    table = resized(TABLE, [ITEMS + 2])
    found = session_neighbours(table, padded([clicks[::-1] for clicks in sessions]).numpy())
    for clicks, rows, values in zip(sessions, found.rows, found.values, strict=True):
        assert not values[rows < 0].any()
        given_to = dict(zip(rows[rows >= 0].tolist(), values[rows >= 0].tolist(), strict=True))
        assert given_to == pytest.approx(plain_neighbours(TABLE, clicks), abs=1e-5)


@pytest.mark.parametrize("width", [0, NEIGHBOURS])  # format 1 stored no columns where the weight was 0
def test_an_empty_table_gives_no_neighbours(width):
    assert session_neighbours(np.zeros((9, width), ENTRY), np.array([[2, 1], [3, -1]])).rows.shape == (2, 0)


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
    monkeypatch.setattr(neighbours, "PAIRS_AT_ONCE", 37)
    assert np.array_equal(table_of(np.random.default_rng(0).integers(ITEMS - 5, size=(300, 6))), TABLE)


def test_a_log_without_pairs_has_no_neighbours():
    assert not table_of([[1, 1], [2]])["strength"].any()


def test_a_value_is_put_down_to_the_clicks_that_gave_it():
    table = table_of([[0, 2], [1, 3], [1, 2]])
    items = TrainingItems(ItemTable([*map(str, range(ITEMS))], {"price": [1.0] * ITEMS}))
    embeddings, weights = np.ones((ITEMS, 8), np.float32), {"neighbours": 1.0}
    tables = {"neighbours": table, "popularity": np.ones(ITEMS, np.float32), "trend": np.zeros(ITEMS)}
    pipeline = TrainedModel(random_network(), items, embeddings, tables, weights).pipeline()
    events = [Event(None, "0"), Event(None, "unknown", price=1.0), Event(None, "1")]
    batch = pipeline.batch([RankingRequest(Options(), events)])
    parts = pipeline.component(Neighbours).by_click(batch, 0, np.array([3, 2, 9]))
    values = plain_neighbours(table, [0, -1, 1])
    assert parts[0].tolist() == [0, 0, pytest.approx(values[3])] and not parts[2].any()
    assert parts[1].sum() == pytest.approx(values[2]) and parts[1, 2] > parts[1, 0] > 0
