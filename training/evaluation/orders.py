"""Evaluation on orders: the rest of one from a few of its items, and a customer's from their earlier ones."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...data.events import Event
from ...data.histories import Histories, History, history_at
from ...data.items import ItemTable
from ...data.log import Sessions
from ...model.ranking.pipeline import Pipeline
from ...model.ranking.request import Options, RankingRequest

MAX_LINES, SHOWN_ITEMS = 50, 3
CASES_AT_ONCE = 128
WITH_CART, AGAIN = Options(k=10, strategy="bought_together"), Options(k=20, strategy="buy_again")


class Case(NamedTuple):
    order: int  # its number
    cart: list[Event]
    history: History | None
    wanted: list[str]


def _lines(orders: Sessions, items: ItemTable) -> Iterator[tuple[int, int, list[str]]]:
    for number, (first, end) in enumerate(pairwise(orders.offsets.tolist())):
        yield number, first, [items.ids[row] for row in orders.items[first:end].tolist()]


def cart_cases(
    orders: Sessions,
    items: ItemTable,
    histories: Histories | None = None,
    sizes: Sequence[int] = (SHOWN_ITEMS,),
) -> list[Case]:
    """For each order of 2 to 50 items and each size: up to so many of its items, drawn at random, and the rest."""
    random, cases = np.random.default_rng(0), []
    for number, first, lines in _lines(orders, items):
        if 1 < len(lines) <= MAX_LINES:
            history = history_at(histories, orders, first)
            for size in dict.fromkeys(min(each, len(lines) - 1) for each in sizes):
                random.shuffle(lines)
                cases.append(
                    Case(number, [Event(None, each, "cart") for each in lines[:size]], history, lines[size:])
                )
    return cases


def next_order_cases(orders: Sessions, items: ItemTable, histories: Histories | None) -> list[Case]:
    cases = (
        Case(number, [], history_at(histories, orders, first), lines)
        for number, first, lines in _lines(orders, items)
    )
    return [case for case in cases if case.history and case.history.is_purchase.any()]


def in_batches(
    cases: Sequence[Case], options: Options
) -> Iterator[tuple[Sequence[Case], list[RankingRequest]]]:
    for first in range(0, len(cases), CASES_AT_ONCE):
        some = cases[first : first + CASES_AT_ONCE]
        yield some, [RankingRequest(options, case.cart, history=case.history) for case in some]


def recalls(pipeline: Pipeline, cases: Sequence[Case], options: Options) -> np.ndarray:
    """The percentage of each case's wanted items that its list has: the hit rate for one of them, drawn at random."""
    found = []
    for some, requests in in_batches(cases, options):
        for case, query in zip(some, pipeline.recommend(requests), strict=True):
            listed = {pipeline.catalogue.id(row) for row, _, _ in query.rules.picks}
            found.append(100 * len(listed.intersection(case.wanted)) / len(case.wanted))
    return np.array(found)
