"""Reordering a whole list before its limits apply: by pins, or by a weighted Borda count with the caller's order."""

from dataclasses import replace

from .batch import Query
from .request import MAX_K, RankingRequest


def unlimited(request: RankingRequest) -> RankingRequest:
    limits = {"k": MAX_K if request.among is None else max(1, len(request.among)), "max_per_category": None}
    return replace(request, options=request.options.model_copy(update=limits))


def _reorder(query: Query, places: list[int]) -> None:
    """Scores keep their places, so that they still fall."""
    picks, because = query.rules.picks, query.because
    picks[:] = [
        (picks[old][0], score, picks[old][2]) for old, (_, score, _) in zip(places, picks, strict=True)
    ]
    query.because = [because[old] if old < len(because) else [] for old in places]


def blend(query: Query) -> None:
    """`query.places` gets each item's weighted place. One that the model did not rank is last in its order."""
    catalogue, weight = query.index.catalogue, query.request.order_weight
    ranked = {catalogue.id(row): place for place, (row, _, _) in enumerate(query.rules.picks)}
    items = [
        item for item in dict.fromkeys(query.request.among or ()) if item in ranked or catalogue.row(item) < 0
    ]
    query.places = {
        item: weight * place + (1 - weight) * ranked.get(item, len(items)) for place, item in enumerate(items)
    }
    _reorder(query, [ranked[item] for item in sorted(items, key=query.places.__getitem__) if item in ranked])


def limit(query: Query, request: RankingRequest) -> None:
    picks = query.rules.picks
    reasons = {row: because for (row, _, _), because in zip(picks, query.because, strict=False)}
    query.rules = query.rules_for(request)
    query.rules.take(picks)
    query.because = [reasons.get(row, []) for row, _, _ in query.rules.picks]
