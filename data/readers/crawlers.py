"""Keeping crawlers out of the model."""

import numpy as np
from numpy.typing import NDArray

from .events import Events
from .reasons import Reason
from .sessions import Grouping
from .staging import id_key
from .workspace import literal

# Well above what people do: Online Retail has an order of 1,114 lines and a wholesaler with 7,983.
MAX_SESSION_EVENTS = 2_000
MAX_USER_EVENTS = 20_000
_TIMES_THE_MEDIAN = 20  # where everybody is that busy, nobody takes over
# A user's id in some shops, and that of every guest in others.
_GUESTS = ("0", "00000000-0000-0000-0000-000000000000")


def drop_crawlers(events: Events, grouping: Grouping, users: NDArray[np.int32] | None) -> NDArray[np.intp]:
    """Drops their rows, and returns the other sessions. An id that stands for all guests is cleared."""
    is_crawler = _stand_out(grouping.lengths, MAX_SESSION_EVENTS)
    if users is not None and (users >= 0).any():
        is_crawler |= _of_busy_users(events, grouping, users)
    events.ledger.reasons[grouping.select(np.flatnonzero(is_crawler)).rows] = Reason.CRAWLER.value
    return np.flatnonzero(~is_crawler)


def _of_busy_users(events: Events, grouping: Grouping, users: NDArray[np.int32]) -> NDArray[np.bool_]:
    known = users >= 0
    counts = np.bincount(users[known], grouping.lengths[known]).astype(np.int64)
    is_busy = known & _stand_out(counts, MAX_USER_EVENTS)[users]
    if is_busy.any() and events.basis != "user":
        guests = ", ".join(id_key(literal(guest), events.staging.lasting_keys) for guest in _GUESTS)
        is_guest = grouping.reduce(np.maximum, events.array(f'("user" IN ({guests})) IS TRUE'))
        users[is_busy & is_guest] = -1
        is_busy &= ~is_guest
        if is_busy.any():
            events.ledger.notes.append(
                f"Users with over {MAX_USER_EVENTS:,} events are dropped as crawlers. If one id stands for "
                "all guests, add --column user=none."
            )
    elif events.basis == "user" and _stand_out(counts, counts.sum() // 4).any():
        events.ledger.notes.append(
            "One user has over a quarter of the events. If that id stands for all guests, their clicks are "
            "mixed up: name a session or visitor column."
        )
    return is_busy


def _stand_out(counts: NDArray[np.int64], floor: int) -> NDArray[np.bool_]:
    return counts > max(floor, _TIMES_THE_MEDIAN * np.quantile(counts, 0.5, method="lower"))
