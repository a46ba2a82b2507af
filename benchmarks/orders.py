"""`bought_together`, returning customers and `buy_again`, beside EASE and `implicit`; and Amazon's own lists."""

import argparse
import asyncio
import csv
import gzip
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from scipy import sparse

from pasbr.home.registry import Home
from pasbr.model.engines import open_engine
from pasbr.model.ranking.request import Options, given_events
from pasbr.service.maintenance.histories import HistoryIndexer
from pasbr.service.recommender import Recommender
from pasbr.service.shopper_request import ShopperRequest

from .accuracy import AT_ONCE, BEAUTY, read_clicks
from .dated import RETAIL, by_session, split, write_log
from .speed.output import print_table
from .speed.processes import run_pasbr

DAYS, MAX_LINES, SHOWN = 30, 50, 3
EASE_PENALTY, HISTORY_WEIGHT = 500, 0.03


class Case(NamedTuple):
    cart: list[str]
    customer: str | None
    wanted: list[str]


Method = Callable[[Sequence[Case], int], list[list[str]]]


def _served(home: Path, strategy: str, *training: object) -> Method:
    """With the histories as a service would index them. The home is trained first, unless it has been."""
    opened = Home(home)
    if not opened.live_version():
        run_pasbr("train", *training, "--home", home)
    recommender = Recommender(opened.open(), open_engine(opened.open(), "cpu", "onnx"))
    HistoryIndexer(opened).index()
    asyncio.run(recommender.follow_files(opened))

    def lists(cases: Sequence[Case], k: int) -> list[list[str]]:
        options = Options(k=k, strategy=strategy)
        requests = [
            ShopperRequest(options, given_events(each.cart, options), user_id=each.customer) for each in cases
        ]
        parts = (
            recommender.recommend(requests[first : first + AT_ONCE])
            for first in range(0, len(cases), AT_ONCE)
        )
        return [[item["item_id"] for item in reply["items"]] for part in parts for reply in part]

    return lists


def _plain_methods(orders: list[Case]) -> dict[str, Method]:
    ids = sorted({item for order in orders for item in order.wanted})
    rows, histories = {item: row for row, item in enumerate(ids)}, defaultdict(lambda: np.zeros(len(ids)))
    cells = [(number, rows[item]) for number, order in enumerate(orders) for item in order.wanted]
    lines = sparse.csr_matrix((np.ones(len(cells), np.float32), tuple(zip(*cells, strict=True))))
    for order in (order for order in orders if order.customer):
        histories[order.customer][[rows[item] for item in order.wanted]] += 1
    inverse = np.linalg.inv((lines.T @ lines).toarray() + EASE_PENALTY * np.eye(len(ids)))
    ease, sold = -inverse / inverse.diagonal(), np.asarray(lines.sum(axis=0))[0]
    cosine, als = CosineRecommender(K=200), AlternatingLeastSquares(factors=128, random_state=0)
    for model in (cosine, als):
        model.fit(lines, show_progress=False)

    def method(scores_of: Callable[[list[int], np.ndarray], np.ndarray]) -> Method:
        def best(case: Case, k: int) -> list[str]:
            cart = [rows[item] for item in case.cart if item in rows]
            scores = scores_of(cart, histories[case.customer]) + 1e-9 * sold
            scores[cart] = -np.inf
            return [ids[row] for row in np.argpartition(-scores, k)[:k]]

        return lambda cases, k: [best(case, k) for case in cases]

    def by_als(cart: list[int], _: np.ndarray) -> np.ndarray:
        own = sparse.csr_matrix((np.ones(len(cart), np.float32), cart, [0, len(cart)]), (1, len(ids)))
        return (als.item_factors @ als.recalculate_user(0, own).ravel()).astype(np.float64)

    return {
        "Popular": method(lambda *_: sold.astype(np.float64)),
        "Buying again": method(lambda _, history: history),
        "`implicit`, item cosine": method(lambda cart, _: np.asarray(cosine.similarity[cart].sum(axis=0))[0]),
        "`implicit`, ALS": method(by_als),
        "EASE": method(lambda cart, _: ease[cart].sum(axis=0)),
        "EASE, plus what the customer bought": method(
            lambda cart, history: ease[cart].sum(axis=0) + HISTORY_WEIGHT * np.log1p(history)
        ),
    }


def _recall(method: Method, cases: Sequence[Case], k: int) -> float:
    pairs = zip(method(cases, k), cases, strict=True)
    return 100 * float(
        np.mean([len(set(found) & set(case.wanted)) / len(case.wanted) for found, case in pairs])
    )


def retail(data: Path, work: Path, dropped_days: int) -> None:
    earlier, later = split(data, RETAIL, DAYS, dropped_days)
    write_log(work / "orders.csv", RETAIL, earlier)
    known, new = (
        [
            Case([], lines[0].customer_id, sorted({line.item_id for line in lines}))
            for lines in by_session(part)
        ]
        for part in (earlier, later)
    )
    dice, carts = random.Random(0), []
    for order in (order for order in new if 1 < len(order.wanted) <= MAX_LINES):
        lines, shown = dice.sample(order.wanted, len(order.wanted)), min(SHOWN, len(order.wanted) - 1)
        carts.append(Case(lines[:shown], order.customer, lines[shown:]))
    guests, customers = (
        [case._replace(customer=None) for case in carts],
        {order.customer for order in known} - {None},
    )
    firsts = list({order.customer: order for order in reversed(new) if order.customer in customers}.values())

    ours = {
        name: _served(work / "home", name, work / "orders.csv")
        for name in ("bought_together", "buy_again", "pasbr")
    }
    methods = _plain_methods(known) | {f"`strategy={name}`": method for name, method in ours.items()}
    print_table(
        f"Online Retail: {len(carts):,} orders, and {len(firsts):,} returning customers",
        ("", "A hidden item, HR@10", "With the customer", "The next order, Recall@20"),
        (
            [name, *(f"{_recall(method, *task):.1f}" for task in ((guests, 10), (carts, 10), (firsts, 20)))]
            for name, method in methods.items()
        ),
    )


def amazon(data: Path, work: Path, clicks_home: Path) -> None:
    """A reviewer's history is read as one order for `bought_together`, and as clicks for `/similar`."""
    folder, related = data / BEAUTY, defaultdict(lambda: defaultdict(list))
    with gzip.open(folder / "related.csv.gz", "rt", newline="") as file:
        for row in csv.DictReader(file):
            related[row["relation"]][row["item_id"]].append(row["other_id"])
    with (work / "reviews.csv").open("w", newline="") as file:
        orders = enumerate(read_clicks(folder / "train.csv.gz"))
        csv.writer(file).writerows(
            [("order_id", "item_id"), *((n, item) for n, items in orders for item in items)]
        )
    items = "--items", folder / "items.csv"
    methods = {
        "`/bought-together`": _served(work / "reviews", "bought_together", work / "reviews.csv", *items),
        "`/similar`": _served(clicks_home, "pasbr", folder / "train.csv.gz", *items),
        "Popular": _served(clicks_home, "popular"),
    }

    def precision(method: Method, relation: str) -> str:
        cases = [Case([item], None, others) for item, others in related[relation].items()]
        pairs = zip(method(cases, 10), cases, strict=True)
        return f"{10 * np.mean([len(set(found) & set(case.wanted)) for found, case in pairs]):.1f}"

    relations = "also_bought", "also_viewed"
    rows = ([name, *(precision(method, each) for each in relations)] for name, method in methods.items())
    print_table("Amazon Beauty: the share of a top 10 that is on Amazon's list", ("", *relations), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.orders", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that has a folder for each public data set")
    parser.add_argument("--work", type=Path, default=Path("build/orders"), help="keeps the trained homes")
    parser.add_argument(
        "--validation", action="store_true", help="Online Retail's 30 days before the last 30"
    )
    given = parser.parse_args()
    retail(given.data, given.work / ("validation" if given.validation else "test"), DAYS * given.validation)
    if not given.validation:
        amazon(given.data, given.work, given.work / BEAUTY)
