"""The paired comparison of `bought_together` with the live model's, on orders that neither has seen."""

from collections.abc import Iterator

import numpy as np

from ...data.orders import orders_of
from ...model.ranking.pipeline import Pipeline
from ..evaluation.metrics import mean_interval
from ..evaluation.orders import WITH_CART, cart_cases, recalls
from ..fit.runs import Validation
from .rules import CLOSE, MIN_COMPARED_SESSIONS


def worse_on_orders(validation: Validation, live: Pipeline, is_unseen: np.ndarray) -> Iterator[str]:
    """`is_unseen` is by held-out session."""
    own, other, first = [], [], 0
    for half, model in validation.folds:
        unseen, first = half.select(np.flatnonzero(is_unseen[first : first + len(half)])), first + len(half)
        if cases := cart_cases(orders_of(unseen), model.items.table):
            own += [*recalls(model.pipeline(), cases, WITH_CART)]
            other += [*recalls(live, cases, WITH_CART)]
    if len(own) >= MIN_COMPARED_SESSIONS:
        interval = mean_interval(np.subtract(own, other), np.arange(len(own)))
        if interval and interval[1] < -CLOSE * np.mean(other):
            yield (
                f"Its bought_together is behind the live model's by more than noise: on {len(own):,} new orders, it "
                f"found {np.mean(own):.1f}% of what was bought against {np.mean(other):.1f}%."
            )
