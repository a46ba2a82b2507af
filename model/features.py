"""What travels between the parts of a model. Fields are tensors in PyTorch and arrays in a CPU worker."""

from typing import Generic, NamedTuple, TypeVar

Array = TypeVar("Array")

PRICE_LEVELS = 10
UNKNOWN_PERCENTILE = -1.0


class ItemFeatures(NamedTuple, Generic[Array]):
    """All that the network knows of some items, one row each."""

    own: Array  # [items, width] the learned vector; zero for an item that training never saw
    category: Array  # 0 is none, or one that the model does not know
    level: Array  # 1 to PRICE_LEVELS; 0 is unknown
    rank: Array  # the price's mid-rank in its category, 0 to 1, or UNKNOWN_PERCENTILE


class Encoding(NamedTuple, Generic[Array]):
    """What the encoder makes of each session."""

    vector: Array  # [sessions, width]
    # [sessions, positions] for clicking that item again; stands at its last position. For the scoring head,
    # the neighbours' bonuses follow in further columns.
    bonus: Array
    attention: Array  # [sessions, positions]
    tolerance: Array  # [sessions, categories] a price rank, or UNKNOWN_PERCENTILE without a priced click
    visited: Array  # [sessions, categories] 1 where the session has a priced click, else 0


class Candidates(NamedTuple, Generic[Array]):
    """Items to score. The first dimension is 1 where all sessions share them."""

    vectors: Array  # [sessions, candidates, width]
    categories: Array  # [sessions, candidates]
    ranks: Array  # [sessions, candidates]


class Scores(NamedTuple, Generic[Array]):
    total: Array  # [sessions, candidates]; higher is better
    price_fit: Array  # the part of the total that comes from price tolerance; 0 at best
