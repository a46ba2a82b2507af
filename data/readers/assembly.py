"""From the staged rows to the arrays of a `Log`."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import MAX_NAME_LENGTH, ItemTable
from ..log import Dimension, Log, Sessions
from .crawlers import drop_crawlers
from .duplicates import drop_duplicates
from .event_times import settle_time
from .events import Events, read_item_ids, read_quantities, read_types
from .ids import clean_labels
from .logged_items import logged_fields
from .progress import Steps
from .reasons import DESCRIPTIONS, Reason
from .sessions import Grouping, group_sessions, number_ids, session_order, session_users
from .times import SECOND
from .workspace import Coded, pieces

_STRADDLING_SHARE = 0.02  # daily files cut fewer sessions than this in two


def assemble(events: Events, steps: Steps) -> Log:
    ledger = events.ledger
    steps.begin("Checking", 0.13)
    items = read_item_ids(events)
    types = read_types(events, no_item=items.codes == 0)
    ledger.drop(items.codes == 0, Reason.NO_ITEM)
    ledger.drop(events.array(f'"{events.basis}" IS NULL'), Reason.NO_SESSION)
    time = settle_time(events)
    quantities = read_quantities(events)
    ledger.refuse_if_unusable()
    if not ledger.kept.any():
        reasons = "; ".join(f"{DESCRIPTIONS[reason]}: {n:,}" for reason, n in ledger.dropped().items())
        raise PasbrError(f"The log has no events, since every row was dropped: {reasons}.")
    if time:
        drop_duplicates(events, time)

    steps.begin("Sorting", 0.17)
    grouping = group_sessions(events, time)
    users = session_users(events, grouping)
    order = drop_crawlers(events, grouping, users)
    if not len(order):
        raise PasbrError("The log has no events, since every session was dropped as a crawler's.")

    steps.begin("Collecting items", 0.15)
    times = events.array(time, np.int64) if time else None
    fields = logged_fields(events, items, times)
    baskets = number_ids(events.array("coalesce(basket, 0)", np.uint64)) if events.has("basket") else None
    dimensions = _session_dimensions(events, grouping)
    kept_ids = filter(events.has, ("session", "user") if events.staging.lasting_keys else ())
    keys = {role: events.array(f'coalesce("{role}", 0)', np.uint64) for role in kept_ids}
    others = sorted(column for column in events.staging.columns if column.startswith("other_user"))
    other_keys = [events.array(f"coalesce({column}, 0)", np.uint64) for column in others]

    # From here on, each array is let go as soon as its sorted copy exists.
    events.workspace.db.execute("DROP TABLE events")
    order = session_order(grouping, order, times)
    users = None if users is None else users[order]
    dimensions = {name: Dimension(each.values, each.codes[order]) for name, each in dimensions.items()}
    grouping = grouping.select(order)
    del order
    _note_merged_files(events, grouping)
    rows = grouping.rows
    items = Coded(items.values, items.codes[rows])
    times = None if times is None else _seconds(times, rows)
    is_clicked = np.zeros(len(items.values), np.bool_)
    is_clicked[items.codes] = True
    return Log(
        Sessions((np.cumsum(is_clicked, dtype=np.int32) - 1)[items.codes], grouping.offsets),
        ItemTable(
            list(compress(items.values, is_clicked)),
            {field: list(compress(values, is_clicked)) for field, values in fields.items()},
        ),
        times=times,
        types=None if types is None else types[rows],
        quantities=None if quantities is None else quantities[rows],
        baskets=None if baskets is None else baskets[rows],
        session_keys=keys.pop("session")[rows] if "session" in keys else None,
        user_keys=keys.pop("user")[rows] if "user" in keys else None,
        other_user_keys=np.column_stack([each[rows] for each in other_keys]) if others else None,
        users=users,
        dimensions=dimensions,
    )


def _session_dimensions(events: Events, grouping: Grouping) -> dict[str, Dimension]:
    """Where a session's rows disagree, the value that sorts last stands, whatever the order of the rows."""
    dimensions, first = {}, events.staging.files[0]
    for number, column in enumerate(first.roles.dimensions):
        cells = events.coded(f"dimension{number}")
        labels = clean_labels([value[:MAX_NAME_LENGTH] for value in cells.values])
        values = sorted(set(filter(None, labels)))
        places = {value: place for place, value in enumerate(values)}
        codes = np.array([places.get(label or "", -1) for label in labels], np.int32)[cells.codes]
        dimensions[first.table.names[column]] = Dimension(values, grouping.reduce(np.maximum, codes))
    return dimensions


def _seconds(times: NDArray[np.int64], rows: NDArray[np.int32]) -> NDArray[np.float64]:
    seconds = np.empty(len(rows))
    for piece in pieces(len(rows)):
        seconds[piece] = times[rows[piece]] / SECOND
    return seconds


def _note_merged_files(events: Events, grouping: Grouping) -> None:
    """Files that each number their sessions from 1 would be merged without a word."""
    ends = [file.rows.stop for file in events.staging.files]
    if len(ends) == 1:
        return
    first = np.searchsorted(ends, grouping.rows[grouping.offsets[:-1]], "right")
    last = np.searchsorted(ends, grouping.rows[grouping.offsets[1:] - 1], "right")
    if (shared := np.count_nonzero(first != last)) > _STRADDLING_SHARE * len(first):
        events.ledger.notes.append(
            f"{shared:,} sessions have events in several files. Equal ids are taken as one session."
        )
