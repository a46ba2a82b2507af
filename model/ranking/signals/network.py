"""The network's own score, and two corrections for what training sessions cannot show."""

from typing import TYPE_CHECKING

import numpy as np

from ..batch import Batch
from ..components import Candidates, ItemSignal, Signal, SparseSignal, Weight

if TYPE_CHECKING:
    from ..head import Head


class NetworkScore(Signal):
    """The inner product of the session's and the item's vectors, plus the network's repeat bonus."""

    name, value_range = "network", (0, 0)  # the search bounds it

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        vector, bonus, _ = batch.encoding
        clicked = batch.inputs.rows
        is_clicked = (clicked[:, :, None] == rows[:, None, :]).astype(np.float32)
        products = self.index.engine.products(vector[:, None], rows)
        return (products + (bonus * (clicked >= 0))[:, None] @ is_clicked)[:, 0]


class Repeat(SparseSignal):
    """1 for the session's own items. Training sessions are partly memorised, so the network underrates repeats."""

    name, weight = "repeat", Weight(0.5, setting="repeat_shift")
    is_shortlisted = True

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        rows = batch.inputs.rows
        return Candidates(rows, values=np.ones(rows.shape, np.float32))


class Novelty(ItemSignal):
    """0 for an item that training never saw, and -1 for the others."""

    name, weight = "novelty", Weight(0)

    def of_items(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.index.trained_embeddings[rows].any(axis=1), -1, 0)
