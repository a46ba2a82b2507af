"""The figures of a validation run, as the manifest keeps them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..evaluation.baselines import baseline_ranks, session_knn
from ..evaluation.metrics import gains, mean_intervals, metrics
from ..evaluation.ranking import rank_by_popularity
from ..fit.runs import Validation
from .groups import group_masks
from .lists import coverage, price_following
from .orders import assess_orders

EVENTS_AT_ONCE = 5_000_000


def _click_counts(items: np.ndarray, item_count: int) -> np.ndarray:
    """In parts, since `bincount` copies its input at twice the size."""
    counts = np.zeros(item_count, np.int64)
    for first in range(0, len(items), EVENTS_AT_ONCE):
        counts += np.bincount(items[first : first + EVENTS_AT_ONCE], minlength=item_count)
    return counts


def _estimates(values: Mapping[str, np.ndarray], sessions: np.ndarray) -> dict[str, Any]:
    """For each name, the mean of its values and the interval of that, or None from a single session."""
    intervals = mean_intervals(np.stack(list(values.values())), sessions)
    bounds = [None] * len(values) if intervals is None else intervals.round(2).tolist()
    return {
        name: {"mean": round(float(each.mean()), 2), "interval": interval}
        for (name, each), interval in zip(values.items(), bounds, strict=True)
    }


def _group(
    values: dict[str, dict[str, np.ndarray]], sessions: np.ndarray, mask: np.ndarray
) -> dict[str, Any]:
    counts = {"samples": int(mask.sum()), "sessions": len(np.unique(sessions[mask]))}
    return counts | {
        metric: _estimates({name: each[metric][mask] for name, each in values.items()}, sessions[mask])
        for metric in ("hr@20", "mrr@20")
    }


def assess(validation: Validation) -> dict[str, Any]:
    """The model, under the key `validation`, and two baselines that saw the same older sessions."""
    model, ranking = validation.model, validation.ranking
    samples, offered, popularity = ranking.samples, model.items.table.offered, model.tables["popularity"]
    rankings = {"validation": ranking, "popularity": rank_by_popularity(model.pipeline(), samples)}
    ranks = {name: each.ranks for name, each in rankings.items()}
    neighbours, groups = (
        session_knn(validation.older, popularity),
        model.items.catalogue.groups.column[: len(offered)],
    )
    ranks["session_knn"] = baseline_ranks(samples, neighbours, popularity, offered, groups)
    values = {name: gains(each) for name, each in ranks.items()}
    clicks = _click_counts(validation.older.items, len(offered))
    leads = {
        name: {metric: values["validation"][metric] - values[name][metric] for metric in ("hr@20", "mrr@20")}
        for name in ("popularity", "session_knn")
    }
    return {name: metrics(each) for name, each in ranks.items()} | {
        "curve": validation.curve,
        "sessions": len(np.unique(samples.sessions)),
        "estimates": {name: _estimates(each, samples.sessions) for name, each in values.items()},
        "lead_over": {name: _estimates(each, samples.sessions) for name, each in leads.items()},
        "groups": {
            kind: [
                {"label": label} | _group(values, samples.sessions, mask)
                for label, mask in masks.items()
                if mask.any()
            ]
            for kind, masks in group_masks(samples, clicks).items()
        },
        "orders": assess_orders(validation),
        "coverage": coverage(rankings, clicks, offered),
        "prices": price_following(rankings, model.features().percentile),
    }
