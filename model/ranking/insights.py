"""What the model makes of a session, in terms that a person can read."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ...data.catalogue import LiveCatalogue
from ...service.stores.clicks import Click
from .session_input import as_shown

MAX_REASONS = 3
MAX_INTENTS = 5
# A session's price range is its tolerance, give or take this much price rank.
RANGE_IN_RANK = 0.15


def click_record(click: Click, catalogue: LiveCatalogue) -> dict[str, Any]:
    category, price = as_shown(click, catalogue)
    return {
        "item_id": click.item_id,
        "type": click.type,
        "timestamp": datetime.fromtimestamp(click.time, UTC),
        "known_item": click.item_id in catalogue.rows,
        "category": category,
        "price": price,
    }


def reasons(clicked: list[str], pulls: np.ndarray, attention: np.ndarray) -> list[list[dict[str, Any]]]:
    """The clicks that count most for each item. `pulls` is `[items, clicks]` of what each adds to a score."""
    item_ids, nodes = np.unique(np.array(clicked, object), return_inverse=True)
    pulls = (pulls @ np.eye(len(item_ids))[nodes]).clip(min=0)
    # Where no click pulls towards an item, it owes its place to the session as a whole.
    pulls[~pulls.any(axis=1)] = np.bincount(nodes, attention)
    shares = (pulls / pulls.sum(axis=1, keepdims=True)).round(3)
    strongest = np.argsort(-shares, axis=1, kind="stable")[:, :MAX_REASONS]
    return [
        [{"item_id": item_ids[node], "weight": weights[node]} for node in best if weights[node] > 0]
        for best, weights in zip(strongest.tolist(), shares.tolist(), strict=True)
    ]


def intent(picks: Sequence[tuple[int, float, float]], catalogue: LiveCatalogue) -> list[dict[str, Any]]:
    """The likeliest categories of the next click, from the softmax over the best items."""
    probabilities: Counter[str | None] = Counter()
    for row, score, _ in picks:
        probabilities[catalogue.columns["category"][row]] += np.exp(score - picks[0][1]).item()
    total = probabilities.total()
    shares = ((name, round(chance / total, 3)) for name, chance in probabilities.most_common(MAX_INTENTS))
    return [{"category": name, "share": share} for name, share in shares if share]


def price_tolerance(
    tolerance: np.ndarray, visited: np.ndarray, catalogue: LiveCatalogue
) -> list[dict[str, Any]]:
    """One session's tolerance in each category where it has a priced click, in money."""
    scale, names = catalogue.trained.scale, catalogue.trained.category_names
    return [
        {
            "category": names[number],
            "price": round(scale.price_at(number, rank), 2),
            "min_price": round(scale.price_at(number, rank - RANGE_IN_RANK), 2),
            "max_price": round(scale.price_at(number, rank + RANGE_IN_RANK), 2),
            "price_rank": round(rank, 3),
        }
        for number, rank in zip(
            np.flatnonzero(visited).tolist(), tolerance[visited > 0].tolist(), strict=True
        )
    ]
