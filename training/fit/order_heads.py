"""Fit the heads that learn from orders, on the newest orders, with tables that were counted before them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from ...data.histories import Histories
from ...data.items import ItemTable
from ...data.log import Sessions
from ...data.orders import orders_of
from ...model.network.head import HeadNetwork
from ...model.network.trained import TrainedModel
from ...model.ranking.order_tables import PARTNERS_TABLE, SALES_TABLE
from ...model.ranking.pipeline import Pipeline
from ...model.ranking.request import Options
from ...model.ranking.strategies import NEXT_ORDER, TOGETHER, Stage
from ..evaluation.orders import Case, cart_cases, in_batches, next_order_cases
from .head import cross_fits, head_with, joined

CART_SIZES = 1, 3, 8
MIN_CASES, MAX_CASES = 50, 3_000  # the most is of each half

Heads = Mapping[str, HeadNetwork]


def _starting_heads(tables: Mapping[str, np.ndarray]) -> dict[str, HeadNetwork]:
    """Those that a model with these tables can have, with their signals' priors."""
    heads = {}
    for stage, needed in ((TOGETHER, PARTNERS_TABLE), (NEXT_ORDER, SALES_TABLE)):
        weights = {signal.name: weight or 0 for signal, weight in stage.weights.items()}
        weights |= {name: group.priors.get(name, 0) for group in stage.learned for name in group.names}
        if needed in tables:
            heads[stage.head] = head_with(weights)
    return heads


def _shortlists(pipeline: Pipeline, stage: Stage, cases: Sequence[Case]) -> Iterator[list[np.ndarray]]:
    for some, requests in in_batches(cases, Options()):
        batch = pipeline.batch(requests)
        if reads := stage.reads:
            for query in batch.queries:
                query.read(reads(query))
        scored = pipeline.score(stage, batch)
        assert scored.inputs is not None
        counts, targets = scored.rows >= 0, np.zeros(scored.rows.shape, np.float16)
        for case, query, rows, own, worth in zip(
            some, batch.queries, scored.rows, counts, targets, strict=True
        ):
            own &= ~np.isin(rows, query.input.rows)
            worth[own & np.isin(rows, pipeline.catalogue.rows(case.wanted))] = 1 / len(case.wanted)
        no_prices = np.zeros((*counts.shape, 2), np.float32)
        parts = scored.inputs.transpose(1, 2, 0).astype(np.float16), no_prices, counts, targets
        yield [part[targets.any(axis=1)] for part in parts]


def carried_on(tables: Mapping[str, np.ndarray], earlier: Heads) -> Heads:
    """The heads for a model with these tables: the earlier ones, where their signals are still the same."""
    return {
        name: earlier[name] if name in earlier and earlier[name].signals == fresh.signals else fresh
        for name, fresh in _starting_heads(tables).items()
    }


def _cases(stage: Stage, orders: Sessions, items: ItemTable, histories: Histories | None) -> list[Case]:
    if stage is NEXT_ORDER:
        return next_order_cases(orders, items, histories)[-MAX_CASES:]
    # Every other cart is a guest's, so that guests lose nothing in a shop where most customers are known.
    carts = cart_cases(orders, items, histories, CART_SIZES)[-MAX_CASES:]
    carts[::2] = [case._replace(history=None) for case in carts[::2]]
    return carts


def fit_order_heads(
    model: TrainedModel, halves: Sequence[Sessions], histories: Histories | None
) -> Sequence[Heads]:
    """As `cross_fits`, from the model's own heads. It must not have counted the two halves' sessions."""
    fitted = [dict(model.order_networks) for _ in range(3)]
    pipeline, orders = cache(model.pipeline), [*map(orders_of, halves)]
    for stage in (stage for stage in (TOGETHER, NEXT_ORDER) if stage.head in model.order_networks):
        cases = [_cases(stage, half, model.items.table, histories) for half in orders]
        if sum(map(len, cases)) >= MIN_CASES:
            lists, (cut, _) = joined([list(_shortlists(pipeline(), stage, each)) for each in cases])
            for heads, head in zip(
                fitted, cross_fits(model.order_networks[stage.head], lists, cut, ()), strict=True
            ):
                heads[stage.head] = head
    return fitted
