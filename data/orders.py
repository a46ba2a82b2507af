"""Orders in a log: which events are purchases, and which of them were bought or carted together."""

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import run_starts
from .counting import session_numbers
from .events import INTEREST_TYPES
from .log import Log, Sessions

VIEW, CART, PURCHASE = map(INTEREST_TYPES.index, ("view", "cart", "purchase"))
DAY_SECONDS = 86400
# A longer pause in a log is taken out, so that a stale export's customers do not all look lapsed.
MAX_PAUSE_SECONDS = 14 * DAY_SECONDS
UNDATED_SECONDS = 90 * DAY_SECONDS  # what a log without times is taken to span


def event_types(types: np.ndarray | None, baskets: np.ndarray | None) -> NDArray[np.int8] | None:
    """In a log that names no types, a row with an order's id is a purchase."""
    if types is not None or baskets is None:
        return types
    return np.where(baskets >= 0, PURCHASE, VIEW).astype(np.int8)


def whole_sessions(customers: np.ndarray, sessions: Sessions) -> NDArray[np.uint64]:
    """Each event's customer, where the clicks from before signing in are the customer's too.

    A session that names two, as on a shared computer, gives each only the events that name them.
    """
    starts = sessions.offsets[:-1]
    highest, lowest = np.maximum.reduceat(customers, starts), np.minimum.reduceat(customers - 1, starts) + 1
    return np.maximum(customers, (highest * (highest == lowest)).repeat(sessions.lengths))


def shop_times(times: np.ndarray | None, count: int, now: float) -> NDArray[np.float64]:
    """The events' times as they would be if the shop had never paused, up to `now`."""
    if times is None:
        return np.linspace(now - UNDATED_SECONDS, now, count)
    pauses = np.diff(np.maximum.accumulate(times), append=now)
    return times + np.where(pauses > MAX_PAUSE_SECONDS, pauses, 0)[::-1].cumsum()[::-1]


def for_learning(log: Log) -> Sessions:
    """The sessions with all that a model learns from. An order's lines are shuffled, since they are no clicks."""
    sessions, types, times = log.sessions, event_types(log.types, log.baskets), None
    customers = log.customer_keys if log.customer_keys is not None and log.customer_keys.any() else None
    if customers is not None:
        customers = whole_sessions(customers, sessions)
        times = shop_times(log.times, len(customers), 0 if log.times is None else log.times.max())
    items, baskets = sessions.items, log.baskets
    if types is not None and len(lines := np.flatnonzero(types == PURCHASE)):
        numbers = session_numbers(sessions)[lines]
        is_start = run_starts(numbers) | run_starts(lines - np.arange(len(lines)))
        is_start |= baskets is not None and run_starts(baskets[lines])
        # By item first, so that the result does not depend on the file's order either.
        runs = is_start.cumsum()
        by_item = lines[np.lexsort((items[lines], runs))]
        items = items.copy()
        items[lines] = items[by_item[np.lexsort((np.random.default_rng(0).random(len(lines)), runs))]]
    return Sessions(items, sessions.offsets, types, baskets, customers, times)


def with_lone_purchases(sessions: Sessions) -> Sessions | None:
    """Those of two events or more, and those that are one purchase. None if there is none of the latter."""
    if sessions.types is None:
        return None
    is_lone = (sessions.lengths == 1) & (sessions.types[sessions.offsets[:-1]] == PURCHASE)
    return sessions.select(np.flatnonzero(is_lone | (sessions.lengths > 1))) if is_lone.any() else None


def orders_of(sessions: Sessions) -> Sessions:
    """Each order as a session of distinct items, oldest first.

    What is left in a session's cart, and its purchases without an order's id, go with its last order that has one.
    """
    if sessions.types is None or not len(events := np.flatnonzero(sessions.types != VIEW)):
        return Sessions.none()
    numbers = session_numbers(sessions)[events]
    lines, is_bought = numbers << 32 | sessions.items[events], sessions.types[events] == PURCHASE
    is_kept = is_bought | ~np.isin(lines, lines[is_bought])
    events, numbers, baskets = (
        events[is_kept],
        numbers[is_kept],
        np.zeros(np.count_nonzero(is_kept), np.int64),
    )
    if sessions.baskets is not None:
        last = np.maximum.reduceat(sessions.baskets, sessions.offsets[:-1])[numbers]
        baskets = 1 + np.where(sessions.baskets[events] >= 0, sessions.baskets[events], last)
    orders = np.unique(numbers << 32 | baskets, return_inverse=True)[1]
    firsts = np.unique(orders << 32 | sessions.items[events], return_index=True)[1]
    return sessions.regrouped(events[firsts], np.r_[np.flatnonzero(run_starts(orders[firsts])), len(firsts)])
