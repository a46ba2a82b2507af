"""A click log once it is read: sessions as flat arrays, and the items that they refer to."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import offsets_of, ranges
from .items import ItemTable

# The fields of a `Log` that have a value for each event, and the value that says nothing.
EVENT_FIELDS = {
    "times": 0,
    "types": 0,
    "quantities": 1,
    "baskets": -1,
    "session_keys": 0,
    "user_keys": 0,
    "customer_keys": 0,
}


@dataclass(frozen=True)
class Sessions:
    """Sessions from oldest to newest. Session `s` is the events `offsets[s] : offsets[s + 1]`."""

    items: NDArray[np.int32]  # each event's item row
    offsets: NDArray[np.int64]
    # Those of the `Log`, once `orders.for_learning` has put them here.
    types: NDArray[np.int8] | None = None
    baskets: NDArray[np.int32] | None = None
    customer_keys: NDArray[np.uint64] | None = None
    times: NDArray[np.float64] | None = None

    @classmethod
    def none(cls) -> "Sessions":
        return cls(np.zeros(0, np.int32), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @property
    def sample_count(self) -> int:
        """A sample is a prefix with its next click, so every event but a session's first is one."""
        return len(self.items) - len(self)

    def between(self, first: int, end: int) -> "Sessions":
        offsets = self.offsets[first : end + 1]
        return self.regrouped(slice(offsets[0], offsets[-1]), offsets - offsets[0])

    def regrouped(self, events: slice | np.ndarray, offsets: np.ndarray) -> "Sessions":
        """These events, as the sessions that `offsets` makes of them."""
        columns: list[Any] = [self.types, self.baskets, self.customer_keys, self.times]
        return Sessions(
            self.items[events], offsets, *(each if each is None else each[events] for each in columns)
        )

    def newest(self, samples: float) -> "Sessions":
        """The fewest of the newest sessions that hold this many samples between them."""
        before = np.r_[0, (self.lengths - 1).cumsum()]
        first = int(before.searchsorted(self.sample_count - samples, side="right")) - 1
        return self.between(max(0, first), len(self))

    def events_of(self, numbers: np.ndarray) -> NDArray[np.int64]:
        return ranges(self.offsets[numbers], self.lengths[numbers])

    def select(self, numbers: np.ndarray) -> "Sessions":
        """These sessions, in this order."""
        return self.regrouped(self.events_of(numbers), offsets_of(self.lengths[numbers]))


@dataclass(frozen=True)
class Dimension:
    """A column that says more about a session, such as its country."""

    values: list[str]
    codes: NDArray[np.int32]  # for each session, an index into `values`; -1 is none


@dataclass(frozen=True)
class Log:
    sessions: Sessions
    items: ItemTable
    # How the files were understood: the document that `pasbr inspect --json` prints.
    summary: dict[str, Any] = field(default_factory=dict)
    # One value per event, where the log has the column.
    times: NDArray[np.float64] | None = None  # epoch seconds
    types: NDArray[np.int8] | None = None  # index into `events.INTEREST_TYPES`
    quantities: NDArray[np.float32] | None = None
    baskets: NDArray[np.int32] | None = None  # equal numbers mean one order; -1 is none
    # Hashes of the ids, where they were asked for: see `events.visitor_keys`. 0 is none.
    session_keys: NDArray[np.uint64] | None = None
    user_keys: NDArray[np.uint64] | None = None
    # Of the shop's own id for a customer, as opposed to a cookie's. A returning customer's history follows it.
    customer_keys: NDArray[np.uint64] | None = None
    # [events, columns] for a log with several user columns. Only erasure reads these, from the log's copy.
    other_user_keys: NDArray[np.uint64] | None = None
    # One value per session.
    users: NDArray[np.int32] | None = None  # equal numbers mean one user; -1 is none
    dimensions: dict[str, Dimension] = field(default_factory=dict)

    def select(self, numbers: np.ndarray) -> "Log":
        """These sessions, in this order."""
        events = self.sessions.events_of(numbers)
        columns = {name: getattr(self, name) for name in (*EVENT_FIELDS, "other_user_keys")}
        return replace(
            self,
            sessions=self.sessions.select(numbers),
            users=None if self.users is None else self.users[numbers],
            dimensions={
                name: Dimension(each.values, each.codes[numbers]) for name, each in self.dimensions.items()
            },
            **{name: column[events] for name, column in columns.items() if column is not None},
        )
