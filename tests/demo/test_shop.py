"""The structure planted in the synthetic shop, recovered from its two files."""

import csv
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import rankdata, spearmanr

from pasbr.data.demo_customers import DEMO_CUSTOMERS
from pasbr.demo.products import ACCESSORIES, CATEGORIES, GOES_WITH, MISSIONS, STAPLES
from pasbr.demo.shop import write_demo_shop


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


def kind_of(item):
    product = item["title"].split(" (")[0]
    return next(kind for kind in CATEGORIES.get(item["category"], ACCESSORIES) if product.endswith(kind))


class Shop:
    """Both files, with each item's kind and price rank worked out and joined to its clicks."""

    def __init__(self, clicks_path, items_path):
        self.items = read_rows(items_path)
        self.categories = grouped(self.items, "category")
        for stock in self.categories.values():
            ranks = (rankdata([float(item["price"]) for item in stock]) - 0.5) / len(stock)
            for item, rank in zip(stock, ranks, strict=True):
                item.update(rank=rank, kind=kind_of(item))
        self.by_id = {item["item_id"]: item for item in self.items}
        self.clicks = [click | self.by_id[click["item_id"]] for click in read_rows(clicks_path)]
        self.sessions = list(grouped(self.clicks, "session_id").values())
        self.views = [
            [click for click in clicks if click["event_type"] == "view" and click["kind"] not in ACCESSORIES]
            for clicks in self.sessions
        ]
        self.orders = list(
            grouped((click for click in self.clicks if click["order_id"]), "order_id").values()
        )
        self.customers = grouped((click for click in self.clicks if click["customer_id"]), "customer_id")


@pytest.fixture(scope="module", params=[0, 1])
def shop(request, tmp_path_factory):
    return Shop(*write_demo_shop(tmp_path_factory.mktemp("shop"), seed=request.param))


def test_files_have_the_standard_columns_and_the_sessions_asked_for(tmp_path):
    folder = tmp_path / "new" / "shop"
    clicks, items = write_demo_shop(folder, sessions=40)
    assert (clicks, items) == (folder / "clicks.csv", folder / "items.csv")
    assert list(read_rows(clicks)[0]) == [
        "session_id",
        "timestamp",
        "item_id",
        "event_type",
        "order_id",
        "customer_id",
    ]
    assert list(read_rows(items)[0]) == ["item_id", "title", "category", "price", "group", "tags"]
    assert len(grouped(read_rows(clicks), "session_id")) == 40


def test_the_seed_decides_every_byte(tmp_path):
    first, again, other = (
        [path.read_bytes() for path in write_demo_shop(tmp_path / name, seed=seed, sessions=200)]
        for name, seed in [("first", 3), ("again", 3), ("other", 4)]
    )
    assert first == again
    assert first[0] != other[0] and first[1] != other[1]


def test_every_category_has_thirty_products_over_a_wide_price_range(shop):
    assert len(shop.by_id) == len({item["title"] for item in shop.items}) == len(shop.items) == 450
    assert len(shop.categories) == 13
    for stock in shop.categories.values():
        prices = [float(item["price"]) for item in stock]
        assert len({item["group"] or item["item_id"] for item in stock}) == 30
        assert max(prices) > 10 * min(prices) > 0


def test_every_kind_is_sold_cheap_and_dear(shop):
    for kind, shelf in grouped(shop.items, "kind").items():
        ranks = [item["rank"] for item in shelf]
        margin = 0.5 if kind in ACCESSORIES else 0.3  # these have two styles, and the others six
        assert min(ranks) < margin and max(ranks) > 1 - margin, kind


def test_a_group_is_one_product_in_three_variants(shop):
    groups = grouped((item for item in shop.items if item["group"]), "group")
    assert len(groups) == 30
    for variants in groups.values():
        assert len(variants) == 3
        assert (
            len({(item["title"].split(" (")[0], item["category"], item["price"]) for item in variants}) == 1
        )


def test_sugary_foods_and_no_others_are_tagged(shop):
    sugary = {item["kind"] for item in shop.items if "sugar" in item["tags"].split("|")}
    assert sugary == {"Chocolate", "Cookies", "Fudge", "Honey", "Hot Chocolate", "Syrup"}


@pytest.mark.parametrize("order", ["rows", "ids"])
def test_order_says_nothing_of_price_or_category(shop, order):
    items = shop.items if order == "rows" else sorted(shop.items, key=lambda item: item["item_id"])
    assert abs(spearmanr(range(len(items)), [item["rank"] for item in items])[0]) < 0.15
    assert abs(spearmanr(range(len(items)), [float(item["price"]) for item in items])[0]) < 0.15
    assert np.mean([a["category"] == b["category"] for a, b in pairwise(items)]) < 0.14


def test_clicks_cover_thirty_days_in_time_order(shop):
    times = [datetime.fromisoformat(click["timestamp"]) for click in shop.clicks]
    assert times == sorted(times)
    assert {time.date() for time in times} == {datetime(2025, 3, day).date() for day in range(1, 31)}
    assert times[0].tzinfo == UTC
    for clicks in shop.sessions:
        for earlier, later in pairwise(datetime.fromisoformat(click["timestamp"]) for click in clicks):
            assert timedelta(0) < later - earlier <= timedelta(minutes=10)


def test_sessions_are_mostly_short_with_a_long_tail_and_revisits(shop):
    lengths = [len(clicks) for clicks in shop.sessions]
    assert len(lengths) == 6000
    assert 5.5 < np.mean(lengths) < 6.5
    assert np.median(lengths) <= 5 and max(lengths) > 30
    revisits = sum(len(views) - len({view["item_id"] for view in views}) for views in shop.views)
    assert 0.05 < revisits / sum(map(len, shop.views)) < 0.2


def test_a_purchase_follows_a_cart_which_follows_a_view(shop):
    counts = Counter(click["event_type"] for click in shop.clicks)
    assert counts["view"] > 5 * counts["cart"] > 5 * counts["purchase"] > 0
    step_before = {"cart": "view", "purchase": "cart"}
    for clicks in shop.sessions:
        done = set()
        for click in clicks:
            if click["event_type"] != "view":
                assert (click["item_id"], step_before[click["event_type"]]) in done
            done.add((click["item_id"], click["event_type"]))


def test_each_step_of_a_mission_leads_to_the_next(shop):
    following = defaultdict(Counter)
    for views in shop.views:
        for earlier, later in pairwise(view["kind"] for view in views):
            if earlier != later:
                following[earlier][later] += 1
    assert following["Tent"].most_common(1)[0][0] == "Sleeping Bag"
    assert following["Sleeping Bag"].most_common(1)[0][0] == "Stove"
    for mission in MISSIONS:
        for earlier, later in pairwise(mission):
            assert following[earlier][later] > 2 * following[later][earlier], (earlier, later)
    assert set(ACCESSORIES).union(*MISSIONS) == {item["kind"] for item in shop.items}


def test_a_budget_holds_within_a_category_and_not_across_them(shop):
    within, across = [], []
    for views in shop.views:
        for earlier, later in pairwise(views):
            if earlier["kind"] != later["kind"]:
                pairs = within if earlier["category"] == later["category"] else across
                pairs.append((earlier["rank"], later["rank"]))
    assert np.corrcoef(np.transpose(within))[0, 1] > 0.75
    assert abs(np.corrcoef(np.transpose(across))[0, 1]) < 0.06
    assert np.mean([abs(earlier - later) > 0.5 for earlier, later in across]) > 0.15


def test_a_few_items_are_popular_only_in_the_last_week(shop):
    before = Counter(click["item_id"] for click in shop.clicks if click["timestamp"] < "2025-03-24")
    lately = Counter(click["item_id"] for click in shop.clicks if click["timestamp"] >= "2025-03-24")
    risers = {item for item, count in lately.items() if count >= 20 and count / 7 > 4 * before[item] / 23}
    assert 8 <= len(risers) <= 12
    assert risers & {item for item, _ in lately.most_common(20)}
    assert not risers & {item for item, _ in before.most_common(100)}


def test_an_order_is_one_sessions_purchases_with_one_product_of_a_kind(shop):
    assert all(bool(click["order_id"]) == (click["event_type"] == "purchase") for click in shop.clicks)
    for lines in shop.orders:
        assert len({line["session_id"] for line in lines}) == 1
        assert len({line["kind"] for line in lines}) == len(lines)
    assert sum(len(lines) > 1 for lines in shop.orders) > 500


def test_an_accessory_is_bought_with_its_main_products_in_a_style_that_suits_them(shop):
    orders, ranks = [{line["kind"]: line["rank"] for line in lines} for lines in shop.orders], []
    assert GOES_WITH.keys() == ACCESSORIES.keys()
    for accessory, kinds in GOES_WITH.items():
        pairs = [(order[kind], order.get(accessory)) for order in orders for kind in kinds if kind in order]
        together = [pair for pair in pairs if pair[1] is not None]
        assert len(together) > 0.3 * len(pairs), accessory
        ranks += together
    assert np.corrcoef(np.transpose(ranks))[0, 1] > 0.6


def test_customers_return_with_their_budgets_and_buy_their_staples_again(shop):
    assert shop.customers.keys() <= set(DEMO_CUSTOMERS) and len(shop.customers) > 100
    budgets, bought_again = [], []
    for clicks in shop.customers.values():
        for category, own in grouped(clicks, "category").items():
            visits = [
                np.mean([click["rank"] for click in each]) for each in grouped(own, "session_id").values()
            ]
            budgets += pairwise(visits) if category in CATEGORIES else ()
        bought = Counter(click["item_id"] for click in clicks if click["order_id"])
        bought_again += [shop.by_id[item_id]["kind"] for item_id, count in bought.items() if count > 1]
    assert np.corrcoef(np.transpose(budgets))[0, 1] > 0.75
    staples = [kind for kind in bought_again if any(kind in kinds for kinds in STAPLES)]
    assert len(staples) > max(len(shop.customers), 0.8 * len(bought_again))
