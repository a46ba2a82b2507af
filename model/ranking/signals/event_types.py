"""What follows a cart or a purchase: the categories that they settle, and the items that go with them."""

from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ....common.row_files import rows_or_zeros
from ..batch import Batch, Query
from ..order_tables import SECOND_BUY_TABLE
from ..pair_sums import PairSums
from ..rules import chosen_items
from .likeness import same_shares
from .orders import OrderGroup, by_query

READ_ITEMS, THEIR_PARTNERS = 6, 16
# A purchase settles its category where fewer than this share of its buyers take a second product of it.
MAX_SECOND_BUYS = 0.08


class Chosen(NamedTuple):
    rows: np.ndarray  # [queries, items] in the cart or bought, the newest first, padded with -1
    kinds: np.ndarray  # [queries, 2, items] 1 for one that is bought; 1 for one that is in the cart
    is_last: np.ndarray  # [2, queries, 1] whether the last event is a purchase; a cart


def _chosen(batch: Batch) -> Chosen | None:
    if Chosen not in batch.memo:
        found, row_of = None, batch.index.catalogue.row
        for number, query in enumerate(batch.queries):
            if items := chosen_items(query.events):
                if found is None:
                    shapes = (len(batch), 2, READ_ITEMS), (2, len(batch), 1)
                    found = Chosen(
                        np.full((len(batch), READ_ITEMS), -1), *(np.zeros(each, "f4") for each in shapes)
                    )
                bought = {event.item_id for event in query.events if event.type == "purchase"}
                newest = dict.fromkeys(
                    event.item_id for event in reversed(query.events) if event.item_id in items
                )
                for index, item_id in enumerate([*newest][:READ_ITEMS]):
                    found.rows[number, index], found.kinds[number, int(item_id not in bought), index] = (
                        row_of(item_id),
                        1,
                    )
                found.is_last[:, number, 0] = [query.events[-1].type == each for each in ("purchase", "cart")]
        batch.memo[Chosen] = found
    return batch.memo[Chosen]


class EventTypes(OrderGroup):
    names = (
        "goes_with_chosen",
        "category_was_bought",
        "category_in_cart",
        "was_bought",
        "in_cart",
        "follows_purchase",
        "follows_cart",
    )
    priors = MappingProxyType({"goes_with_chosen": 0.5, "category_was_bought": -2.0})
    candidate_count = 12

    def _sums(self, batch: Batch) -> PairSums | None:
        if self.orders.partners is None or not (chosen := _chosen(batch)):
            return None
        own, general = (
            self.orders.partners[chosen.rows][:, :, :THEIR_PARTNERS],
            self.orders.of_categories(chosen.rows),
        )
        rows, shares = (np.concatenate([own[name], general[name]], axis=2) for name in ("row", "share"))
        return PairSums(by_query(batch), rows, [shares])

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        if not (chosen := _chosen(batch)):
            return []
        categories = self.catalogue.categories.column
        return [
            *(super().columns(batch, rows) or [np.zeros(1)]),
            *(same_shares(chosen.kinds, categories.take(chosen.rows), categories.take(rows)) > 0),
            *same_shares(chosen.kinds, chosen.rows + 1, rows + 1),
            *chosen.is_last,
        ]


def substitutes_of(query: Query, rows: np.ndarray) -> np.ndarray | None:
    """Those of the rows in whose category, by the log, hardly anybody buys a second product."""
    if (table := query.index.model.tables.get(SECOND_BUY_TABLE)) is None:
        return None
    numbers = query.index.categories.take(rows)
    return rows[(rows >= 0) & (numbers > 0) & (rows_or_zeros(table, numbers) < MAX_SECOND_BUYS)]


def settled_categories(query: Query) -> np.ndarray | None:
    """`substitutes_of` the session's purchases, for a request that leaves those out too."""
    bought = [event.item_id for event in query.events if event.type == "purchase"]
    if not bought or query.options.exclude_seen == "none":
        return None
    return substitutes_of(query, query.index.catalogue.rows(bought))
