"""What the model makes of a session, in terms that a person can read: intent, price tolerance and contexts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.events import Event
from ..contexts.steps import lengths_of
from .batch import Batch, Query
from .explanations import MAX_NAMED_PATTERNS, describe_pattern
from .pipeline import Pipeline
from .request import Options, RankingRequest
from .signals.contexts import PatternEvidence
from .signals.price import tolerances
from .strategies import NETWORK, PATTERNS

MAX_INTENTS = 5
INTENT_OPTIONS, CONTEXT_OPTIONS = Options(k=48, exclude_seen="none"), Options(exclude_seen="all")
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


def _price_tolerance(batch: Batch) -> list[dict[str, Any]]:
    """One session's tolerance in each category where it has a priced click, in money."""
    (query,), vocabulary, inputs = batch.queries, batch.index.model.vocabulary, batch.inputs
    session, price_at, found = query.input, vocabulary.scale.price_at, {}
    clicks = zip(
        session.item_ids[::-1],
        session.rows[::-1],
        tolerances(batch, inputs.paths)[0][0].tolist(),
        strict=False,
    )
    for (item_id, row, percentile), own in zip(clicks, inputs.percentiles[0], strict=False):
        name = (
            session.shown[item_id][0]
            if item_id in session.shown
            else batch.index.catalogue.value("category", row)
        )
        if own >= 0:
            found[name if vocabulary.follows_paths or name in vocabulary.numbers else None] = percentile
    return [
        {
            "category": name,
            "price": round(price_at(name, percentile), 2),
            "min_price": round(price_at(name, percentile - PERCENTILE_MARGIN), 2),
            "max_price": round(price_at(name, percentile + PERCENTILE_MARGIN), 2),
            "price_rank": round(percentile, 3),
        }
        for name, percentile in sorted(found.items(), key=lambda pair: pair[0] or "")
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
        tolerance = _price_tolerance(batch)
    return {
        "trail": query.input.item_ids,
        "intent": _intent(query),
        "price_tolerance": tolerance,
        "contexts": _contexts(pipeline, events),
    }
