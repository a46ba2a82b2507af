"""What training counts in orders: each item's partners, by EASE and by co-occurrence, and each category's.

EASE (Steck, 2019) is a ridge regression of each item on the others in an order. Variants count as one product.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...common.arrays import pieces, ranks_in_groups
from ...data.counting import MAX_PAIRED_EVENTS, first_clicks, session_numbers
from ...data.items import ItemTable
from ...data.log import Sessions
from ...data.orders import PURCHASE, orders_of
from ..vocabulary import Vocabulary
from .components import Tables

if TYPE_CHECKING:
    from scipy import sparse

PARTNERS_TABLE, CATEGORY_TABLE, SALES_TABLE = "partners", "category_partners", "sales"
SECOND_BUY_TABLE = "second_buys"
# `share` is of the first item's orders. Spare entries are zeros.
PARTNER = np.dtype([("row", np.int32), ("share", np.float16), ("cosine", np.float16), ("ease", np.float16)])
CATEGORY_PARTNER = np.dtype([("row", np.int32), ("share", np.float16)])
PARTNERS, CATEGORY_PARTNERS = 64, 24
MIN_ORDERS = 10  # of several items
MAX_LINES = 200  # a larger order is a wholesaler's stock, and its pairs would outnumber all others
# As shares of the orders, since a log may have no times.
PAIR_HALF_LIFE, SALES_HALF_LIVES = 0.3, (0.006, 0.03, 0.5)
SIZE_POWER, PRIOR_ORDERS = 0.75, 2
EASE_ITEMS, EASE_PENALTY = 4096, 300  # the best sellers, and in orders of the mean weight
PRIOR_CUSTOMERS, PAIRS_AT_ONCE = 10, 4_000_000


def _leaders(items: ItemTable, orders: Sessions) -> np.ndarray:
    """For each item, its group's best seller."""
    codes: dict[object, int] = {}
    groups = np.array(
        [codes.setdefault(name or row, len(codes)) for row, name in enumerate(items.column("group"))]
    )
    firsts = np.flatnonzero(ranks_in_groups(groups, np.bincount(orders.items, minlength=len(items))) == 0)
    return firsts[groups[firsts].argsort()][groups]


def _ease(lines: "sparse.csr_array", rows: np.ndarray) -> np.ndarray:
    from scipy import linalg

    gram = (lines[:, rows].T @ lines[:, rows]).toarray()
    gram[np.diag_indices_from(gram)] += EASE_PENALTY
    weights = linalg.inv(gram, overwrite_a=True, check_finite=False)
    weights /= -weights.diagonal().copy()
    return weights


def _fill(table: np.ndarray, sources: np.ndarray, priority: np.ndarray, **fields: np.ndarray) -> None:
    ranks = ranks_in_groups(sources.astype(np.int32), priority.astype(np.float32))
    is_kept = ranks < table.shape[1]
    for name, values in fields.items():
        table[name][sources[is_kept], ranks[is_kept]] = values[is_kept]


def _partners(lines: "sparse.csr_array") -> np.ndarray:
    """`lines` is `[orders, items]`, with the root of each order's weight."""
    count = len(totals := lines.power(2).sum(axis=0))
    best = np.argsort(-totals, kind="stable")[: min(EASE_ITEMS, np.count_nonzero(totals))]
    ease, in_ease = _ease(lines, best), np.full(count, -1)
    in_ease[best] = np.arange(len(best))
    table, by_item = np.zeros((count, PARTNERS), PARTNER), lines.T.tocsr()
    totals += PRIOR_ORDERS
    for piece in pieces(np.minimum((by_item > 0) @ np.diff(lines.indptr), count), PAIRS_AT_ONCE):
        pairs = (by_item[piece] @ lines).tocoo()
        is_other = pairs.row + piece.start != pairs.col
        sources, targets, both = pairs.row[is_other] + piece.start, pairs.col[is_other], pairs.data[is_other]
        shares, cosines = both / totals[sources], both / np.sqrt(totals[sources] * totals[targets])
        ends = in_ease[sources], in_ease[targets]
        weights = np.where(np.minimum(*ends) >= 0, ease[ends], 0)
        priority = np.sqrt(shares * cosines) + 2 * weights
        _fill(
            table, sources, priority, row=targets, share=shares.clip(min=1e-4), cosine=cosines, ease=weights
        )
    return table


def _category_partners(lines: "sparse.csr_array", numbers: np.ndarray) -> np.ndarray:
    """By the model's category numbers: what else is in the orders that have one of a category's items."""
    from scipy import sparse

    known = np.flatnonzero(numbers)
    members = sparse.csr_array(
        (np.ones(len(known)), (known, numbers[known])), (len(numbers), numbers.max() + 1)
    )
    counts = lines @ members
    pairs = (counts.T @ lines).tocoo()
    both = pairs.data - (numbers[pairs.col] == pairs.row) * lines.power(2).sum(axis=0)[pairs.col]
    shares = both / ((lines.power(2) @ members).sum(axis=0) + PRIOR_ORDERS)[pairs.row]
    table, is_kept = np.zeros((numbers.max() + 1, CATEGORY_PARTNERS), CATEGORY_PARTNER), shares > 1e-4
    _fill(table, pairs.row[is_kept], shares[is_kept], row=pairs.col[is_kept], share=shares[is_kept])
    return table


def _sales(orders: Sessions, count: int) -> np.ndarray:
    """`[items, signals]`: the logs of decayed counts of orders, and of how often a buyer comes back for more."""
    ages = 1 - session_numbers(orders) / len(orders)
    columns = [np.log1p(np.bincount(orders.items, np.exp2(-ages / each), count)) for each in SALES_HALF_LIVES]
    repeats = np.zeros(count)
    if orders.customer_keys is not None and (is_named := orders.customer_keys > 0).any():
        customers = np.unique(orders.customer_keys[is_named], return_inverse=True)[1]
        pairs, times = np.unique(customers << 32 | orders.items[is_named], return_counts=True)
        usual, bought = ((times > 1).sum() + 1) / (len(pairs) + 1), pairs & 0xFFFFFFFF
        again, buyers = np.bincount(bought, times > 1, count), np.bincount(bought, minlength=count)
        repeats = np.log((again + PRIOR_CUSTOMERS * usual) / (buyers + PRIOR_CUSTOMERS) / usual)
    return np.column_stack([*columns, repeats]).astype(np.float32)


def _second_buys(sessions: Sessions, leaders: np.ndarray, categories: np.ndarray) -> Tables:
    """By category number: the smoothed share of the sessions that bought one of its products and then another."""
    events = np.flatnonzero(sessions.types == PURCHASE)
    bought = np.unique(
        (sessions.offsets.searchsorted(events, "right") << 32) + leaders[sessions.items[events]]
    )
    keys, products = np.unique(bought >> 32 << 32 | categories[bought & 0xFFFFFFFF], return_counts=True)
    numbers, count = keys & 0xFFFFFFFF, categories.max() + 1
    if np.count_nonzero(numbers) < MIN_ORDERS:
        return {}
    usual = ((products > 1)[numbers > 0].sum() + 1) / (np.count_nonzero(numbers) + 2)
    twice, once = np.bincount(numbers, products > 1, count), np.bincount(numbers, minlength=count)
    return {
        SECOND_BUY_TABLE: ((twice + PRIOR_CUSTOMERS * usual) / (once + PRIOR_CUSTOMERS)).astype(np.float32)
    }


def count_orders(sessions: Sessions, items: ItemTable) -> Tables:
    """Nothing for a log without orders, and no partners where few have several items."""
    from scipy import sparse  # which a worker does without

    if not len(orders := orders_of(sessions)):
        return {}
    orders = orders.newest(MAX_PAIRED_EVENTS) if orders.sample_count > MAX_PAIRED_EVENTS else orders
    tables, leaders = {SALES_TABLE: _sales(orders, len(items))}, _leaders(items, orders)
    names = items.column("category")
    categories = Vocabulary(names, [None] * len(items)).category_numbers(names)
    tables |= _second_buys(sessions, leaders, categories)
    products = replace(orders, items=leaders[orders.items])
    is_first = first_clicks(products)
    numbers, rows = session_numbers(products)[is_first], products.items[is_first]
    sizes = np.bincount(numbers)
    is_paired = (sizes > 1) & (sizes <= MAX_LINES)
    if np.count_nonzero(is_paired) < MIN_ORDERS:
        return tables
    weights = np.exp2(np.linspace(-1, 0, len(sizes)) / PAIR_HALF_LIFE) * is_paired / sizes**SIZE_POWER
    roots = np.sqrt(weights / weights[is_paired].mean(), dtype=np.float32)
    lines = sparse.csr_array((roots[numbers], (numbers, rows)), (len(sizes), len(items)))
    lines.eliminate_zeros()
    return tables | {
        PARTNERS_TABLE: _partners(lines)[leaders],
        CATEGORY_TABLE: _category_partners(lines, categories),
    }
