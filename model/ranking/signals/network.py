"""The network's own score and `price_fit`, and two corrections for what training sessions cannot show."""

from typing import TYPE_CHECKING

import numpy as np

from ...features import Scores
from ..batch import Batch
from ..components import Candidates, ItemSignal, Signal, SparseSignal, Weight

if TYPE_CHECKING:
    from ..head import Head


def _network_scores(batch: Batch, rows: np.ndarray) -> Scores[np.ndarray]:
    """One call of the engine gives both signals."""
    scored_rows, scores = batch.memo.get(Scores, (None, None))
    if scored_rows is not rows:
        clicked = batch.inputs.rows
        is_clicked = clicked[:, :, None] == rows[:, None, :]
        repeats = np.where((clicked >= 0) & is_clicked.any(axis=2), is_clicked.argmax(axis=2), -1)
        scores = batch.index.engine.score(batch.encoding, np.maximum(rows, 0), repeats)
        batch.memo[Scores] = rows, scores
    return scores


class NetworkScore(Signal):
    """The inner product of the session's and the item's vectors, plus the network's repeat bonus."""

    name, value_range = "network", (0, 0)  # the search bounds it

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        total, price_fit = _network_scores(batch, rows)
        return total - price_fit


class PriceFit(Signal):
    """What an item loses for missing the session's price tolerance: see network/tolerance.py."""

    name = "price_fit"

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        return _network_scores(batch, rows).price_fit


class Repeat(SparseSignal):
    """1 for the session's own items. Training sessions are partly memorised, so the network underrates repeats."""

    name, weight = "repeat", Weight(0.5, setting="repeat_shift")

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        rows = batch.inputs.rows
        return Candidates(rows, values=np.ones(rows.shape, np.float32))


class Novelty(ItemSignal):
    """0 for an item that training never saw, and -1 for the others."""

    # Without an items file, the only new items are those that the held-out sessions click, which flatters them.
    name, weight = "novelty", Weight(0, high=0.5)

    def of_items(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.index.id_embeddings(rows).any(axis=1), -1, 0)
