"""A returning customer's history: what they have bought and viewed, and what goes with that."""

from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ....common.arrays import run_sizes, run_starts
from ....data.events import interests
from ....data.histories import History
from ....data.orders import DAY_SECONDS
from ..batch import Batch
from ..components import Candidates, SparseSignal
from ..pair_sums import PairSums
from .likeness import same_shares
from .orders import OrderGroup, SummedGroup, log_share, weighted_partners

if TYPE_CHECKING:
    from ..head import Head

HALF_LIVES = np.array([[200], [50], [np.inf]], np.float32)  # in days
VIEW_HALF_LIFE, MAX_DAYS = 7, 365
FAVOURITES, THEIR_PARTNERS = 24, 16


class Habits(NamedTuple):
    purchases: PairSums  # first, by `HALF_LIVES`, the share of the customer's orders that had an item
    views: PairSums
    orders: np.ndarray  # [queries, 1] the days on which the customer bought
    # [4, queries, 1] the logs of that, of the days since the last and of an order's size; and how often lines repeat
    summary: np.ndarray


def habits(batch: Batch) -> Habits | None:
    """None if no query has a history."""
    if Habits not in batch.memo:
        known = {number: query.history for number, query in enumerate(batch.queries) if query.history}
        batch.memo[Habits] = known and _habits(len(batch), known)
    return batch.memo[Habits] or None


def _habits(count: int, known: dict[int, History]) -> Habits:
    queries = np.repeat(list(known), [len(each.rows) for each in known.values()])
    parts = ((each.rows, each.times, each.is_purchase, each.days_ago) for each in known.values())
    rows, times, is_purchase, ages = map(np.concatenate, zip(*parts, strict=True))
    views = PairSums(queries, rows, [~is_purchase * np.exp2(-ages.clip(max=MAX_DAYS) / VIEW_HALF_LIFE)])

    queries, rows, days, ages = (each[is_purchase] for each in (queries, rows, times // DAY_SECONDS, ages))
    is_newest = run_starts(queries)
    is_order, days_ago = is_newest | run_starts(days), np.zeros(count, np.float32)
    days_ago[queries[is_newest]] = ages[is_newest]
    ages = ages - days_ago[queries]
    weights = np.exp2(-ages.clip(max=10 * MAX_DAYS) / HALF_LIVES)
    totals = np.array([np.bincount(queries[is_order], each[is_order], count) for each in weights])
    sizes = run_sizes(is_order)
    in_small = weights[0] / totals[0, queries] / sizes.repeat(sizes)
    purchases = PairSums(
        queries, rows, [*weights / totals[:, queries], ages < 1, in_small, np.exp2(-ages / 10)]
    )
    lines = np.bincount(queries, minlength=count).clip(min=1)
    repeats = 1 - purchases.sizes(count).clip(min=1) / lines
    summary = (
        np.log1p(totals[-1]),
        np.log1p(days_ago.clip(max=MAX_DAYS)),
        np.log(lines / totals[-1].clip(min=1)),
        3 * repeats,
    )
    return Habits(purchases, views, totals[-1, :, None], np.array(summary)[:, :, None])


class Repurchase(SparseSignal):
    """The log of the share of a customer's orders that had the item, where newer ones count for more."""

    name, is_shortlisted = "repurchase", True

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        if not (found := habits(batch)):
            return Candidates(np.full((len(batch), 0), -1), values=np.zeros((len(batch), 0), np.float32))
        best = found.purchases.best(batch, size)
        assert best.values is not None
        return best._replace(values=log_share(best.values))


class Purchases(SummedGroup):
    names = (
        "bought",
        "bought_share",
        "bought_lately",
        "bought_ever",
        "in_last_order",
        "in_small_orders",
        "bought_just_now",
        "orders",
        "days_away",
        "order_size",
        "repeat_share_of_orders",
        "viewed",
    )
    priors = MappingProxyType({"viewed": 1.0})
    candidate_count = 48

    def _sums(self, batch: Batch) -> PairSums | None:
        return (found := habits(batch)) and found.purchases

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        if not (found := habits(batch)):
            return []
        share, lately, ever, in_last, small, fast = found.purchases.at(rows)
        return [
            share > 0,
            log_share(share),
            log_share(lately),
            np.log1p(ever * found.orders),
            in_last,
            log_share(small),
            np.sqrt(fast),
            *found.summary,
            np.sqrt(found.views.at(rows)[0]).clip(max=1.5),
        ]


class FavouritesPartners(OrderGroup):
    """What others buy with the items that the customer buys most."""

    names, candidate_count = ("favourites_share",), 16
    priors = MappingProxyType({"favourites_share": 0.3})

    def _sums(self, batch: Batch) -> PairSums | None:
        if self.orders.partners is None or not (found := habits(batch)):
            return None
        best = found.purchases.best(batch, FAVOURITES, filtered=False)
        assert best.values is not None
        weights = best.values / best.values.sum(axis=1, keepdims=True).clip(min=1e-9)
        return weighted_partners(batch, self.orders.partners[best.rows][:, :, :THEIR_PARTNERS], weights)


class EarlierVisits(SummedGroup):
    """For a session's next click. A guest has zeros, and so the ranking of a model without these."""

    names = "viewed_earlier", "bought_earlier", "earlier_category", "earlier_brand", "earlier_cosine"
    priors = MappingProxyType(dict(zip(names, (1.0, -3.0, 0.5, 0.7, 1.0), strict=True)))
    candidate_count = 4

    def _sums(self, batch: Batch) -> PairSums | None:
        return (found := habits(batch)) and found.views

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        if not (found := habits(batch)):
            return []
        earlier, engine = batch.earlier_rows, self.index.engine
        weights = ((earlier >= 0) / (earlier >= 0).sum(axis=1, keepdims=True).clip(min=1)).astype(np.float32)[
            :, None
        ]
        usual = weights @ engine.item_vectors(earlier)
        usual[:, :, -1] = 0  # the bias
        codes = self.catalogue.categories.column, self.catalogue.brands.column
        return [
            np.sqrt(found.views.at(rows)[0]).clip(max=1.5),
            found.purchases.at(rows)[0] > 0,
            *(same_shares(weights, each.take(earlier), each.take(rows))[0] for each in codes),
            engine.products(usual, rows)[:, 0],
        ]


class Recency(SparseSignal):
    """Minus the number of items that were clicked since: in the session, and then in the customer's history."""

    name = "recency_rank"

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        lists = []
        for query in batch.queries:
            clicked = [self.catalogue.row(event.item_id) for event in reversed(interests(query.events))]
            rows = np.array(
                [*dict.fromkeys([*clicked, *(query.history.rows.tolist() if query.history else ())])], np.intp
            )
            lists.append(rows[query.rules.eligible.mask.take(rows)])
        return Candidates.of_lists(lists, size, [-np.arange(len(each)) for each in lists])
