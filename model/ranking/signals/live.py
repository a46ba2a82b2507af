"""Live counts in the ranking: a source of what was just clicked together, and a Bayesian update of the scores.

The model's softmax is the prior of a Dirichlet posterior over the next click, and the live pairs are its counts.
So a pair that many sessions took lifts an item however low the model has it. An item's own rise tilts the result.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ....common.arrays import along_rows, best_columns
from ..batch import Batch
from ..components import Candidates, ItemSignal, Source
from ..item_index import ItemIndex
from ..live_items import LiveItems
from .popularity import SESSIONS_IN_POPULARITY, TrainedShares

if TYPE_CHECKING:
    from ..head import Head

# The manifest's names for the weights, with what they are before any fit: low, since some shops gain nothing.
WEIGHTS = {"live_rise": 0.2, "live_fast_rise": 0.0, "live_repeat_rise": 0.1, "live_pairs": 0.1}
READ_CLICKS, AGE_DECAY, CANDIDATES = 4, 0.6, 8
# The prior counts as this many pairs, and so many more times the root of the item's sessions in training.
PRIOR_PAIRS, PRIOR_PAIRS_A_ROOT = 5, 3
PRIOR_VOTES, MAX_RISE = np.array([2, 0.5], np.float32), 1.5
# Whatever a quiet week suggests, a pair that many sessions take, far more often than the model expects, must count.
SURPRISE_WEIGHT = 0.4
NOISE_DEVIATIONS = 2
_AGE_WEIGHTS = AGE_DECAY ** np.arange(READ_CLICKS, dtype=np.float32)
_IS_EARLIER = np.tri(CANDIDATES, k=-1, dtype=bool)


class LiveInputs(NamedTuple):
    """`[2, queries, candidates]` arrays: by all the evidence, and by the firm evidence alone."""

    rises: np.ndarray  # and a last axis for the first three of `WEIGHTS`
    pair_odds: np.ndarray  # the posterior's live part over its prior part
    surprise: np.ndarray  # what firm pairs add to that, whatever the weights


def live_lifts(inputs: LiveInputs, weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """What is added to the scores. Training fits the weights through this."""
    factors = np.asarray(weights, np.float32)
    return inputs.rises @ factors[:3] + np.log1p(factors[3] * inputs.pair_odds + inputs.surprise)


class LiveHead(Source):
    is_shortlisted = True

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self._trained = TrainedShares(index)
        self.weights = np.array([index.model.weights.get(*each) for each in WEIGHTS.items()], np.float32)

    def _pairs(self, batch: Batch, live: LiveItems) -> tuple[np.ndarray, np.ndarray]:
        """`[queries, entries]` rows that the last clicks are paired with, and their two shares of the posterior."""
        if LiveHead not in batch.memo:
            recent, counts = batch.inputs.recent[:, :READ_CLICKS], live.counts
            indices, ages = live.indices(recent), _AGE_WEIGHTS[: recent.shape[1]] * (recent >= 0)
            sessions = self._trained.counts(recent) * SESSIONS_IN_POPULARITY
            totals = counts.totals.take(indices) + PRIOR_PAIRS + PRIOR_PAIRS_A_ROOT * np.sqrt(sessions)
            factors = ages * (indices >= 0) / (totals * np.maximum(ages.sum(axis=1, keepdims=True), 1))
            shares = counts.pairs.take(indices, axis=0) * factors[:, :, None, None]
            rows = live.rows_of_items.take(counts.partners.take(indices, axis=0)).astype(np.int32)
            batch.memo[LiveHead] = rows.reshape(len(rows), -1), shares.reshape(len(rows), -1, 2)
        return batch.memo[LiveHead]

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        if self.index.live is None:
            return Candidates(np.full((len(batch), 0), -1))
        rows, shares = self._pairs(batch, self.index.live)
        strengths = (shares[:, :, 0] + shares[:, :, 1]) * (batch.only_eligible(rows) >= 0)
        best = best_columns(strengths, CANDIDATES)
        rows = np.where(along_rows(strengths, best) > 0, along_rows(rows, best), -1).astype(np.intp)
        rows[((rows[:, :, None] == rows[:, None, :]) & _IS_EARLIER).any(axis=2)] = -1
        return Candidates(rows)

    def inputs(self, batch: Batch, rows: np.ndarray, scores: np.ndarray, live: LiveItems) -> LiveInputs:
        """`scores` are the model's."""
        indices, short_rows = live.indices(rows), rows.astype(np.int32)
        is_own = (short_rows[:, None, :] == batch.inputs.recent.astype(np.int32)[:, :, None]).any(axis=1)
        votes = live.counts.votes.take(indices, axis=0) * (indices >= 0)[:, :, None]
        expected = self._trained.shares(rows)[:, :, None] * live.total_votes
        rises = np.zeros((2, *rows.shape, 3), np.float32)
        logs = np.log((votes + PRIOR_VOTES) / (expected + PRIOR_VOTES)).clip(-MAX_RISE, MAX_RISE)
        rises[0, :, :, :2], rises[0, :, :, 2] = logs * ~is_own[:, :, None], logs[:, :, 0] * is_own
        np.minimum(rises[0], MAX_RISE * live.firm_shares.take(indices)[:, :, None], out=rises[1])

        paired, shares = self._pairs(batch, live)
        is_same = (paired[:, :, None] == short_rows[:, None, :]).astype(np.float32)
        # The floor keeps the odds finite, and the row of a query without candidates too.
        prior = np.exp(
            np.maximum(scores - scores.max(axis=1, keepdims=True, initial=-1e9), -60), dtype=np.float32
        )
        odds = (shares.transpose(0, 2, 1) @ is_same).transpose(1, 0, 2)
        odds *= prior.sum(axis=1, keepdims=True) / prior * ~is_own
        surprise = np.maximum(SURPRISE_WEIGHT * odds[1] - 1, 0)
        return LiveInputs(rises, odds, np.broadcast_to(surprise, odds.shape))


class Rise(ItemSignal):
    """The log of a z-score: an item's sessions today against its share in training, beyond what chance gives."""

    name, reads_live_counts = "rise", True

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self._trained = TrainedShares(index)

    def of_items(self, rows: np.ndarray) -> np.ndarray:
        if (live := self.index.live) is None:
            return np.zeros(len(rows))
        expected = self._trained.shares(rows) * live.total_today
        deviations = (live.of(live.counts.today, rows) - expected) / np.sqrt(expected + 1)
        return np.log1p(np.maximum(deviations - NOISE_DEVIATIONS, 0))
