"""Sharing among variants: one with few clicks, or whose best-known sibling is sold out, borrows that one's data."""

import numpy as np

from ...common.arrays import ranks_in_groups, resized
from ...common.row_files import Rows, rows_or_zeros
from ...data.catalogue import Catalogue

# A variant in this many training sessions is known by itself.
MIN_SESSIONS = 5


class Variants:
    """A group's *leader* is its item with the most sessions; its *heir* is the offered one with the most."""

    def __init__(self, catalogue: Catalogue, sessions: Rows | None) -> None:
        """`sessions` counts them by row. Without it, nothing is shared."""
        self._catalogue, self._sessions, self.has_groups = catalogue, sessions, False
        self._groups = np.zeros(0, np.int32)  # as of the last refresh
        self.lenders = np.zeros(0, np.intp)  # whose data each row goes by, which is mostly its own
        self.substitutes = np.zeros(0, np.intp)  # the row itself, or the heir of one that is not offered

    def refresh(self, changed: np.ndarray) -> np.ndarray:
        """Returns these rows, and their siblings whose lender has changed with them."""
        catalogue, old_size = self._catalogue, len(self._groups)
        if self._sessions is None:
            return changed
        if old_size != catalogue.capacity:
            added = np.arange(old_size, catalogue.capacity)
            self.lenders, self.substitutes = np.r_[self.lenders, added], np.r_[self.substitutes, added]
            self._groups = resized(self._groups, [catalogue.capacity])
        touched = np.union1d(self._groups[changed], catalogue.groups.column[changed])
        if not touched.any():
            return changed
        self._groups[changed], self.has_groups = catalogue.groups.column[changed], True
        self.lenders[changed] = self.substitutes[changed] = changed
        rows = np.flatnonzero(catalogue.groups.having_codes(touched[touched > 0].tolist()))
        groups = np.unique(self._groups[rows], return_inverse=True)[1]
        sessions, offered = rows_or_zeros(self._sessions, rows).astype(np.float64), catalogue.offered[rows]

        def best(priority: np.ndarray) -> np.ndarray:
            """For each of `rows`, the index of its group's first."""
            firsts = np.flatnonzero(ranks_in_groups(groups, priority) == 0)
            return firsts[groups[firsts].argsort()][groups]

        leaders, heirs = best(sessions), best(np.where(offered, sessions, -1))
        is_heir = offered & (heirs == np.arange(len(rows)))
        borrows = (sessions < sessions[leaders]) & ((sessions < MIN_SESSIONS) | is_heir & ~offered[leaders])
        lenders = np.where(borrows, rows[leaders], rows)
        changed = np.union1d(changed, rows[lenders != self.lenders[rows]])
        self.lenders[rows] = lenders
        self.substitutes[rows] = np.where(~offered & offered[heirs], rows[heirs], rows)
        return changed


class SharedRows:
    """A model's table as the catalogue's rows see it: the lender's entry, or zeros where the table has none.

    Where its entries name other items, in a field `row`, those give way to their substitutes.
    """

    def __init__(self, table: Rows, variants: Variants) -> None:
        self._table, self._variants = table, variants

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        if not self._variants.has_groups:
            return rows_or_zeros(self._table, rows)
        found = rows_or_zeros(self._table, self._variants.lenders.take(rows))
        if found.dtype.names:
            found["row"] = self._variants.substitutes.take(found["row"])
        return found
