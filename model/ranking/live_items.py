"""Live counts, looked up by a catalogue's rows."""

import numpy as np

from ...data.live_counts import LiveCounts, firm_share


class LiveItems:
    def __init__(self, counts: LiveCounts, rows: np.ndarray) -> None:
        """`rows` has those of the counts' items, with -1 for one that the catalogue lacks."""
        self.counts, self.rows_of_items = counts, rows
        is_known = rows >= 0
        self.rows = rows[is_known]
        # Its last entry stays -1, for padding and for the rows that are added later.
        self._indices = np.full(rows.max(initial=-1) + 2, -1, np.int32)
        self._indices[self.rows] = np.flatnonzero(is_known)
        self.firm_shares = firm_share(counts.sessions)
        # Made-up ids must not make the shop look busier.
        self.total_votes, self.total_today = counts.votes[is_known].sum(axis=0), counts.today[is_known].sum()

    def indices(self, rows: np.ndarray) -> np.ndarray:
        """Into the counts' arrays; -1 for a row without any."""
        return self._indices.take(np.minimum(rows, len(self._indices) - 1))

    def of(self, column: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """One of the counts' arrays by item, for these rows; 0 where there is no count."""
        indices = self.indices(rows)
        return column.take(indices) * (indices >= 0)
