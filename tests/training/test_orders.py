"""What is learned from orders and customers, on planted shops. The models stay in memory."""

import csv
import random
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pasbr.data import histories
from pasbr.data.edits import Edits
from pasbr.data.events import Event, views, visitor_keys
from pasbr.data.histories import Histories, History
from pasbr.data.log import Log, Sessions
from pasbr.data.orders import PURCHASE, for_learning, orders_of, shop_times, whole_sessions
from pasbr.data.readers import read_log
from pasbr.home.registry import Home
from pasbr.model.ranking.request import Options, RankingRequest
from pasbr.training import pipeline, publishing
from pasbr.training.from_scratch import train_version
from pasbr.training.gate.orders import worse_on_orders
from support.models import bare_items, sessions_of

EXTRAS = {"washer": "detergent", "phone": "case", "tent": "peg", "bike": "lock"}
KINDS, SIZE, DAY = [*EXTRAS, *EXTRAS.values()], 15, 86400
ITEMS = [(f"{kind}-{n}", f"{kind} model {kind}{n}", kind, 10 + 10 * n) for kind in KINDS for n in range(SIZE)]


def kind_of(item_id):
    return item_id.partition("-")[0]


def visits(with_views):
    """Shoppers compare a few of one kind, and some buy one and then its extra. Customers keep to a favourite extra."""
    dice = random.Random(0)
    for number in range(0 if with_views else 80):
        yield f"lone{number}", "", 1_700_000_000 + 80_001 * number, "gift-card", "purchase"
    for number in range(900):
        customer = dice.randrange(150)
        kind, tier = [*EXTRAS][customer % 4], dice.randrange(SIZE)
        compared = [f"{kind}-{(tier + dice.randrange(3)) % SIZE}" for _ in range(3)]
        extra = f"{EXTRAS[kind]}-{customer % SIZE if dice.random() < 0.7 else dice.randrange(SIZE)}"
        events = [(item, "view") for item in compared] if with_views else []
        if not with_views or dice.random() < 0.4:
            events += [(compared[-1], "purchase"), *[(extra, "view")] * with_views, (extra, "purchase")]
        for step, (item, event) in enumerate(events):
            yield f"s{number}", f"c{customer}", 1_700_000_000 + 7200 * number + step, item, event


class Trained:
    def __init__(self, folder, with_views):
        header = (
            "session_id" if with_views else "order_id",
            "customer_id",
            "timestamp",
            "item_id",
            "event_type",
        )
        rows = [row if with_views else row[:-1] for row in (header, *visits(with_views))]
        for name, lines in (
            ("log.csv", rows),
            ("items.csv", [("item_id", "title", "category", "price"), *ITEMS, ("gift-card", "", "", 5)]),
        ):
            with (folder / name).open("w", newline="") as file:
                csv.writer(file).writerows(lines)
        self.log, fit = (
            read_log([folder / "log.csv"], items=folder / "items.csv", visitor_keys=True),
            pipeline.validate_and_fit,
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(publishing, "export_onnx", lambda *_: None)
            patch.setattr(publishing, "faults", lambda *_: [])
            patch.setattr(
                pipeline, "validate_and_fit", lambda *given: vars(self).setdefault("fitted", fit(*given))
            )
            self.home, changes = Home(folder / "home"), {"epochs": 3, "width": 16, "learning_rate": 0.02}
            self.manifest = train_version(
                self.log, self.home, preset="default", changes=changes, device=torch.device("cpu")
            )
        self.pipeline = self.fitted.model.pipeline([Edits.of({})])

    def history(self, customer):
        known = self.fitted.validation.histories
        return History.joined(
            [known.part(visitor_keys([customer]).item(), 0, np.inf)], known.times.max() + DAY
        )

    def top(self, events, history=None, **options):
        (query,) = self.pipeline.recommend(
            [RankingRequest(Options(**{"k": 10} | options), events, history=history)]
        )
        return [self.pipeline.catalogue.id(row) for row, _, _ in query.rules.picks]


@pytest.fixture(scope="module")
def with_views(tmp_path_factory):
    return Trained(tmp_path_factory.mktemp("views"), True)


@pytest.fixture(scope="module")
def orders_alone(tmp_path_factory):
    return Trained(tmp_path_factory.mktemp("orders"), False)


@pytest.fixture(params=["with_views", "orders_alone"])
def shop(request):
    return request.getfixturevalue(request.param)


def cart(*item_ids):
    return [Event(None, item_id, "cart") for item_id in item_ids]


def test_bought_together_gives_complements_for_every_part_of_a_cart_in_any_order(shop):
    assert {*map(kind_of, shop.top(views(["tent-1", "phone-3"]), strategy="bought_together", k=5))} == {
        "case"
    }
    lists = [
        shop.top(cart(*each), strategy="bought_together")
        for each in permutations(["phone-3", "tent-1", "bike-9"])
    ]
    assert all(each == lists[0] for each in lists) and {*map(kind_of, lists[0])} == {"case", "peg", "lock"}
    assert len(shop.top(cart("phone-3"), strategy="bought_together", k=500)) == len(ITEMS)


@pytest.mark.parametrize("fields", [{"category": "phone"}, {"title": "phone model new"}])
def test_an_item_without_orders_backs_off_to_its_category_or_its_title(shop, fields):
    item_id = f"new-{[*fields]}"
    shop.pipeline.apply(
        Edits.of({item_id: {name: (value, 2e9) for name, value in (fields | {"listed": True}).items()}})
    )
    assert [*map(kind_of, shop.top(cart(item_id), strategy="bought_together", k=5))].count("case") >= 4
    shop.pipeline.apply(Edits.of({item_id: {"listed": (False, 3e9)}}))


def test_the_buyer_of_a_washer_is_not_sold_another(with_views):
    looked = views(["washer-2", "washer-3"])
    assert [*map(kind_of, with_views.top(looked, k=4))].count("washer") >= 3
    bought = with_views.top([*looked, Event(None, "washer-3", "purchase")])
    assert "washer" not in map(kind_of, bought) and {*map(kind_of, bought[:5])} == {"detergent"}


def test_an_order_of_one_line_counts_as_a_sale(orders_alone):
    assert orders_alone.top([], strategy="popular", k=1) == ["gift-card"]


def test_a_log_of_orders_ranks_a_session_as_a_set(orders_alone, with_views):
    assert orders_alone.manifest.model.orders_only and not with_views.manifest.model.orders_only
    clicks = views(["phone-3", "tent-1"])
    assert orders_alone.top(clicks, exclude_seen="all") == orders_alone.top(clicks[::-1], exclude_seen="all")


def test_a_customers_history_shapes_their_lists(shop):
    history = shop.history("c21")
    bought = {shop.pipeline.catalogue.id(row) for row in history.rows[history.is_purchase].tolist()}
    assert "case-6" in bought
    assert set(shop.top([], history, strategy="buy_again", k=50)) == bought
    assert not shop.top([], strategy="buy_again")
    assert {*map(kind_of, shop.top([], history, k=5))} <= {"phone", "case"} and shop.top([], k=5) != shop.top(
        [], history, k=5
    )
    if shop.manifest.model.orders_only:  # the other has too few orders to fit that head
        assert shop.top(cart("phone-0"), history, strategy="bought_together")[0] == "case-6"
    assert shop.top(views(["tent-1", "bike-2"]), history, strategy="recently_viewed", k=3) == [
        "bike-2",
        "tent-1",
        shop.pipeline.catalogue.id(history.rows.item(0)),
    ]


@pytest.mark.parametrize("strategy", ["pasbr", "bought_together"])
def test_a_guests_list_does_not_depend_on_the_customers_beside_it(shop, strategy):
    guest = RankingRequest(Options(strategy=strategy), views(["phone-3"]))
    customer = RankingRequest(Options(strategy=strategy), cart("tent-1"), history=shop.history("c22"))
    alone, beside = (shop.pipeline.recommend(each)[0].rules.picks for each in ([guest], [guest, customer]))
    assert np.allclose(alone, beside, atol=1e-3)


def test_a_history_moves_the_price_tolerance(with_views):
    def fits(*item_ids):
        rows = with_views.pipeline.catalogue.rows(item_ids)
        history = History(rows, np.zeros(len(rows)), np.zeros(len(rows), bool), DAY)
        request = RankingRequest(Options(category="phone"), views(["tent-7"]), history=history)
        (query,) = with_views.pipeline.recommend([request])
        return {with_views.pipeline.catalogue.id(row): fit for row, _, fit in query.rules.picks}

    thrifty, lavish = fits("phone-0", "phone-1"), fits("phone-13", "phone-14")
    assert thrifty["phone-2"] > lavish["phone-2"] and thrifty["phone-12"] < lavish["phone-12"]


def test_the_report_and_the_gate_cover_orders_and_the_bundle_names_no_customer(shop):
    figures, validation = shop.manifest.metrics["orders"]["bought_together"], shop.fitted.validation
    assert figures["recall"] > 2 * figures["popularity"]
    folder = shop.home.open().path
    assert f"{figures['recall']:.1f}" in (folder / "report.html").read_text()
    key = visitor_keys(["c21"]).tobytes()
    assert not any(key in path.read_bytes() or b'"c21"' in path.read_bytes() for path in folder.iterdir())

    everything = np.ones(len(validation.held_out), bool)
    assert not [*worse_on_orders(validation, validation.model.pipeline(), everything)]
    tables = {
        name: np.roll(table, 1, axis=0) if name == "category_partners" else table
        for name, table in validation.model.tables.items()
    }
    tables["partners"] = tables["partners"][np.argsort([kind_of(each) for each in shop.log.items.ids])[::-1]]
    broken = replace(
        validation, folds=[(half, replace(model, tables=tables)) for half, model in validation.folds]
    )
    assert [*worse_on_orders(broken, validation.model.pipeline(), everything)]


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=6), min_size=1, max_size=6), st.randoms())
def test_the_order_of_an_orders_lines_is_not_learned(orders, dice):
    def learned(lists):
        sessions = sessions_of(lists)
        baskets = np.repeat(np.arange(len(lists), dtype=np.int32), sessions.lengths)
        return for_learning(Log(sessions, bare_items(10), baskets=baskets))

    sessions = learned(orders)
    assert (
        sessions.items.tolist() == learned([dice.sample(each, len(each)) for each in orders]).items.tolist()
    )
    found = orders_of(sessions)
    assert [each.tolist() for each in np.split(found.items, found.offsets[1:-1])] == [
        sorted({*each}) for each in orders
    ]


def test_a_sessions_orders_are_told_apart_by_their_ids():
    types, baskets = np.array([0, 1, 2, 2, 2, 1], np.int8), np.array([-1, -1, 4, 4, 9, -1], np.int32)
    orders = orders_of(Sessions(np.array([7, 1, 1, 2, 3, 5], np.int32), np.array([0, 6]), types, baskets))
    assert [each.tolist() for each in np.split(orders.items, orders.offsets[1:-1])] == [[1, 2], [3, 5]]


def test_a_shared_session_gives_no_customer_anothers_clicks_and_pauses_are_taken_out():
    customers = np.array([0, 5, 0, 5, 0, 6, 0], np.uint64)
    assert whole_sessions(customers, sessions_of([[0] * 3, [0] * 3, [0]])).tolist() == [5, 5, 5, 5, 0, 6, 0]
    assert (shop_times(np.array([0, 1, 101, 103.0]) * DAY, 4, 500 * DAY) / DAY).tolist() == [
        497,
        498,
        498,
        500,
    ]


def test_a_history_is_bounded_and_browsing_pushes_out_no_order():
    count = histories.MAX_PURCHASES + 500
    types = np.r_[np.full(count, PURCHASE), np.zeros(count)]
    known = Histories.of(np.ones(2 * count, np.uint64), np.arange(2.0 * count), np.arange(2 * count), types)
    for each in (known, known.bounded()):
        history = History.joined([each.part(1, 0, np.inf)] * 2, DAY)
        newest = [*range(2 * count - histories.MAX_VIEWS, 2 * count)][::-1], [*range(500, count)][::-1]
        assert (
            history.rows[~history.is_purchase].tolist(),
            history.rows[history.is_purchase].tolist(),
        ) == newest


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("user_id", 0),
        ("Customer ID", 0),
        ("visitor_id,customer_id", 1),
        ("visitor_id", None),
        ("client_id,user_id", 1),
    ],
)
def test_a_history_follows_the_customers_id_and_never_a_cookies(tmp_path, header, column):
    cells = ["7", "8"][: header.count(",") + 1]
    (tmp_path / "log.csv").write_text(
        f"session_id,item_id,{header}\n" + f"s,a,{','.join(cells)}\ns,b,{','.join(cells)}\n"
    )
    keys = read_log([tmp_path / "log.csv"], visitor_keys=True).customer_keys
    assert keys is None if column is None else {*keys} == {*visitor_keys([cells[column]])}
