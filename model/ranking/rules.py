"""The rules that turn a ranking into a reply: filters, exclusions, one item of a group, a cap for a category."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...data.catalogue import Catalogue
from ...data.events import Event
from ...data.filters import Eligible, Filter

if TYPE_CHECKING:
    from .request import ExcludeSeen, RankingRequest

Pick = tuple[int, float, float]  # row, score, price_fit
CROWDING, MOST_AT_FIRST = 50, 1536


def chosen_items(events: Sequence[Event]) -> set[str]:
    """Those in the cart, and those bought."""
    in_cart, bought = set(), set()
    for event in events:
        if event.type == "remove_from_cart":
            in_cart.discard(event.item_id)
        elif event.type != "view":
            (in_cart if event.type == "cart" else bought).add(event.item_id)
    return in_cart | bought


def trigger_items(events: Sequence[Event]) -> set[str]:
    """The last click and the cart."""
    if not (chosen := chosen_items(events)):
        return _last_click(events)
    return chosen.difference(event.item_id for event in events if event.type == "purchase") | _last_click(
        events
    )


def _last_click(events: Sequence[Event]) -> set[str]:
    for event in reversed(events):
        if event.type != "remove_from_cart":
            return {event.item_id}
    return set()


def seen_items(events: Sequence[Event], mode: "ExcludeSeen") -> set[str]:
    if mode != "auto":
        return {event.item_id for event in events} if mode == "all" else set()
    return chosen_items(events) | _last_click(events)


class Rules:
    """One request's rules, and the items that have passed them so far. They are the same for every strategy."""

    __slots__ = (
        "_cap",
        "_catalogue",
        "_closed_groups",
        "_closed_rows",
        "_filter",
        "_in_category",
        "_narrow",
        "_one_of_a_group",
        "_wider",
        "eligible",
        "missing",
        "picks",
    )

    def __init__(
        self,
        catalogue: Catalogue,
        request: "RankingRequest",
        narrow: Callable[[Eligible], Eligible] | None = None,
    ) -> None:
        """`narrow` takes out what merchandising rules exclude."""
        options, row_of, groups = request.options, catalogue.row, catalogue.groups.codes
        self._catalogue, self._cap = catalogue, options.max_per_category
        self._filter, self._narrow = options.filter, narrow
        self.eligible = self._passing(options.filter)
        self._wider: Eligible | None = None
        # Of the caller's own items, several of a group may come back.
        self._one_of_a_group = request.among is None
        if request.among is not None:
            among, mask = catalogue.rows(request.among), np.zeros_like(self.eligible.mask)
            mask[among] = self.eligible.mask[among]
            self.eligible = Eligible(mask)

        # An unknown item's -1 is a spare row, which has no group.
        self._closed_rows = set(map(row_of, seen_items(request.events, options.leaves_out)))
        self._closed_groups = {group for row in self._closed_rows if (group := groups[row])}
        if options.exclude:
            self._closed_rows.update(map(row_of, options.exclude))
        self._in_category: Counter[int] | None = Counter() if self._cap else None
        self.picks: list[Pick] = []
        self.missing = options.k

    def _passing(self, conditions: Filter) -> Eligible:
        eligible = self._catalogue.eligible(conditions)
        return self._narrow(eligible) if self._narrow else eligible

    @property
    def least_candidates(self) -> int:
        """With fewer, a round would rarely fill the reply. The best items crowd into few categories."""
        if not self._cap:
            return 2 * self.missing
        return max(2 * self.missing, min(CROWDING * self.missing // self._cap, MOST_AT_FIRST))

    def restrict(self, eligible: Eligible) -> None:
        """Choose among these alone, as among a caller's own items."""
        self.eligible, self._one_of_a_group = eligible, False

    def reserve(self, row: int) -> None:
        """Count an allowed item as picked, though it is not in `picks` yet."""
        self.take([(row, 0.0, 0.0)])
        self.picks.pop()

    def take(self, ranked: Iterable[Pick], limit: int | None = None) -> None:
        """Pick what the rules allow of these eligible items, which come best first. One may come again.

        It stops when the reply is full, or has `limit` items.
        """
        groups, categories = self._catalogue.groups.codes, self._catalogue.categories.codes
        closed_rows, closed_groups, counts = self._closed_rows, self._closed_groups, self._in_category
        picks, k = self.picks, len(self.picks) + self.missing
        last = k if limit is None else min(k, limit)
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
            if len(picks) == last:
                break
        self.missing = k - len(picks)

    def avoid_categories(self, rows: np.ndarray) -> None:
        """Leave out these items' categories, unless the reply would then be short or the items are the caller's."""
        names = frozenset(filter(None, self._catalogue.values("category", rows)))
        if names and self._one_of_a_group:
            narrower = self._filter._replace(avoided_categories=names)
            if (eligible := self._passing(narrower)).count >= 2 * self.missing:
                self._wider, self.eligible = self.eligible, eligible

    def widen(self) -> bool:
        """Undo `avoid_categories` if it has left the reply short, and say whether it had."""
        if self._wider is None or not self.missing:
            return False
        self.eligible, self._wider = self._wider, None
        return True

    def allows(self, row: int) -> bool:
        """Whether an item could be picked next."""
        catalogue, counts = self._catalogue, self._in_category
        is_closed = row in self._closed_rows or catalogue.groups.codes[row] in self._closed_groups
        is_capped = counts is not None and counts[catalogue.categories.codes[row]] == self._cap
        return bool(self.eligible.mask[row]) and not (is_closed or is_capped)

    def replace(self, index: int, row: int) -> None:
        """Give a pick's place and score to an item that is allowed."""
        _, score, _ = self.picks.pop(index)
        self.missing += 1
        self.take([(row, score, 0.0)])
        self.picks.insert(index, self.picks.pop())

    def narrow(self) -> None:
        """Take out of `eligible` the categories and groups that can no longer be picked."""
        full = [code for code, count in (self._in_category or {}).items() if count == self._cap]
        if full or self._closed_groups:
            catalogue = self._catalogue
            closed = catalogue.categories.having_codes(full) | catalogue.groups.having_codes(
                self._closed_groups
            )
            self.eligible = Eligible(self.eligible.mask & ~closed)
