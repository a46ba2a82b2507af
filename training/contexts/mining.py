"""From a log to contexts, through every stage."""

from pathlib import Path
from typing import Any

import numpy as np

from ...data.counting import only
from ...data.log import Log
from ...model.contexts.steps import lengths_of
from ...model.contexts.stored import Contexts, ItemFigures, PatternTable
from .aggregation import aggregate
from .hypergraph import build_hypergraph
from .keeping import continuations, keep_heaviest
from .limits import MAX_EVENTS, Limits
from .patterns import Patterns
from .prefix_span import frequent_patterns
from .segments import count_segments
from .sequences import Sequences, weighted_sequences
from .trends import trends


def mine_into(folder: Path, log: Log) -> dict[str, Any]:
    """Write the log's contexts into a bundle's folder. The summary's `caps` has a sentence for each cut."""
    contexts = mine(log)
    contexts.save(folder)
    return contexts.summary


def _without_lone_clicks(log: Log) -> Log:
    """A sequence of one event holds no pattern, and a crawler's would crowd out those that do."""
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
    communities, homes = aggregate(hypergraph, kept, caps)
    segments, segment_names = count_segments(log, database, kept, limits.segments, caps)
    table = PatternTable(
        kept.steps,
        (kept.support / total).astype(np.float32),
        (kept.mass / total).astype(np.float32),
        kept.sequences.astype(np.int32),
        homes,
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
        ItemFigures(trends(database, log)),
        segments,
        segment_names,
        database.element_size,
        summary,
    )
