"""The rules that turn a ranking into a reply: filters, exclusions, one item of a group, a cap for a category."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...data.catalogue import Catalogue
from ...data.events import Event
from ...data.filters import Eligible

if TYPE_CHECKING:
    from .request import ExcludeSeen, RankingRequest

Pick = tuple[int, float, float]  # row, score, price_fit


def seen_items(events: Sequence[Event], mode: "ExcludeSeen") -> set[str]:
    if mode != "auto":
        return {event.item_id for event in events} if mode == "all" else set()
    in_cart, seen, last = set(), set(), None
    for event in events:
        if event.type == "remove_from_cart":
            in_cart.discard(event.item_id)
            continue
        last = event.item_id
        if event.type != "view":
            (in_cart if event.type == "cart" else seen).add(last)
    return seen | in_cart | ({last} if last else set())


class Rules:
    """One request's rules, and the items that have passed them so far. They are the same for every strategy."""

    __slots__ = (
        "_cap",
        "_catalogue",
        "_closed_groups",
        "_closed_rows",
        "_in_category",
        "_one_of_a_group",
        "eligible",
        "missing",
        "picks",
    )

    def __init__(self, catalogue: Catalogue, request: "RankingRequest") -> None:
        options, row_of, groups = request.options, catalogue.row, catalogue.groups.codes
        self._catalogue, self._cap = catalogue, options.max_per_category
        self.eligible = catalogue.eligible(options.filter)
        # Of the caller's own items, several of a group may come back.
        self._one_of_a_group = request.among is None
        if request.among is not None:
            among, mask = catalogue.rows(request.among), np.zeros_like(self.eligible.mask)
            mask[among] = self.eligible.mask[among]
            self.eligible = Eligible(mask)

        # An unknown item's -1 is a spare row, which has no group.
        self._closed_rows = set(map(row_of, seen_items(request.events, options.exclude_seen)))
        self._closed_groups = {group for row in self._closed_rows if (group := groups[row])}
        if options.exclude:
            self._closed_rows.update(map(row_of, options.exclude))
        self._in_category: Counter[int] | None = Counter() if self._cap else None
        self.picks: list[Pick] = []
        self.missing = options.k

    def take(self, ranked: Iterable[Pick]) -> None:
        """Pick what the rules allow of these eligible items, which come best first. One may come again."""
        groups, categories = self._catalogue.groups.codes, self._catalogue.categories.codes
        closed_rows, closed_groups, counts = self._closed_rows, self._closed_groups, self._in_category
        picks, k = self.picks, len(self.picks) + self.missing
        for pick in ranked:
            row = pick[0]
            group = groups[row]
            if row in closed_rows or group in closed_groups:
                continue
            if counts is not None and (category := categories[row]):
                if counts[category] == self._cap:
                    continue
                counts[category] += 1
            if group and self._one_of_a_group:
                closed_groups.add(group)
            closed_rows.add(row)
            picks.append(pick)
            if len(picks) == k:
                break
        self.missing = k - len(picks)

    def narrow(self) -> None:
        """Take out of `eligible` the categories and groups that can no longer be picked."""
        full = [code for code, count in (self._in_category or {}).items() if count == self._cap]
        if full or self._closed_groups:
            catalogue = self._catalogue
            closed = catalogue.categories.having_codes(full) | catalogue.groups.having_codes(
                self._closed_groups
            )
            self.eligible = Eligible(self.eligible.mask & ~closed)
