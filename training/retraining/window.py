"""One snapshot of all that a retraining learns from: the earlier log, the archive and the live catalogue."""

from dataclasses import dataclass, replace

import numpy as np

from ...common.arrays import offsets_of
from ...data.items import ItemTable
from ...data.log import EVENT_FIELDS, Dimension, Log, Sessions
from ...data.orders import event_types
from ...home.archive import Archive
from ...home.registry import Home
from ...model.bundle import Bundle, Lineage
from ..kept_log import read_kept_log
from .growing import has_prices
from .served import read_served

WINDOW_SECONDS = 90 * 86400
# Older sessions of the log stay for as long as the window would have fewer events than this without them.
# Sessions of one click do not count.
MIN_EVENTS = 2_000_000


@dataclass(frozen=True)
class Window:
    log: Log
    first_new: int  # the sessions from here on have clicks that the live model has not seen
    first_unseen: int  # and from here on, no others
    newest_sample: float  # the last batch of the archive that gave a session something to learn from


def _slid(logged: Log, logged_at: float, now: float, served_events: int) -> Log:
    """A log without times is as old as the first model of it."""
    offsets = logged.sessions.offsets
    ends = np.full(len(offsets) - 1, logged_at) if logged.times is None else logged.times[offsets[1:] - 1]
    too_old = int(ends.searchsorted(now - WINDOW_SECONDS))
    lengths = logged.sessions.lengths
    before = offsets_of(lengths * (lengths > 1))
    spare = int(before.searchsorted(before[-1] + served_events - MIN_EVENTS, side="right")) - 1
    return logged.select(np.arange(max(0, min(too_old, spare)), len(ends)))


def _joined(logged: Log, served: Log) -> Log:
    """The log's sessions and then the served ones, over the served ones' items."""
    columns = {}
    for name, nothing in EVENT_FIELDS.items():
        parts = [(getattr(log, name), len(log.sessions.items)) for log in (logged, served)]
        kinds = [column.dtype for column, _ in parts if column is not None]
        if kinds and (name != "times" or logged.times is not None or not len(logged.sessions)):
            filled = (
                np.full(count, nothing, kinds[0]) if column is None else column for column, count in parts
            )
            columns[name] = np.concatenate(list(filled))
    sessions = Sessions(
        np.r_[logged.sessions.items, served.sessions.items],
        np.r_[logged.sessions.offsets, served.sessions.offsets[1:] + len(logged.sessions.items)],
    )
    user_keys = np.maximum.reduceat(columns["user_keys"], sessions.offsets[:-1])
    if logged.users is not None:
        user_keys[: len(logged.sessions)][logged.users < 0] = 0  # an id that the reader found to mean "guest"
    users = np.where(user_keys > 0, np.unique(user_keys, return_inverse=True)[1], -1).astype(np.int32)
    dimensions = {
        name: Dimension(each.values, np.pad(each.codes, (0, len(served.sessions)), constant_values=-1))
        for name, each in logged.dimensions.items()
    }
    return Log(sessions, served.items, users=users, dimensions=dimensions, **columns)


def read_window(
    home: Home, archive: Archive, live: Bundle, lineage: Lineage, items: ItemTable, until: float
) -> Window:
    """`items` are the live model's, with edits. The caller holds the archive's lock, which keeps erasure out."""
    logged = read_kept_log(home, lineage.log, live.items)
    logged = replace(logged, types=event_types(logged.types, logged.baskets))
    served = read_served(archive, items, lineage, until, logged, until - WINDOW_SECONDS)
    sessions = served.log.sessions
    served_events = int(sessions.lengths[sessions.lengths > 1].sum())
    log = _joined(_slid(logged, lineage.logged, until, served_events), served.log)
    new, unseen = (
        np.count_nonzero(each > lineage.until) for each in (served.last_batches, served.first_batches)
    )
    summary = {
        "events": len(log.sessions.items),
        "sessions": len(log.sessions),
        "items": int(np.count_nonzero(np.bincount(log.sessions.items))),
        "served_events": len(sessions.items),
        "new_sessions": int(new),
        "new_items": len(log.items.rows.keys() - logged.items.rows.keys()),
        "has_prices": has_prices(log.items),
    }
    return Window(
        replace(log, summary=summary),
        first_new=len(log.sessions) - int(new),
        first_unseen=len(log.sessions) - int(unseen),
        newest_sample=float(served.last_batches[sessions.lengths > 1].max(initial=0)),
    )
