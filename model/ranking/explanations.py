"""Why a stage chose its items: the clicks behind each, and the patterns that they continue."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.arrays import pieces
from ..contexts.matching import Evidence
from ..contexts.steps import elements_of, written
from ..features import ItemFeatures
from .batch import Batch, Query
from .item_index import ItemIndex
from .signals.contexts import PatternEvidence
from .signals.neighbours import Neighbours
from .signals.orders import Partners

if TYPE_CHECKING:
    from .pipeline import Pipeline
    from .strategies import Stage

MAX_REASONS = 3
RESCORED_AT_ONCE = 2**14
MAX_NAMED_PATTERNS, PICKS_TO_NAME = 5, 20

Reasons = list[dict[str, Any]]


def _picked_rows(query: Query) -> np.ndarray:
    return np.array([row for row, _, _ in query.rules.picks], np.intp)


def _strongest_clicks(item_ids: list[str], pulls: np.ndarray, attention: np.ndarray) -> list[Reasons]:
    """`pulls` is `[picks, clicked items]` of what each adds to a pick's score."""
    pulls = pulls.astype(np.float64).clip(min=0)
    # Where no click pulls towards an item, it owes its place to the session as a whole.
    pulls[~pulls.any(axis=1)] = attention
    shares = (pulls / pulls.sum(axis=1, keepdims=True)).round(3)
    strongest = np.argsort(-shares, axis=1, kind="stable")[:, :MAX_REASONS]
    return [
        [{"item_id": item_ids[node], "weight": weights[node]} for node in best if weights[node] > 0]
        for best, weights in zip(strongest.tolist(), shares.tolist(), strict=True)
    ]


def _linear_pulls(pipeline: "Pipeline", batch: Batch, number: int, picks: np.ndarray) -> np.ndarray:
    """By click: the attention that it gets times its likeness to the item, plus its part of their co-visits."""
    engine, encoding, length = batch.index.engine, batch.encoding, batch.inputs.lengths[number]
    clicked = engine.embed(
        ItemFeatures(*(each[batch.inputs.keys[number, :length]] for each in batch.inputs.items))
    )
    likeness = engine.item_vectors(picks) @ clicked.T * np.linalg.norm(encoding.vector[number])
    co_visits = pipeline.component(Neighbours).by_click(batch, number, picks)
    return (
        likeness * encoding.attention[number, :length]
        + batch.index.model.weights[Neighbours.name] * co_visits
    )


def _occlusion_pulls(pipeline: "Pipeline", stage: "Stage", queries: list[Query]) -> Iterator[np.ndarray]:
    """For each query, by clicked item: what a pick's lead over a blank item loses when the session lacks it."""
    clicked = [sorted({*query.input.item_ids}) for query in queries]
    # The session itself, and one without each item. A single item needs no comparison.
    counts = np.array([len(items) + 1 if len(items) > 1 else 0 for items in clicked])
    width = max(len(query.rules.picks) for query in queries) + 1
    for piece in pieces(counts, RESCORED_AT_ONCE // width):
        sessions, rows = [], np.full((counts[piece].sum(), width), -1)
        for query, items in zip(queries[piece], clicked[piece], strict=True):
            if len(items) > 1:
                rows[len(sessions) :][: len(items) + 1, : len(query.rules.picks)] = _picked_rows(query)
                sessions += query, *(query.reading(query.input.without(item)) for item in items)
        leads = np.zeros(rows.shape)
        if sessions:
            total, price_fit = pipeline.rescore(stage, Batch(sessions, pipeline.index), rows)
            leads = total - price_fit - total[:, -1:]
        for query, own in zip(queries[piece], np.split(leads, counts[piece].cumsum()), strict=False):
            picks = len(query.rules.picks)
            yield (own[0] - own[1:]).T[:picks] if len(own) else np.ones((picks, 1))


def explain_network(pipeline: "Pipeline", stage: "Stage", batch: Batch) -> None:
    asking = {
        number: query
        for number, query in enumerate(batch.queries)
        if query.options.explain and query.rules.picks
    }
    occluded = _occlusion_pulls(pipeline, stage, list(asking.values()))
    for number, query in asking.items():
        item_ids, nodes = np.unique(np.array(query.input.item_ids, object), return_inverse=True)
        if batch.index.model.signals:
            pulls = next(occluded)
        else:
            pulls = _linear_pulls(pipeline, batch, number, _picked_rows(query)) @ np.eye(len(item_ids))[nodes]
        attention = np.bincount(nodes, batch.encoding.attention[number, : len(nodes)])
        query.because = _strongest_clicks(item_ids.tolist(), pulls, attention)


def explain_set(pipeline: "Pipeline", stage: "Stage", batch: Batch) -> None:
    """By the share of each item's orders that had the pick."""
    partners = pipeline.component(Partners).orders.partners
    for query in batch.queries:
        if query.options.explain and query.rules.picks and partners is not None:
            entries, picks = partners[np.array(query.input.rows)], _picked_rows(query)
            pulls = ((picks[:, None, None] == entries["row"]) * entries["share"]).sum(axis=2)
            query.because = _strongest_clicks(query.input.item_ids, pulls, np.ones(len(entries)))


def describe_pattern(index: ItemIndex, pattern: int, next_row: int | None) -> dict[str, Any]:
    table, entry = index.model.contexts.patterns, index.catalogue.entry
    elements = [[*map(entry, element)] for element in elements_of(table.steps[pattern].tolist())]
    community = table.community.item(pattern)
    return {
        "id": pattern,
        "name": written([item.get("title") or item["item_id"] for item in element] for element in elements),
        "elements": [[item["item_id"] for item in element] for element in elements],
        "next_item_id": None if next_row is None else entry(next_row)["item_id"],
        "community": community if community >= 0 else None,
    }


def _begun_patterns(query: Query, evidence: Evidence) -> list[dict[str, Any]]:
    """The pattern that counts most for each of the first picks, so no item that a filter left out is named."""
    count, rows = len(evidence.patterns), _picked_rows(query)[:PICKS_TO_NAME]
    if not count or not len(rows):
        return []
    best = ((evidence.items[:count] == rows[:, None]) * evidence.amounts[:count]).argmax(axis=1)
    found = zip(rows.tolist(), evidence.items[best].tolist(), evidence.patterns[best].tolist(), strict=True)
    supported = [(pattern, row) for row, item, pattern in found if item == row]
    return [describe_pattern(query.index, pattern, row) for pattern, row in supported[:MAX_NAMED_PATTERNS]]


def _clicks_in_prefixes(query: Query, evidence: Evidence, row: int) -> Reasons:
    """The clicks in the pattern prefixes that an item continues. A prefix's clicks share alike."""
    indices = np.flatnonzero(evidence.items[: len(evidence.prefixes)] == row)
    prefixes = query.index.model.contexts.patterns.steps[evidence.prefixes[indices]].tolist()
    pulls: defaultdict[int, float] = defaultdict(float)
    for steps, amount in zip(prefixes, evidence.amounts[indices].tolist(), strict=True):
        clicked = [item for element in elements_of(steps) for item in element]
        for item in clicked:
            pulls[item] += amount / len(clicked)
    total, strongest = sum(pulls.values()), sorted(pulls, key=pulls.__getitem__, reverse=True)
    shares = ((item, round(pulls[item] / total, 3)) for item in strongest[:MAX_REASONS])
    return [{"item_id": query.index.catalogue.id(item), "weight": share} for item, share in shares if share]


def explain_contexts(pipeline: "Pipeline", stage: "Stage", batch: Batch) -> None:
    patterns = pipeline.component(PatternEvidence)
    for query in batch.queries:
        _, evidence = patterns.matched(query)
        query.details["contexts"] = _begun_patterns(query, evidence)
        if query.options.context:
            query.details["segments"] = [
                patterns.lifts.names[segment] for segment in patterns.segments(query)
            ]
        if query.options.explain:
            query.because = [_clicks_in_prefixes(query, evidence, row) for row, _, _ in query.rules.picks]
