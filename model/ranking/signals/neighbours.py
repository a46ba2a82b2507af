"""Item-to-item co-visitation: the items that were clicked soonest before and after each of a session's.

A vector of 64 numbers places an item among its kind. This table remembers the very pairs.
"""

from typing import TYPE_CHECKING

import numpy as np

from ....common.arrays import indices_in_lists, order_in_groups, pieces, ranks_in_groups
from ....data.counting import transitions
from ....data.items import ItemTable
from ....data.log import Sessions
from ...config import ModelConfig
from ..batch import Batch
from ..components import Candidates, SparseSignal, Tables, Weight
from ..variants import SharedRows

if TYPE_CHECKING:
    from ..head import Head

# The table is `[items, NEIGHBOURS]` of these. Spare entries are zeros.
ENTRY = np.dtype([("row", np.int32), ("strength", np.float32)])
NEIGHBOURS = 32  # for an item, and also for a whole session
AGE_DECAY = 0.6
# The signal grows in step with a strength below this, and with its logarithm above.
KNEE = 0.025

PAIRS_AT_ONCE = 1_000_000
# A pair counts half once this share of the counted events has followed it,
HALF_LIFE = 0.4
# and this much the other way round.
BACKWARDS = 0.4
# A strength is a count over the two items' totals, to these powers. A little of the mean total is added to
# each, so that one chance meeting of two rare items proves little.
SOURCE_POWER, TARGET_POWER, PRIOR_SHARE = 0.6, 0.4, 0.2


def session_neighbours(table: SharedRows | np.ndarray, recent: np.ndarray) -> Candidates:
    """Each session's strongest neighbours, but for its own items. `recent` has its clicks' rows by age."""
    sessions, ages = is_click = (recent >= 0).nonzero()
    clicks = recent[is_click]
    entries = table[clicks]
    rows, pulls = entries["row"], entries["strength"] * AGE_DECAY ** ages[:, None]
    is_pulled, firsts = pulls > 0, sessions << 32
    own = firsts + clicks
    pairs, numbers = np.unique(
        np.concatenate([own, (firsts[:, None] + rows)[is_pulled]]), return_inverse=True
    )
    totals = np.bincount(numbers[len(own) :], pulls[is_pulled], len(pairs)).astype(np.float32)
    totals[numbers[: len(own)]] = 0

    sessions = pairs >> 32
    order = order_in_groups(sessions, totals)
    ranks = indices_in_lists(np.bincount(sessions))
    is_kept = (ranks < NEIGHBOURS) & (totals[order] > 0)
    order, slots = order[is_kept], (sessions[is_kept], ranks[is_kept])
    shape = len(recent), slots[1].max(initial=-1) + 1
    neighbours, values = np.full(shape, -1), np.zeros(shape, np.float32)
    neighbours[slots], values[slots] = pairs[order] & 0xFFFFFFFF, np.log1p(totals[order] / KNEE)
    return Candidates(neighbours, values=values)


class Neighbours(SparseSignal):
    """They are chosen before any filter, so that an item's score does not depend on the request's options."""

    name, weight = "neighbours", Weight(0.5, low=0, setting="neighbour_weight")

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        counts = transitions(
            sessions,
            len(items),
            config.max_clicks,
            lambda distance, ages: np.exp2(-ages / HALF_LIFE) / distance,
        )
        counts = type(counts)(counts + BACKWARDS * counts.T)
        totals = counts.sum(axis=1)
        totals += PRIOR_SHARE * totals.sum() / max(np.count_nonzero(totals), 1)
        table = np.zeros((len(items), NEIGHBOURS), ENTRY)
        sizes = np.diff(counts.indptr)
        for piece in pieces(sizes, PAIRS_AT_ONCE):
            part = type(counts)(counts[piece])
            sources, targets = np.arange(piece.start, piece.stop).repeat(sizes[piece]), part.indices
            strengths = part.data / totals[sources] ** SOURCE_POWER / totals[targets] ** TARGET_POWER
            ranks = ranks_in_groups(sources.astype(np.int32), strengths.astype(np.float32))
            is_kept = ranks < NEIGHBOURS
            slots = sources[is_kept], ranks[is_kept]
            table["row"][slots], table["strength"][slots] = targets[is_kept], strengths[is_kept]
        return {Neighbours.name: table}

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        return self._of(batch)

    def _of(self, batch: Batch) -> Candidates:
        if Neighbours not in batch.memo:
            batch.memo[Neighbours] = session_neighbours(self.table, batch.inputs.recent)
        return batch.memo[Neighbours]

    def by_click(self, batch: Batch, number: int, items: np.ndarray) -> np.ndarray:
        """For one query, `[items, clicks]`: each item's value, split between the clicks that it comes from."""
        found, clicks = self._of(batch), np.array(batch.queries[number].input.rows)
        assert found.values is not None
        values = (items[:, None] == found.rows[number]) @ found.values[number]
        entries = self.table[clicks]
        parts = ((items[:, None, None] == entries["row"]) * entries["strength"]).sum(axis=2)
        parts *= AGE_DECAY ** np.arange(len(clicks))[::-1]
        return values[:, None] * parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-30)
