"""Weighted Borda count of two orders of the caller's items: the model's, and the caller's own."""

from dataclasses import replace
from typing import TYPE_CHECKING

from .batch import Query

if TYPE_CHECKING:
    from .request import RankingRequest


def for_blending(request: "RankingRequest") -> "RankingRequest":
    """It asks for the model's order of all the items. The limits apply to the blend."""
    assert request.among is not None
    unlimited = {"k": max(1, len(request.among)), "max_per_category": None}
    return replace(request, options=request.options.model_copy(update=unlimited))


def blend(query: Query, request: "RankingRequest") -> None:
    """Scores keep their places, so that they still fall. `query.places` gets each item's weighted place."""
    assert request.among is not None
    catalogue, picks, weight = query.index.catalogue, query.rules.picks, request.order_weight
    ranked = {catalogue.id(row): place for place, (row, _, _) in enumerate(picks)}
    # An item that the model did not rank is last in its order.
    items = [item for item in dict.fromkeys(request.among) if item in ranked or catalogue.row(item) < 0]
    query.places = {
        item: weight * place + (1 - weight) * ranked.get(item, len(items)) for place, item in enumerate(items)
    }
    order = [ranked[item] for item in sorted(items, key=query.places.__getitem__) if item in ranked]
    reasons = {row: because for (row, _, _), because in zip(picks, query.because, strict=False)}
    query.rules = query.rules_for(request)
    query.rules.take(
        (picks[place][0], score, picks[place][2]) for place, (_, score, _) in zip(order, picks, strict=True)
    )
    query.because = [reasons.get(row, []) for row, _, _ in query.rules.picks]
