"""The mining pipeline: sequences, frequent patterns, selection, communities, segments and trends."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.counting import only
from ...data.log import Log
from ...model.contexts.steps import lengths_of
from ...model.contexts.stored import Contexts, ItemFigures, PatternTable
from ...model.ranking.signals.popularity import HALF_LIFE
from .aggregation import aggregate
from .hypergraph import build_hypergraph
from .limits import MAX_EVENTS, Limits
from .prefix_span import frequent_patterns
from .segments import count_segments
from .selection import continuations, keep_heaviest
from .sequences import Patterns, Sequences, sessions_of, weighted_sequences

TREND_PRIOR_COUNT = 5.0  # in recent sessions
# So that a trend reorders what the patterns offer, and does not overrule them.
MAX_TREND = 3.0


def mine_into(folder: Path, log: Log) -> dict[str, Any]:
    """Write the log's contexts into a bundle's folder. The summary's `caps` has a sentence for each cut."""
    contexts = mine(log)
    contexts.save(folder)
    return contexts.summary


def _without_lone_clicks(log: Log) -> Log:
    """Drop sequences of one event. They hold no pattern, and a crawler's would crowd out those that do."""
    is_kept = log.sessions.lengths > 1
    if log.users is not None:
        is_kept |= (log.users >= 0) & (np.bincount(log.users + 1)[log.users + 1] > 1)
    return only(log, is_kept) if is_kept.any() else log


def mine(log: Log, limits: Limits | None = None) -> Contexts:
    log = _without_lone_clicks(log)
    limits = limits or Limits.for_events(len(log.sessions.items))
    caps: list[str] = []
    database = weighted_sequences(log, MAX_EVENTS, limits.sequence_items, caps)
    return contexts_of(log, database, frequent_patterns(database, limits, caps), limits, caps)


def contexts_of(
    log: Log, database: Sequences, frequent: Patterns, limits: Limits, caps: list[str]
) -> Contexts:
    total = database.time_weights.sum()
    kept, links = keep_heaviest(frequent, limits.contexts, caps)
    hypergraph = build_hypergraph(database, kept, limits, caps)
    communities, pattern_communities = aggregate(hypergraph, kept, caps)
    segments, segment_names = count_segments(log, database, kept, limits.segments, caps)
    table = PatternTable(
        kept.steps,
        (kept.support / total).astype(np.float32),
        (kept.mass / total).astype(np.float32),
        kept.sequences.astype(np.int32),
        pattern_communities,
    )
    summary = {
        "sequences": len(database),
        "returns_dropped": log.summary.get("dropped", {}).get("return", 0),
        "min_frequency": float(frequent.support.min() / total) if len(frequent) else None,
        "patterns": int(np.count_nonzero(lengths_of(kept.steps) > 1)),
        "hyperedges": len(hypergraph),
        "communities": len(communities.parents),
        "segments": len(segment_names),
        "caps": caps,
    }
    return Contexts(
        table,
        continuations(kept, links),
        communities,
        ItemFigures(_trends(database, log)),
        segments,
        segment_names,
        database.element_size,
        summary,
    )


def _trends(database: Sequences, log: Log) -> NDArray[np.float32]:
    """Each item's recency-weighted count of sessions over its expected count, with shrinkage towards 1.

    Time weights of 1 to 3 hardly show a season in the patterns themselves.
    """
    entries = np.unique(sessions_of(log, database.events) << 32 | database.items, return_index=True)[1]
    events, items, item_count = database.events[entries], database.items[entries], len(log.items)
    ages = (events.max() - events) / (np.ptp(events) + 1)
    recency = 0.5 ** (ages / HALF_LIFE)
    recent = np.bincount(items, recency, item_count)
    expected = np.bincount(items, minlength=item_count) * recency.mean()
    return (
        ((recent + TREND_PRIOR_COUNT) / (expected + TREND_PRIOR_COUNT))
        .clip(1 / MAX_TREND, MAX_TREND)
        .astype(np.float32)
    )
