"""What travels between the parts of a model. Fields are tensors in PyTorch and arrays in a CPU worker."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

Array = TypeVar("Array")

PRICE_LEVELS = 10
UNKNOWN_PERCENTILE = -1.0
# Of price tolerance: what a click counts for each later one, and how many clicks' say the level above a category has.
AGE_DECAY, PARENT_WEIGHT = 0.8, 0.1
# The slopes of `price_fit` are stored this much smaller, so that the optimiser's small steps move them quickly.
SLOPE_SCALE, SLOPES_KEY = 10.0, "head.price_fit.slopes"


class ItemFeatures(NamedTuple, Generic[Array]):
    """All that the network knows of some items, one row each."""

    id_embedding: Array  # [items, width] zero for an item that training never saw
    category: Array  # 0 is none, or one that the model does not know
    level: Array  # 1 to PRICE_LEVELS; 0 is unknown
    percentile: Array  # the price's mid-rank in its category, 0 to 1, or UNKNOWN_PERCENTILE

    def is_placed(self: Any) -> Any:
        """Whether the model knows what kind of thing each item is. A price alone does not say."""
        return self.id_embedding.any(axis=1) | (self.category > 0)

    def is_readable(self: Any) -> Any:
        """Whether a click on each item tells the network anything. Other clicks are left out of a session."""
        return self.is_placed() | (self.level > 0)


class Encoding(NamedTuple, Generic[Array]):
    """What the encoder makes of each session."""

    vector: Array  # [sessions, width]
    bonus: Array  # [sessions, positions] for clicking that item again; stands at its last position
    attention: Array  # [sessions, positions]


class CandidateFeatures(NamedTuple, Generic[Array]):
    """Items to score. The first dimension is 1 where all sessions share them."""

    vectors: Array  # [sessions, candidates, width]
    categories: Array  # [sessions, candidates]
    percentiles: Array  # [sessions, candidates]


class Scores(NamedTuple, Generic[Array]):
    total: Array  # [sessions, candidates]; higher is better
    price_fit: Array  # the part of the total that comes from price tolerance; 0 at best


class Reranker(NamedTuple):
    """A learned head, ready to run."""

    signals: Sequence[str]
    run: Callable[[np.ndarray], np.ndarray]  # from `[signals, candidates]` to their scores
