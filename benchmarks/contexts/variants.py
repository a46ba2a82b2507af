"""The engine, and the engine with one stage taken out."""

from dataclasses import replace

import numpy as np

from pasbr.data.log import Log
from pasbr.model.contexts.stored import Contexts
from pasbr.training.contexts.limits import MAX_EVENTS, Limits
from pasbr.training.contexts.mining import contexts_of, mine
from pasbr.training.contexts.prefix_span import frequent_patterns
from pasbr.training.contexts.sequences import weighted_sequences

ENGINE = "Contexts"


def unweighted(log: Log) -> Contexts:
    """Neither time nor quantity counts, so a pattern's weight is its frequency."""
    limits = Limits.for_events(len(log.sessions.items))
    database = weighted_sequences(log, MAX_EVENTS, limits.sequence_items, [])
    # The middle time weight, so that thresholds mean as many sequences as before.
    database = replace(database, time_weights=np.full(len(database), 2.0))
    frequent = frequent_patterns(database, limits, [])
    return without_trends(contexts_of(log, database, replace(frequent, mass=frequent.support), limits, []))


def without_trends(contexts: Contexts) -> Contexts:
    return replace(contexts, items=contexts.items._replace(trends=np.ones_like(contexts.items.trends)))


def without_hypergraph(contexts: Contexts) -> Contexts:
    patterns = contexts.patterns
    return replace(contexts, patterns=patterns._replace(community=np.full_like(patterns.community, -1)))


def variants(log: Log) -> dict[str, Contexts]:
    contexts = mine(log)
    return {
        "Unweighted patterns": unweighted(log),
        "Contexts without trends": without_trends(contexts),
        "Contexts without the hypergraph": without_hypergraph(contexts),
        ENGINE: contexts,
    }
