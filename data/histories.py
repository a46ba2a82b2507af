"""What each customer has viewed and bought, as sorted arrays under a hash of the customer's id."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.arrays import run_starts
from .log import Sessions
from .orders import DAY_SECONDS, PURCHASE

# A customer's newest. They are bounded apart, so that no amount of browsing pushes an order out.
MAX_PURCHASES, MAX_VIEWS = 1_000, 100
SAME_VISIT_SECONDS = 3600


class History(NamedTuple):
    """One customer's, newest first."""

    rows: np.ndarray
    times: np.ndarray
    is_purchase: np.ndarray
    now: float

    @classmethod
    def joined(cls, parts: Sequence[Sequence[np.ndarray]], now: float) -> "History | None":
        """From parts that each have rows, times and whether they are purchases. A row of -1 is left out."""
        rows, times, is_purchase = map(np.concatenate, zip(*parts, strict=True))
        # An item counts once a day, even if a log and the archive both have it.
        order = np.argsort(-times, kind="stable")
        keys = ((times // DAY_SECONDS).astype(np.int64) << 33 | rows.astype(np.int64) << 1 | is_purchase)[
            order
        ]
        order = order[np.sort(np.unique(keys, return_index=True)[1])]
        order = order[rows[order] >= 0]
        order = order[_within_bounds(np.zeros(len(order), np.int8), is_purchase[order])]
        return cls(rows[order].astype(np.intp), times[order], is_purchase[order], now) if len(order) else None

    def before(self, time: float) -> "History | None":
        first = np.count_nonzero(self.times >= time)
        return (
            History(self.rows[first:], self.times[first:], self.is_purchase[first:], self.now)
            if first < len(self.rows)
            else None
        )

    @property
    def days_ago(self) -> np.ndarray:
        return ((self.now - self.times).clip(min=0) / DAY_SECONDS).astype(np.float32)


def _within_bounds(users: np.ndarray, is_purchase: np.ndarray) -> np.ndarray:
    """For events by user and then newest first."""
    starts = np.maximum.accumulate(np.arange(len(users)) * run_starts(users))
    purchases = np.r_[0, is_purchase.cumsum()]
    earlier = purchases[:-1] - purchases[starts]
    return np.where(
        is_purchase, earlier < MAX_PURCHASES, np.arange(len(users)) - starts - earlier < MAX_VIEWS
    )


class Histories(NamedTuple):
    """By event: in order of the user, and then newest first."""

    users: np.ndarray
    times: np.ndarray
    items: np.ndarray
    is_purchase: np.ndarray

    @classmethod
    def of(
        cls, users: np.ndarray, times: np.ndarray, items: np.ndarray, types: np.ndarray | None
    ) -> "Histories":
        """A user of 0 is none."""
        events = np.flatnonzero(users)[::-1]
        events = events[np.lexsort((-times[events], users[events]))]
        is_purchase = np.zeros(len(events), bool) if types is None else types[events] == PURCHASE
        return cls(users[events], times[events], items[events].astype(np.int32), is_purchase)

    @classmethod
    def of_sessions(cls, sessions: Sessions) -> "Histories | None":
        if sessions.customer_keys is None or sessions.times is None:
            return None
        return cls.of(sessions.customer_keys, sessions.times, sessions.items, sessions.types)

    def bounded(self) -> "Histories":
        is_kept = _within_bounds(self.users, self.is_purchase)
        return Histories(*(each[is_kept] for each in self))

    def part(self, user: int, first: float, end: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For `History.joined`: a user's events from `first` to just before `end`."""
        key = np.uint64(user)
        own = slice(self.users.searchsorted(key), self.users.searchsorted(key, "right"))
        times = self.times[own]
        is_within = (first <= times) & (times < end)
        return self.items[own][is_within], times[is_within], self.is_purchase[own][is_within]


def history_at(histories: Histories | None, sessions: Sessions, event: int) -> History | None:
    """That of an event's customer, from before it."""
    if histories is None or sessions.customer_keys is None or sessions.times is None:
        return None
    user, time = sessions.customer_keys.item(event), sessions.times.item(event)
    return History.joined([histories.part(user, -np.inf, time - SAME_VISIT_SECONDS)], time) if user else None
