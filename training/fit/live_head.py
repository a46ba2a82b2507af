"""Fit the weights of the live counts by maximum a posteriori, in a replay of the held-out sessions."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

from ...common.arrays import resized
from ...data.items import ItemTable
from ...data.log import Sessions
from ...model.ranking.batch import Batch
from ...model.ranking.pipeline import Pipeline
from ...model.ranking.signals.live import WEIGHTS, LiveHead, LiveInputs, live_lifts
from ...model.ranking.strategies import NETWORK, SESSION_AS_SET
from ..evaluation.ranking import prefix_requests, replayed
from .head import is_usual

MIN_SAMPLES, STEPS = 1_000, 48
PRECISION = 20.0  # of the Gaussian prior around the starting weights
BOUNDS = (0, 1), (0, 1), (0, 1), (0, 2)


def _shortlists(pipeline: Pipeline, sessions: Sessions, items: ItemTable) -> Iterator[list[np.ndarray]]:
    """Of the first batch of each step, where they hold their target: scores without the counts, and inputs."""
    weights, usual, first = pipeline.component(LiveHead).weights, is_usual(sessions), 0
    stage = SESSION_AS_SET if pipeline.index.model.config.orders_only else NETWORK
    for part in replayed(pipeline, sessions, items, STEPS):
        requests, targets = next(prefix_requests(pipeline, part, items))
        queries = pipeline.batch(requests).queries
        kept = [n for n, query in enumerate(queries) if usual[first + n] and stage.prepare(query)]
        first += part.sample_count
        if kept and pipeline.index.live:
            scored = pipeline.score(stage, Batch([queries[number] for number in kept], pipeline.index))
            assert scored.live_inputs is not None
            inputs = LiveInputs(*(each[0] for each in scored.live_inputs))
            is_target = (scored.rows == targets[kept, None]) & (scored.rows >= 0)
            columns = scored.scores.total - live_lifts(inputs, weights), is_target, *inputs
            yield [column[is_target.any(axis=1)] for column in columns]


def fit_live_weights(pipeline: Pipeline, sessions: Sessions, items: ItemTable) -> dict[str, float]:
    """From the weights that the pipeline has."""
    prior = pipeline.component(LiveHead).weights.astype(np.float64).round(3)
    found = list(_shortlists(pipeline, sessions, items)) if sessions.sample_count >= MIN_SAMPLES else []
    if not found:
        return dict(zip(WEIGHTS, prior.tolist(), strict=True))
    width = max(step[0].shape[1] for step in found)
    scores, is_target, *inputs = (
        np.concatenate([resized(step[number], [len(step[0]), width], fill) for step in found])
        for number, fill in enumerate((-np.inf, 0, 0, 0, 0))
    )

    def loss(weights: np.ndarray) -> float:
        totals = scores + live_lifts(LiveInputs(*inputs), weights)
        surprise = special.logsumexp(totals, axis=1) - totals[is_target]
        return float(surprise.sum(dtype=np.float64) + PRECISION / 2 * np.square(weights - prior).sum())

    best = optimize.minimize(loss, prior, bounds=BOUNDS, options={"eps": 1e-3, "ftol": 1e-5}).x
    return dict(zip(WEIGHTS, best.round(3).tolist(), strict=True))
