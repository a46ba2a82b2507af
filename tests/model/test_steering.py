from datetime import UTC, datetime, timedelta
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.data.events import Event, views
from pasbr.data.merchandising import Rule
from pasbr.home.registry import Home
from pasbr.model.engines import open_engine
from pasbr.model.ranking.request import Options
from pasbr.service.recommender import Recommender
from pasbr.service.shopper_request import ShopperRequest
from support.brute_force import TAGS, Shop, check_a_batch
from support.processes import ids

ADDING = ["pasbr", "popular", "trending", "context", "bought_together"]


class SteeredShop(Shop):
    def _matches(self, selector, item_id):
        item = self.items[item_id]
        own = {"item_id": [item_id], "category": [item["category"]], "tag": item["tags"]}
        return all(
            set(own[key]) & set(values) for key, values in selector.model_dump(exclude_none=True).items()
        )

    def _applying(self, item_id):
        return [
            rule
            for rule in self.rules.values()
            if self._matches(rule.items, item_id)
            and (not rule.when or any(self._matches(rule.when, each) for each in self.last))
        ]

    def scores(self, clicked, price_weight):
        self.last = clicked[-1:]
        scores, fits = super().scores(clicked, price_weight)
        return {
            i: score + sum(log(rule.weight or 1) for rule in self._applying(i)) for i, score in scores.items()
        }, fits

    def passes(self, item_id, options):
        return super().passes(item_id, options) and all(
            rule.action != "exclude" for rule in self._applying(item_id)
        )


def some_rules(categories):
    values = {"item_id": [f"item-{row}" for row in range(0, 400, 3)], "category": categories, "tag": TAGS}
    keys = {key: st.lists(st.sampled_from(each), min_size=1, max_size=4) for key, each in values.items()}
    selectors = st.fixed_dictionaries({}, optional=keys).filter(bool)
    weights = st.sampled_from([1e-4, 0.5, 2, 3, 40, 1e5, None])
    rule = st.builds(
        lambda weight, **rest: Rule(action="boost" if weight else "exclude", weight=weight, **rest),
        weights,
        items=selectors,
        when=st.none() | selectors,
    )
    return st.dictionaries(st.text("abc", min_size=1, max_size=2), rule, min_size=1, max_size=6)


@settings(max_examples=12)
@given(seed=st.integers(0, 2**16), size=st.sampled_from([20, 300, 1500]), data=st.data())
def test_boosts_and_exclusions_equal_brute_force(demo_home, tmp_path_factory, seed, size, data):
    shop = SteeredShop(
        Home(demo_home).open(), tmp_path_factory.mktemp("bundle"), np.random.default_rng(seed), size
    )
    recommender = Recommender(shop.bundle, open_engine(shop.bundle, "cpu", "onnx"))
    shop.rules = data.draw(some_rules(shop.categories))
    recommender.pipeline.steer(shop.rules)
    for edits in (0, 60):
        recommender.pipeline.apply(shop.edit(edits))
        check_a_batch(shop, recommender, data)


@pytest.fixture(scope="module")
def ask(demo_home):
    bundle = Home(demo_home).open()
    recommender = Recommender(bundle, open_engine(bundle, "cpu", "onnx"))

    def ask(events, rules=None, among=None, order_weight=0, **options):
        recommender.pipeline.steer({name: Rule(**rule) for name, rule in (rules or {}).items()})
        request = ShopperRequest(Options(**options), events, among, order_weight, names_rules=True)
        (reply,) = recommender.recommend([request])
        scores = [item["score"] for item in reply["items"]]
        assert scores == sorted(scores, reverse=True) and len(set(ids(reply))) == len(scores)
        return reply

    return ask


@pytest.fixture(scope="module")
def clicks(ask):
    return views(ids(ask([], k=1)))


@pytest.mark.parametrize("strategy", ADDING)
def test_a_pin_takes_its_position_in_every_strategy_and_yields_to_filters(ask, clicks, strategy):
    far = ask(clicks, k=300)["items"][-1]
    pin = {"action": "pin", "position": 2, "items": {"item_id": [far["item_id"]]}}
    plain = [each for each in ids(ask(clicks, strategy=strategy)) if each != far["item_id"]]
    pinned = ask(clicks, {"b": pin}, k=5, strategy=strategy, explain=True)
    assert ids(pinned) == [plain[0], far["item_id"], *plain[1:4]]
    assert [item.get("rule") for item in pinned["items"]] == [None, "b", None, None, None]
    dropped = {"action": "exclude", "items": pin["items"]}
    for rules, options in (({"a": dropped}, {}), ({}, {"max_price": far["price"] - 0.01}), ({}, {"k": 1})):
        assert far["item_id"] not in ids(ask(clicks, rules | {"b": pin}, strategy=strategy, **options))


def test_a_pin_takes_the_best_of_its_items_and_a_tie_goes_by_name(ask, clicks):
    category = ask(clicks, k=300)["items"][-1]["category"]
    pin = {"action": "pin", "position": 1, "items": {"category": [category]}}
    reply = ask(clicks, {"second": pin, "first": pin}, k=2)
    assert ids(reply) == ids(ask(clicks, category=category, k=2))
    assert [item["rule"] for item in reply["items"]] == ["first", "second"]
    many = ask(clicks, {f"pin{n}": pin | {"position": n} for n in range(1, 7)})
    assert ids(many)[:6] == ids(ask(clicks, category=category, k=6))
    capped = ask(clicks, {"second": pin, "first": pin}, max_per_category=1, k=5)["items"]
    assert len({item["category"] for item in capped}) == 5


@pytest.mark.parametrize("strategy", ADDING)
def test_a_boost_multiplies_the_odds_of_an_item_that_was_not_retrieved(ask, clicks, strategy):
    far = ask(clicks, k=250, strategy=strategy)["items"][-1]
    boost = {"action": "boost", "weight": 1e6, "items": {"item_id": [far["item_id"]]}}
    reply = ask(clicks, {"up": boost}, strategy=strategy)["items"]
    (found,) = (item for item in reply if item["item_id"] == far["item_id"])
    assert found["rule"] == "up"
    if strategy in ("pasbr", "popular", "trending"):  # the others' far items come from a later stage
        assert found["score"] == pytest.approx(far["score"] + log(1e6), abs=0.01)


def test_a_rule_holds_only_for_its_placements_dates_and_sessions(ask, clicks):
    item, other = ids(ask(clicks, k=2))
    rule, now = {"action": "exclude", "items": {"item_id": [item]}}, datetime.now(UTC)

    def holds(limits, events=clicks, **options):
        return item not in ids(ask(events, {"r": rule | limits}, k=500, **options))

    assert holds({"placements": ["cart"]}, placement="cart")
    assert not holds({"placements": ["cart"]}) and not holds({"placements": ["cart"]}, placement="home")
    assert holds({"from": now - timedelta(1), "until": now + timedelta(1)})
    assert not holds({"from": now + timedelta(1)}) and not holds({"until": now})
    when, cart = {"when": {"item_id": [other]}}, Event(None, other, "cart")
    assert holds(when, [*clicks, *views([other])]) and holds(when, [cart, *clicks])
    assert not holds(when, [*views([other]), *clicks])
    assert not holds(when, [cart, cart._replace(type="purchase"), *clicks])
    assert not holds(when, [cart, cart._replace(type="remove_from_cart"), *clicks])


def test_a_callers_or_a_visitors_own_items_are_reordered_or_dropped_and_never_added_to(ask, clicks):
    *own, outside = ids(ask(clicks, k=6))
    rules = {
        "a": {"action": "pin", "position": 1, "items": {"item_id": [outside]}},
        "b": {"action": "pin", "position": 1, "items": {"item_id": [own[3]]}},
        "c": {"action": "exclude", "items": {"item_id": [own[0]]}},
        "d": {"action": "boost", "weight": 1e6, "items": {"item_id": [outside]}},
    }
    expected = [own[3], own[1], own[2], own[4]]
    assert ids(ask(clicks, rules, among=own)) == expected
    assert ids(ask(clicks, rules, among=own, k=1)) == expected[:1]
    assert ids(ask(clicks, {"c": rules["c"] | {"items": {"item_id": ["unknown"]}}}, among=["unknown"])) == []
    assert ids(ask(views(own[::-1]), rules, strategy="recently_viewed")) == expected


def test_order_weight_goes_from_the_models_order_to_the_callers(ask, clicks):
    best = ids(ask(clicks, k=6))
    given = [best[5], "unknown", *best[4::-1]]
    assert ids(ask(clicks, among=given)) == [*best, "unknown"]
    assert ids(ask(clicks, among=given, order_weight=1)) == given
    assert ids(ask(clicks, among=given, order_weight=1, k=3)) == given[:3]
    assert ids(ask(clicks, among=[best[1], best[2], best[3], best[0]], order_weight=0.5))[:2] == [
        best[1],
        best[2],
    ]
