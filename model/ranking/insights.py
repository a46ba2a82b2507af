"""What the model makes of a session, in terms that a person can read: intent, price tolerance and contexts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.events import Event
from ..contexts.steps import lengths_of
from ..vocabulary import Vocabulary
from .batch import Query
from .explanations import MAX_NAMED_PATTERNS, describe_pattern
from .pipeline import Pipeline
from .request import Options, RankingRequest
from .signals.contexts import PatternEvidence
from .strategies import NETWORK, PATTERNS

MAX_INTENTS = 5
INTENT_OPTIONS, CONTEXT_OPTIONS = Options(k=200, exclude_seen="none"), Options(exclude_seen="all")
# A session's price range is its tolerance, give or take this much in percentile.
PERCENTILE_MARGIN = 0.15


def _intent(query: Query) -> list[dict[str, Any]]:
    """The likeliest categories of the next click, from the softmax over the best items."""
    picks, probabilities = query.rules.picks, Counter[str | None]()
    categories = query.index.catalogue.values("category", np.array([row for row, _, _ in picks], np.intp))
    for category, (_, score, _) in zip(categories, picks, strict=True):
        probabilities[category] += np.exp(score - picks[0][1]).item()
    total = probabilities.total()
    shares = ((name, round(each / total, 3)) for name, each in probabilities.most_common(MAX_INTENTS))
    return [{"category": name, "share": share} for name, share in shares if share]


def _price_tolerance(
    tolerance: np.ndarray, visited: np.ndarray, vocabulary: Vocabulary
) -> list[dict[str, Any]]:
    """One session's tolerance in each category where it has a priced click, in money."""
    price_at = vocabulary.scale.price_at
    return [
        {
            "category": vocabulary.category_names[number],
            "price": round(price_at(number, percentile), 2),
            "min_price": round(price_at(number, percentile - PERCENTILE_MARGIN), 2),
            "max_price": round(price_at(number, percentile + PERCENTILE_MARGIN), 2),
            "price_rank": round(percentile, 3),
        }
        for number, percentile in zip(
            np.flatnonzero(visited).tolist(), tolerance[visited > 0].tolist(), strict=True
        )
    ]


def _contexts(pipeline: Pipeline, events: Sequence[Event]) -> list[dict[str, Any]]:
    """The patterns that a session has begun, then the longest and heaviest of those that it holds whole."""
    batch = pipeline.batch([RankingRequest(CONTEXT_OPTIONS, events)])
    pipeline.fill(PATTERNS, batch)
    (query,), steps = batch.queries, pipeline.index.model.contexts.patterns.steps
    matches, _ = pipeline.component(PatternEvidence).matched(query)
    lengths = dict(zip(matches, lengths_of(steps[list(matches)]).tolist(), strict=True))
    whole = sorted((each for each in matches if lengths[each] > 1), key=lambda each: (-lengths[each], each))
    completed = (describe_pattern(pipeline.index, pattern, None) for pattern in whole[:MAX_NAMED_PATTERNS])
    return [*query.details["contexts"], *completed]


def session_insights(pipeline: Pipeline, events: Sequence[Event]) -> dict[str, Any]:
    """`trail` has the clicks that the network reads."""
    batch = pipeline.batch([RankingRequest(INTENT_OPTIONS, events)])
    (query,), tolerance = batch.queries, []
    if query.input.is_placed:
        pipeline.fill(NETWORK, batch)
    if query.input.rows:
        encoding = batch.encoding
        tolerance = _price_tolerance(
            encoding.tolerance[0], encoding.visited[0], pipeline.index.model.vocabulary
        )
    return {
        "trail": query.input.item_ids,
        "intent": _intent(query),
        "price_tolerance": tolerance,
        "contexts": _contexts(pipeline, events),
    }
