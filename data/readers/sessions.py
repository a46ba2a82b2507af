"""Sessionisation: the kept rows are grouped and ordered, and crawlers are filtered out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .events import Events
from .names import EventKind
from .staging import id_hash
from .table import Reason
from .times import SECOND
from .workspace import chunks, literal

SESSION_TIMEOUT = 30 * 60 * SECOND
_SAMPLE_SESSIONS = 500

# Well above what people do: Online Retail has an order of 1,114 lines and a wholesaler with 7,983.
MAX_SESSION_EVENTS = 2_000
MAX_USER_EVENTS = 20_000
_MEDIAN_FACTOR = 20  # so that a log of uniformly long sessions keeps them
# A user's id in some shops, and that of every guest in others.
_GUESTS = ("0", "00000000-0000-0000-0000-000000000000")


@dataclass(frozen=True)
class Grouping:
    """Session `s` is the rows `rows[offsets[s]:offsets[s + 1]]`, in order."""

    rows: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def select(self, sessions: NDArray[np.intp]) -> "Grouping":
        """These sessions, in this order."""
        lengths = self.lengths[sessions]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        indices = np.repeat((self.offsets[sessions] - offsets[:-1]).astype(np.int32), lengths)
        for chunk in chunks(len(indices)):
            indices[chunk] = self.rows[indices[chunk] + np.arange(chunk.start, chunk.stop)]
        return Grouping(indices, offsets)

    def reduce(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """One value for each session, from the `values` of its rows."""
        result = np.empty(len(self.offsets) - 1, values.dtype)
        for chunk in chunks(len(result), divisor=8):
            offsets = self.offsets[chunk.start : chunk.stop + 1]
            inside = values[self.rows[offsets[0] : offsets[-1]]]
            result[chunk] = operation.reduceat(inside, offsets[:-1] - offsets[0])
        return result


def group_sessions(events: Events, time: str | None) -> Grouping:
    """Group rows by their session or basket id, or by user with an inactivity timeout."""
    sessions_by = events.sessions_by
    per_user = any(file.roles.per_user for file in events.staging.files)
    key = 'hash("user", session)' if per_user else f'"{sessions_by}"'
    has_loose_events = (
        events.cuts_loose_events and (events.array("session IS NULL") & events.rejected.kept).any()
    )
    grouping = _group(events, f'coalesce({key}, hash("user"))' if has_loose_events else key, time)
    if (sessions_by == "user" or has_loose_events) and time:
        starts = _boundaries(events.array(time, np.int64), grouping.rows, gap=SESSION_TIMEOUT)
        if has_loose_events:
            starts[:-1] &= events.array("session IS NULL")[grouping.rows]
        starts[grouping.offsets] = True
        return Grouping(grouping.rows, np.flatnonzero(starts))
    if sessions_by == "session" and not per_user and events.has("user") and _are_shared(events, grouping):
        events.rejected.notes.append(
            "Most session ids are shared by several users, so each user's sessions are kept apart. "
            "To go by the session id alone, add --column user=none."
        )
        return _group(events, 'hash("user", session)', time)
    return grouping


def drop_list_clicks(
    events: Events, grouping: Grouping, items: NDArray[Any], kinds: NDArray[np.int8]
) -> Grouping:
    """Reject a click in a list that stands beside a view of the same item. The others become views."""
    if not (is_click := kinds == EventKind.LIST_CLICK.value).any():
        return grouping
    rows = grouping.rows
    is_click, is_view, items = is_click[rows], kinds[rows] == EventKind.VIEW.value, items[rows]
    is_same = items[:-1] == items[1:]
    is_same[grouping.offsets[1:-1] - 1] = False
    # The two may have one timestamp, and then come in either order.
    is_echo = is_click & (np.r_[is_same & is_view[1:], False] | np.r_[False, is_same & is_view[:-1]])
    events.rejected.reasons[rows[is_echo]] = Reason.SAME_CLICK.value
    kinds[kinds == EventKind.LIST_CLICK.value] = EventKind.VIEW.value
    return Grouping(rows[~is_echo], grouping.offsets - np.flatnonzero(is_echo).searchsorted(grouping.offsets))


def session_order(
    grouping: Grouping, sessions: NDArray[np.intp], times: NDArray[np.int64] | None
) -> NDArray[np.intp]:
    """Sort `sessions` by the time of their last event, then by its row; without times, by last row."""
    if times is None:
        return sessions[np.argsort(np.maximum.reduceat(grouping.rows, grouping.offsets[:-1])[sessions])]
    last_rows = grouping.rows[grouping.offsets[sessions + 1] - 1]
    by_row = np.argsort(last_rows)
    return sessions[by_row[np.argsort(times[last_rows[by_row]], kind="stable")]]


def session_users(events: Events, grouping: Grouping) -> NDArray[np.int32] | None:
    if not events.has("user"):
        return None
    return factorize(grouping.reduce(np.maximum, _user_keys(events)))


def factorize(keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Number the distinct hashes from 0. The hash 0, which is no id, becomes -1."""
    known = np.flatnonzero(keys)
    known = known[np.argsort(keys[known])]
    numbers = np.full(len(keys), -1, np.int32)
    numbers[known] = np.cumsum(_boundaries(keys, known)[:-1], dtype=np.int32) - 1
    return numbers


def _group(events: Events, key: str, time: str | None) -> Grouping:
    order = [key, *([time] if time else []), *(["position"] if events.has("position") else []), "index"]
    query = f"SELECT rowid::INTEGER AS index FROM events ORDER BY {', '.join(order)}"
    rows = events.workspace.fetch(query)["index"]
    rows = rows[events.rejected.kept[rows]]
    return Grouping(rows, np.flatnonzero(_boundaries(events.array(f"coalesce({key}, 0)", np.uint64), rows)))


def _boundaries(values: NDArray[Any], rows: NDArray[Any], gap: int = 0) -> NDArray[np.bool_]:
    """Before each of `rows` and after the last: whether the value jumps by more than `gap`."""
    boundaries = np.ones(len(rows) + 1, np.bool_)
    for chunk in chunks(len(rows) - 1):
        boundaries[chunk.start + 1 : chunk.stop + 1] = (
            np.diff(values[rows[chunk.start : chunk.stop + 1]]) > gap
        )
    return boundaries


def _user_keys(events: Events) -> NDArray[np.uint64]:
    return events.array('coalesce("user", 0)', np.uint64)


def _are_shared(events: Events, grouping: Grouping) -> bool:
    """Whether session ids are per-user visit numbers: fewer than the users, and each used by many."""
    # Sessions are in the order of their hashes, so the first ones are a fair sample.
    offsets = grouping.offsets[: _SAMPLE_SESSIONS + 1]
    keys = _user_keys(events)[grouping.rows[: offsets[-1]]]
    sessions = [users[users > 0] for users in np.split(keys, offsets[1:-1])]
    lengths, visits = np.array([(len(users), len(np.unique(users))) for users in sessions]).T
    # A visitor who logs in has two ids but not three, and an id that changes with every event is not a user's.
    is_shared = (visits > 2) & (lengths >= 1.5 * visits)
    return 2 * lengths[is_shared].sum() > len(keys) and len(np.unique(keys)) > len(sessions)


def drop_crawlers(events: Events, grouping: Grouping, users: NDArray[np.int32] | None) -> NDArray[np.intp]:
    """Reject outlying sessions and users, and return the other sessions. A guests' shared id is cleared."""
    is_crawler = _outliers(grouping.lengths, MAX_SESSION_EVENTS)
    if users is not None and (users >= 0).any():
        is_crawler |= _of_busy_users(events, grouping, users)
    events.rejected.reasons[grouping.select(np.flatnonzero(is_crawler)).rows] = Reason.CRAWLER.value
    return np.flatnonzero(~is_crawler)


def _of_busy_users(events: Events, grouping: Grouping, users: NDArray[np.int32]) -> NDArray[np.bool_]:
    known = users >= 0
    counts = np.bincount(users[known], grouping.lengths[known]).astype(np.int64)
    is_busy = known & _outliers(counts, MAX_USER_EVENTS)[users]
    if is_busy.any() and events.sessions_by != "user":
        guests = ", ".join(id_hash(literal(guest), events.staging.stable_hashes) for guest in _GUESTS)
        is_guest = grouping.reduce(np.maximum, events.array(f'("user" IN ({guests})) IS TRUE'))
        users[is_busy & is_guest] = -1
        is_busy &= ~is_guest
        if is_busy.any():
            events.rejected.notes.append(
                f"Users with over {MAX_USER_EVENTS:,} events are dropped as crawlers. If one id stands for "
                "all guests, add --column user=none."
            )
    elif events.sessions_by == "user" and _outliers(counts, counts.sum() // 4).any():
        events.rejected.notes.append(
            "One user has over a quarter of the events. If that id stands for all guests, their clicks are "
            "mixed up: name a session or visitor column."
        )
    return is_busy


def _outliers(counts: NDArray[np.int64], floor: int) -> NDArray[np.bool_]:
    """Which counts are over both `floor` and a multiple of the median."""
    return counts > max(floor, _MEDIAN_FACTOR * np.quantile(counts, 0.5, method="lower"))
