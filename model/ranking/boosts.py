"""Candidates under boosts: a search of its own for each tier of strong ones, and a wider bound for the weak."""

import numpy as np

from .batch import Batch
from .components import Candidates, Source
from .head import Head


def boosted_candidates(source: Source, batch: Batch, head: Head, size: int) -> list[Candidates]:
    """The source's usual answer first. Only one that bounds what it leaves out has more."""
    usual, steering = source.candidates(batch, head, size), batch.index.steering
    if steering is None or usual.upper_bounds is None:
        return [usual]
    effects = [query.steering for query in batch.queries]
    highest = [dict(effect.tiers) if effect else {} for effect in effects]
    found = []
    for tier in sorted({1}.union(*highest)):
        own = usual
        if tier > 1:
            eligible = [steering.of_tier(*each, tier) for each in zip(batch.eligible, effects, strict=True)]
            own = source.candidates(batch.among(eligible), head, size // 2)
        assert own.upper_bounds is not None
        found.append(
            own._replace(upper_bounds=own.upper_bounds + np.array([each.get(tier, 0) for each in highest]))
        )
    return found
