"""What is bought with a set of items: by their own partners, by those of like titles, and by their categories'."""

from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from ....common.row_files import rows_or_zeros
from ....data.items import ItemTable
from ....data.log import Sessions
from ...config import ModelConfig
from ..batch import Batch
from ..components import Candidates, SignalGroup, Source, Tables
from ..item_index import ItemIndex
from ..order_tables import CATEGORY_TABLE, PARTNERS, PARTNERS_TABLE, SALES_TABLE, count_orders
from ..pair_sums import PairSums
from ..text_index import LIKE_PRIOR
from ..variants import SharedRows
from .text import like_items

if TYPE_CHECKING:
    from ..head import Head

SHARE_KNEE = 0.01  # a signal grows in step with a share below this, and with its logarithm above
# A sum of these is about the highest of them, so each item of a mixed cart keeps its best partners.
_NEARNESS = np.arange(1, PARTNERS + 1, dtype=np.float32) ** -3
LENDERS = BORROWED_PARTNERS = 12


def log_share(shares: np.ndarray) -> np.ndarray:
    return np.log1p(shares / np.float32(SHARE_KNEE))


def by_query(batch: Batch) -> np.ndarray:
    return np.arange(len(batch))[:, None, None]


def weighted_partners(batch: Batch, entries: np.ndarray, weights: np.ndarray) -> PairSums:
    """`[queries, items, partners]` entries, with a weight for each of those items."""
    return PairSums(
        by_query(batch), entries["row"], [entries["share"] * weights[:, :, None].astype(np.float32)]
    )


class SummedGroup(SignalGroup, Source):
    """Signals that are sums over some items' entries in a table. The highest of the first are candidates."""

    is_shortlisted = True
    candidate_count: int

    def _sums(self, batch: Batch) -> PairSums | None:
        raise NotImplementedError

    def sums(self, batch: Batch) -> PairSums | None:
        if type(self) not in batch.memo:
            batch.memo[type(self)] = self._sums(batch)
        return batch.memo[type(self)]

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        sums = self.sums(batch)
        return Candidates(
            sums.best(batch, self.candidate_count).rows if sums else np.full((len(batch), 0), -1)
        )

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        return [*log_share(sums.at(rows))] if (sums := self.sums(batch)) else []


class OrderTables:
    """Those that a model has."""

    def __init__(self, index: ItemIndex) -> None:
        tables = index.model.tables
        self._index, self._by_category = index, tables.get(CATEGORY_TABLE)
        self.partners = (
            SharedRows(tables[PARTNERS_TABLE], index.variants) if PARTNERS_TABLE in tables else None
        )

    def of_categories(self, rows: np.ndarray) -> np.ndarray:
        assert self._by_category is not None
        entries = rows_or_zeros(self._by_category, np.where(rows >= 0, self._index.categories.take(rows), -1))
        if self._index.variants.has_groups:
            entries["row"] = self._index.variants.substitutes.take(entries["row"])
        return entries


class OrderGroup(SummedGroup):
    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self.orders = OrderTables(index)


class Partners(OrderGroup):
    names = (
        "partner_share",
        "highest_share",
        "partner_cosine",
        "ease",
        "mean_ease",
        "partner_rank",
        "partner_of_all",
    )
    priors = MappingProxyType({"partner_share": 1.0, "partner_rank": 1.0})
    candidate_count, counts_lone_purchases = 48, True

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        return count_orders(sessions, items)

    def _sums(self, batch: Batch) -> PairSums | None:
        if self.orders.partners is None:
            return None
        entries = self.orders.partners[batch.inputs.recent]
        share, cosine, ease = (entries[name].astype(np.float32) for name in ("share", "cosine", "ease"))
        nearness = (share > 0) * _NEARNESS
        fields = share + nearness, share, share**2, cosine, ease, nearness, share > 0
        return PairSums(by_query(batch), entries["row"], fields)

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        if not (sums := self.sums(batch)):
            return []
        _, share, squares, cosine, ease, nearness, anchors = sums.at(rows)
        size = batch.inputs.lengths[:, None].astype(np.float32)
        return [
            log_share(share / size),
            log_share(np.sqrt(squares)),
            log_share(cosine / size),
            np.arcsinh(ease / SHARE_KNEE),
            10 * ease / size,
            np.cbrt(nearness),
            anchors / size,
        ]


class CategoryPartners(OrderGroup):
    names, priors = ("category_partner_share",), MappingProxyType({"category_partner_share": 0.5})
    candidate_count = 12

    def _sums(self, batch: Batch) -> PairSums | None:
        if self.orders.partners is None:
            return None
        entries = self.orders.of_categories(batch.inputs.recent)
        return weighted_partners(batch, entries, 1 / batch.inputs.lengths[:, None])


class BorrowedPartners(OrderGroup):
    """Those of the items whose text is most like the set's."""

    names, priors = ("borrowed_share",), MappingProxyType({"borrowed_share": 0.5})
    candidate_count = 12

    def _sums(self, batch: Batch) -> PairSums | None:
        if self.orders.partners is None or not self.index.text:
            return None
        rows, cosines = like_items(batch)
        cosines = cosines[:, :LENDERS] * ~(rows[:, :LENDERS, None] == batch.inputs.recent[:, None]).any(
            axis=2
        )
        weights = cosines**2 / ((cosines**2).sum(axis=1, keepdims=True) + LIKE_PRIOR)
        return weighted_partners(
            batch, self.orders.partners[rows[:, :LENDERS]][:, :, :BORROWED_PARTNERS], weights
        )


class ItemSales(SignalGroup):
    name, names = SALES_TABLE, ("sold_just_now", "sold_lately", "sold", "bought_again")
    priors = MappingProxyType({"sold_lately": 0.2})

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        return [*self.table[rows].transpose(2, 0, 1)]


class SetSummary(SignalGroup):
    """How many items the set has, how well they are known, and how far a candidate's price is from theirs."""

    name = SALES_TABLE
    names = "set_size", "set_sold", "price_to_set"

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        recent, size = batch.inputs.recent, batch.inputs.lengths[:, None]
        own, prices = (np.log(self.catalogue.prices.take(each).clip(min=0.01)) for each in (recent, rows))
        is_priced = (recent >= 0) & ~np.isnan(own)
        usual = np.where(is_priced, own, 0).sum(axis=1, keepdims=True) / is_priced.sum(
            axis=1, keepdims=True
        ).clip(1)
        return [
            np.log(size),
            self.table[recent][:, :, 2].sum(axis=1, keepdims=True) / size,
            np.nan_to_num(np.abs(prices - usual)).clip(max=3) * is_priced.any(axis=1, keepdims=True),
        ]
