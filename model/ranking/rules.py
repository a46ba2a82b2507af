"""The rules that turn a ranking into a reply: what is left out, one item of a group, a cap for a category."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ...data.catalogue import LiveCatalogue
from ...data.filters import Eligible
from ...service.schemas.requests import ExcludeSeen, Options
from ...service.stores.clicks import Click

ROWS_AT_ONCE = 256


def seen_items(clicks: Sequence[Click], mode: ExcludeSeen) -> set[str]:
    if mode != "auto":
        return {click.item_id for click in clicks} if mode == "all" else set()
    in_cart, seen, last = set(), set(), None
    for click in clicks:
        if click.type == "remove_from_cart":
            in_cart.discard(click.item_id)
            continue
        last = click.item_id
        if click.type != "view":
            (in_cart if click.type == "cart" else seen).add(last)
    return seen | in_cart | ({last} if last else set())


class Selection:
    """One request's picks so far. Whatever ranks the items offers them here, best first."""

    def __init__(
        self,
        catalogue: LiveCatalogue,
        options: Options,
        clicks: Sequence[Click],
        among: np.ndarray | None = None,
    ) -> None:
        """With `among`, the rows that the caller chose, only those can be picked, and several of a group."""
        self._catalogue = catalogue
        self._k, self._cap = options.k, options.max_per_category
        self._one_of_a_group = among is None
        self.price_weight = options.price_weight
        self.eligible = catalogue.eligible(options.filter)
        if among is not None:
            mask = np.zeros_like(self.eligible.mask)
            mask[among] = self.eligible.mask[among]
            self.eligible = Eligible(mask)
        rows, groups = catalogue.rows, catalogue.columns["group"]
        seen = {rows[item_id] for item_id in seen_items(clicks, options.exclude_seen) if item_id in rows}
        self._closed_groups = {groups[row] for row in seen} - {None}
        self._closed_rows = seen.union(rows[item_id] for item_id in options.exclude if item_id in rows)
        self._in_category: Counter[str] | None = Counter() if self._cap else None
        self.picks: list[tuple[int, float, float]] = []  # row, score, price fit

    @property
    def missing(self) -> int:
        return self._k - len(self.picks)

    def offer(self, ranked: Iterable[tuple[int, float, float]]) -> None:
        """Take what the rules allow of these eligible items. One may be offered again."""
        groups, categories = self._catalogue.columns["group"], self._catalogue.columns["category"]
        closed_rows, closed_groups, counts = self._closed_rows, self._closed_groups, self._in_category
        picks, k = self.picks, self._k
        for pick in ranked:
            row = pick[0]
            group = groups[row]
            if row in closed_rows or group in closed_groups:
                continue
            if counts is not None and categories[row] is not None:
                if counts[categories[row]] == self._cap:
                    continue
                counts[categories[row]] += 1
            if group is not None and self._one_of_a_group:
                closed_groups.add(group)
            closed_rows.add(row)
            picks.append(pick)
            if len(picks) == k:
                return

    def narrow(self) -> None:
        """Take out of `eligible` the categories and groups that can no longer be picked."""
        full = [name for name, count in (self._in_category or {}).items() if count == self._cap]
        if full or self._closed_groups:
            catalogue = self._catalogue
            closed = catalogue.categories.having_any(full) | catalogue.groups.having_any(self._closed_groups)
            self.eligible = Eligible(self.eligible.mask & ~closed)

    def fill(self, order: np.ndarray, scores: np.ndarray, price_fits: np.ndarray | None = None) -> None:
        """Pick from a whole ranking. `order` has rows, best first; the other two have a value for every row."""
        size = ROWS_AT_ONCE
        while len(order) and self.missing:
            if size > ROWS_AT_ONCE:
                self.narrow()
            rows, order = order[:size], order[size:]
            rows = rows[self.eligible.mask[rows]]
            fits = np.zeros(len(rows)) if price_fits is None else price_fits[rows]
            self.offer(zip(rows.tolist(), rounded(scores[rows]), rounded(fits), strict=True))
            size *= 2


def rounded(scores: np.ndarray) -> list:
    """As replies give them. Adding zero turns -0.0 into 0.0."""
    return (scores.astype(np.float64).round(4) + 0.0).tolist()
