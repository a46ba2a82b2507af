"""How the widgets that learn from orders did on the held-out ones, beside a list of popular items."""

from typing import Any

import numpy as np

from ...data.orders import orders_of
from ...model.ranking.order_tables import MIN_ORDERS
from ...model.ranking.request import Options
from ...model.ranking.strategies import NEXT_ORDER, TOGETHER
from ..evaluation.metrics import mean_interval
from ..evaluation.orders import AGAIN, WITH_CART, cart_cases, next_order_cases, recalls
from ..fit.runs import Validation


def _figures(validation: Validation, options: Options) -> dict[str, Any] | None:
    own, popular = [], []
    for half, model in validation.folds:
        orders, items = orders_of(half), model.items.table
        cases = (
            next_order_cases(orders, items, validation.histories)
            if options is AGAIN
            else cart_cases(orders, items)
        )
        if cases:
            pipeline = model.pipeline()
            own += [*recalls(pipeline, cases, options)]
            popular += [*recalls(pipeline, cases, Options(k=options.k, strategy="popular"))]
    if len(own) < MIN_ORDERS:
        return None
    interval = mean_interval(np.array(own), np.arange(len(own)))
    return {
        "orders": len(own),
        "k": options.k,
        "recall": round(float(np.mean(own)), 2),
        "interval": interval and [round(end, 2) for end in interval],
        "popularity": round(float(np.mean(popular)), 2),
    }


def assess_orders(validation: Validation) -> dict[str, Any]:
    """By strategy, for those that the model has a head for and that some held-out order can test."""
    heads = validation.model.order_networks
    tested = (
        options for stage, options in ((TOGETHER, WITH_CART), (NEXT_ORDER, AGAIN)) if stage.head in heads
    )
    return {options.strategy: found for options in tested if (found := _figures(validation, options))}
