"""First-order Markov counts: how many sessions went straight from the last click to a candidate, and back."""

import numpy as np

from ....common.arrays import ranks_in_groups
from ....data.counting import transitions
from ....data.items import ItemTable
from ....data.log import Sessions
from ...config import ModelConfig
from ..batch import Batch
from ..components import SignalGroup, Tables

# The table is `[items, KEPT]` of these, with the counts as log(1 + n). Spare entries are zeros.
ENTRY = np.dtype([("row", np.int32), ("counts", np.float16, 2)])
KEPT = 32


class Transitions(SignalGroup):
    name, names = "transitions", ("forwards", "backwards")

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        steps = transitions(sessions, len(items), 1, lambda _, ages: np.ones_like(ages))
        both = (steps + 1j * steps.T).tocoo()  # one matrix keeps the two counts of a pair together
        counts = np.column_stack([both.data.real, both.data.imag])
        ranks = ranks_in_groups(both.row, counts @ [2, 1])
        table, is_kept = np.zeros((len(items), KEPT), ENTRY), ranks < KEPT
        slots = both.row[is_kept], ranks[is_kept]
        table["row"][slots], table["counts"][slots] = both.col[is_kept], np.log1p(counts[is_kept])
        return {Transitions.name: table}

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        entries = self.table[batch.inputs.recent[:, 0]]
        is_same = (rows.astype(np.int32)[:, :, None] == entries["row"].copy()[:, None, :]).astype(np.float32)
        return [*(is_same @ entries["counts"].astype(np.float32)).transpose(2, 0, 1)]
