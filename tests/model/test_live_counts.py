from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.common.arrays import descending_order, ranks_in_groups
from pasbr.data import live_counts
from pasbr.data.catalogue import Catalogue
from pasbr.data.edits import Edits
from pasbr.data.events import views
from pasbr.data.live_counts import FEW_SESSIONS, count_live
from pasbr.data.log import Log
from pasbr.home.registry import Home
from pasbr.model.engines import open_engine
from pasbr.model.ranking import exploration
from pasbr.model.ranking.live_items import LiveItems
from pasbr.model.ranking.pipeline import Pipeline
from pasbr.model.ranking.request import Options, RankingRequest
from pasbr.training.evaluation.ranking import evaluate
from pasbr.training.kept_log import read_kept_log
from support.models import sessions_of

some_sessions = st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=6), min_size=1, max_size=30)


class Shop:
    """The demo, with some of its own sessions as ordinary live traffic."""

    def __init__(self, home):
        bundle = Home(home).open()
        self.pipeline = Pipeline(bundle, open_engine(bundle, "cpu", "onnx"), Catalogue(bundle.packed_items))
        self.catalogue, self.items = self.pipeline.catalogue, bundle.items
        sessions = read_kept_log(Home(home), bundle.manifest.lineage.log, bundle.items).sessions
        self.traffic = [each.tolist() for each in np.split(sessions.items, sessions.offsets[1:-1])[-300:]]
        self.single = [row for row, group in enumerate(self.items.column("group")) if not group]

    def add(self, count, **fields):
        first, writes = (
            len(self.catalogue),
            {name: (value, 2e9) for name, value in ({"listed": True} | fields).items()},
        )
        self.pipeline.apply(Edits.of({f"new-{first + number}": writes for number in range(count)}))
        return list(range(first, first + count))

    def count(self, sessions):
        counts = count_live(sessions_of(sessions)) if sessions else None
        self.pipeline.follow(counts and LiveItems(counts, counts.items))

    def queries(self, sessions, **options):
        options = Options(**{"k": 10} | options)
        return self.pipeline.recommend(
            [RankingRequest(options, views(map(self.catalogue.id, each))) for each in sessions]
        )

    def top(self, *clicks, **options):
        return [row for row, _, _ in self.queries([clicks], **options)[0].rules.picks]


@pytest.fixture(scope="module")
def shared_shop(demo_home):
    return Shop(demo_home)


@pytest.fixture
def shop(demo_home):
    return Shop(demo_home)


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-9, 9, width=32))))
def test_the_quick_sorts_equal_the_plain_ones(pairs):
    groups, values = (
        np.array([each for each, _ in pairs], np.int32),
        np.array([each for _, each in pairs], "f4"),
    )
    assert descending_order(values).tolist() == np.argsort(-values, kind="stable").tolist()
    assert ranks_in_groups(groups, values).tolist() == ranks_in_groups(groups, values.astype("f8")).tolist()


@given(some_sessions)
def test_a_session_counts_once_and_a_few_are_never_firm(sessions):
    long = [each for each in sessions if len(each) > 1]
    counts = count_live(sessions_of(sessions))
    assert (counts is None) == (len(long) <= FEW_SESSIONS)
    if counts:
        expected = Counter(item for each in long for item in set(each))
        assert dict(zip(counts.items.tolist(), counts.sessions.tolist(), strict=True)) == expected
        assert ((counts.today > 0) == (counts.sessions > FEW_SESSIONS)).all()
        for item, partners, pairs in zip(
            counts.items, counts.items[counts.partners], counts.pairs, strict=True
        ):
            for partner, (weight, firm) in zip(partners, pairs, strict=True):
                together = sum(item in each and partner in each for each in long) * (item != partner)
                assert firm <= weight <= 1.4 * 1.6 * together + 1e-4
                assert together > FEW_SESSIONS or not firm


def test_lone_clicks_count_for_little_and_counts_fade():
    sessions = [[0, 1]] * 10 + [[2, 3]] * 10
    assert 2 not in count_live(sessions_of([[0, 1]] * 10 + [[2]] * 1000)).items
    today = count_live(sessions_of(sessions + [[2]] * 1000)).today
    assert today[2] == pytest.approx(2 * today[0], rel=0.01)
    aged = count_live(sessions_of(sessions), np.repeat([live_counts.TODAY_HALF_LIFE_SECONDS, 0], 20)).today
    assert aged[0] == pytest.approx(aged[2] / 2, rel=0.01)


def test_counts_are_bounded_whatever_arrives(monkeypatch):
    monkeypatch.setattr(live_counts, "MAX_ITEMS", 50)
    monkeypatch.setattr(live_counts, "MAX_CLICKS", 2_000)
    counts = count_live(sessions_of(np.arange(10_000).reshape(-1, 5)))
    assert {len(each) for each in counts} == {50} and counts.items.min() >= 8_000


@settings(max_examples=15)
@given(data=st.data(), with_traffic=st.booleans())
def test_three_sessions_lift_no_item_into_a_top_10(shared_shop, data, with_traffic):
    shop, anchor = shared_shop, data.draw(st.sampled_from(shared_shop.single))
    shop.count([])
    # From just outside the list, and from anywhere.
    item = data.draw(st.sampled_from(shop.top(anchor, k=200)[14:][: data.draw(st.sampled_from([3, 200]))]))
    traffic = [each for each in shop.traffic if item not in each] if with_traffic else [[anchor, anchor]] * 4
    asked = [{}, {"max_per_category": 3}, {"strategy": "trending"}, {"strategy": "popular"}]
    shop.count(traffic)
    absent = [options for options in asked if item not in shop.top(anchor, **options)]
    shop.count(traffic + [[anchor, item] * 20] * 3)
    assert absent and not any(item in shop.top(anchor, **options) for options in absent)


def test_a_burst_lifts_an_item_where_it_is_related_and_nowhere_else(shop):
    (new,), anchor = shop.add(1, price=20), shop.top(strategy="popular")[0]
    others = [[row] for row in shop.single if row != anchor]

    def lists():
        return [query.rules.picks for query in shop.queries(others)]

    frozen = lists()
    shop.count(shop.traffic)
    usual = lists()
    shop.count(shop.traffic + [[anchor, new]] * 60)
    assert new in shop.top(anchor) and new in shop.top(strategy="popular")
    assert shop.top(strategy="trending")[0] == new
    assert new not in shop.top(anchor, min_price=21) and new not in shop.top(
        anchor, exclude=shop.catalogue.id(new)
    )
    scores = [score for _, score, _ in shop.queries([[anchor]], k=40)[0].rules.picks]
    assert scores == sorted(scores, reverse=True)
    rows = [[{row for row, _, _ in picks} for picks in each] for each in (usual, lists())]
    assert [new in each for each in rows[1]] == [new in each for each in rows[0]]
    assert np.mean([before == after for before, after in zip(*rows, strict=True)]) > 0.97
    shop.count([])
    assert lists() == frozen != usual


def test_the_more_traffic_a_list_rests_on_the_more_it_takes(shop):
    (new,), anchor = shop.add(1), shop.single[0]
    usual = [[anchor, row] for row in shop.top(anchor)]
    shop.count([[anchor, new]] * 12)
    assert new in shop.top(anchor)
    shop.count(usual * 100 + [[anchor, new]] * 12)
    assert new not in shop.top(anchor)


def test_a_replay_scores_each_session_before_it_counts_it(shop):
    first, second = shop.single[0], shop.top(shop.single[0], k=300)[-1]
    result = evaluate(shop.pipeline, Log(sessions_of([[first, second]] * 20), shop.items), live=True)
    assert result["frozen"]["hr@20"] == 0 and result["gain"]["hr@20"][0] > 0
    assert 50 <= result["hr@20"] <= 100 * (20 - FEW_SESSIONS - 1) / 20
    assert shop.pipeline.index.live is None


def test_new_items_get_a_bounded_share_of_suitable_places_until_they_are_judged(shop):
    category = shop.catalogue.value("category", shop.single[0])
    alike = [[row] for row in shop.single if shop.catalogue.value("category", row) == category]
    sessions = [[*first, *second] for first in alike[:20] for second in alike[:20]]
    unlike = [[row] for row in shop.single if shop.catalogue.value("category", row) != category]
    new = shop.add(30, category=category, price=30)
    shop.add(5, category=category, available=False)

    def explored(sessions, **options):
        return [row for query in shop.queries(sessions, **options) for row in query.explored]

    assert not explored(sessions, k=20)
    shop.pipeline.exploration.choose_pool({})
    shown = explored(sessions, k=10)
    assert set(shown) == set(new) and 0.03 < len(shown) / (10 * len(sessions)) < 0.07
    assert explored(sessions, k=10) == shown
    for query, plain in zip(
        *(shop.queries(sessions[:9], k=40, explore=each) for each in (True, False)), strict=True
    ):
        rows = [row for row, _, _ in query.rules.picks]
        usual = 40 - len(query.explored)
        assert len(set(rows)) == 40 and usual >= 38 and rows[usual:] == query.explored[::-1]
        assert query.rules.picks[:usual] == plain.rules.picks[:usual]
    assert not explored(sessions, explore=False) and not explored(sessions, max_price=29)
    assert not set(new) & set(explored(unlike, k=20))

    showings = {shop.catalogue.id(row): exploration.SHOWINGS for row in new}
    shop.count([*shop.traffic, [shop.single[-1], new[0]]])
    shop.pipeline.exploration.choose_pool(showings)
    assert set(explored(sessions[:50], k=20)) == {new[0]}
    assert len(explored(sessions[:1] * 300, k=20)) <= exploration.SHOWINGS
