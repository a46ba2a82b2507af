"""The steps that turn files into a `Log`: stage, validate, group into sessions, and collect the arrays."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ...common.progress import SILENT, Reporter
from ..items import MAX_NAME_LENGTH, ItemTable
from ..log import Dimension, Log, Sessions
from .columns import matching_columns
from .events import (
    Events,
    RejectedRows,
    drop_cancelled,
    drop_duplicates,
    read_item_ids,
    read_quantities,
    read_types,
    resolve_times,
)
from .exports import read_as_log
from .formats import open_table
from .items import ItemsFile, open_items_file
from .logged import logged_fields, merge_items
from .names import ColumnOptions, split_options
from .sessions import (
    Grouping,
    drop_crawlers,
    drop_list_clicks,
    factorize,
    group_sessions,
    session_order,
    session_users,
)
from .sources import Location, Source, find_files, local_copies
from .staging import Staging
from .summary import summarise
from .table import DESCRIPTIONS, Reason
from .times import SECOND
from .values import clean_labels
from .workspace import Categorical, Workspace, chunks, open_workspace, read_errors

_MAX_SPLIT_SHARE = 0.02  # daily files cut fewer sessions than this in two


def read_log(
    locations: Sequence[Location],
    *,
    items: Location | None = None,
    columns: Mapping[str, str] | None = None,
    dimensions: Sequence[str] = (),
    visitor_keys: bool = False,
    reporter: Reporter = SILENT,
) -> Log:
    """Reads files, folders and URLs as one log, or raises a `PasbrError` that says what to fix.

    `columns` maps a role to a column's name or number from 1.
    With `visitor_keys`, the log has the hashes of its session and user ids, by which they can be erased later.
    """
    options, item_options = split_options(columns or {})
    options = replace(options, dimensions=tuple(dict.fromkeys(dimensions)))
    if item_options.given and not items:
        role = next(iter(item_options.given))
        raise PasbrError(f"The {role} column is to come from an items file, but --items is missing.")
    with (
        local_copies([*locations, *([items] if items else [])]) as paths,
        read_errors("the log"),
        open_workspace() as workspace,
        reporter.task("Reading the log"),
    ):
        items_path = paths.pop() if items else None
        items_file = (
            open_items_file(items_path, item_options, workspace, options.given) if items_path else None
        )
        staging = Staging(workspace, stable_hashes=visitor_keys)
        _stage(staging, find_files(paths, exclude=items_path), options, items_file, workspace, reporter)
        rejected = RejectedRows(staging, workspace)
        log = assemble(Events(workspace, staging, rejected, options), items_file, reporter)
        parsed = items_file.joined(log.items.ids) if items_file else None
        if parsed:
            log = merge_items(log, parsed)
        summary = summarise(log, rejected, parsed)
    return replace(log, summary=summary)


def _stage(
    staging: Staging,
    paths: list[Path],
    options: ColumnOptions,
    items_file: ItemsFile | None,
    workspace: Workspace,
    reporter: Reporter,
) -> None:
    for number, path in enumerate(paths, 1):
        label = f"file {number:,} of {len(paths):,}"
        with read_errors(path), closing(Source(path)) as source:
            with reporter.task(f"Opening {label}", source.fraction_read):
                table = open_table(source, options, workspace)
            if table.is_empty:
                staging.notes.append(f"{path.name} has no events.")
                continue
            # `--column price=cost` may be meant for the items file alone.
            given = {
                role: name
                for role, name in options.given.items()
                if not (items_file and role in items_file.named) or matching_columns(table, name)
            }
            with reporter.task(f"Loading {label}", lambda: workspace.db.query_progress() / 100):
                staging.add(*read_as_log(table, replace(options, given=given), workspace, _ids(items_file)))
    if not staging.files:
        others = " and the other files have" if paths[1:] else " has"
        raise PasbrError(f"The log is empty: {paths[0]}{others} no events.")


def _ids(items_file: ItemsFile | None) -> Collection[str]:
    return items_file.known_ids if items_file else ()


def assemble(events: Events, items_file: ItemsFile | None, reporter: Reporter) -> Log:
    rejected = events.rejected
    with reporter.task("Checking rows"):
        items = read_item_ids(events, _ids(items_file))
        drop_cancelled(events)
        types = read_types(events, no_item=items.codes == 0)
        rejected.drop(items.codes == 0, Reason.NO_ITEM)
        key = 'coalesce(session, "user")' if events.cuts_loose_events else f'"{events.sessions_by}"'
        rejected.drop(events.array(f"{key} IS NULL"), Reason.NO_SESSION)
        time = resolve_times(events)
        quantities = read_quantities(events)
        rejected.refuse_if_unusable()
        if not rejected.kept.any():
            reasons = "; ".join(f"{DESCRIPTIONS[reason]}: {n:,}" for reason, n in rejected.dropped().items())
            raise PasbrError(f"The log has no events, since every row was dropped: {reasons}.")
        if time:
            drop_duplicates(events, time)

    with reporter.task("Grouping sessions"):
        grouping = group_sessions(events, time)
        if types is not None:
            grouping = drop_list_clicks(events, grouping, items.codes, types)
        users = session_users(events, grouping)
        order = drop_crawlers(events, grouping, users)
    if not len(order):
        raise PasbrError("The log has no events, since every session was dropped as a crawler's.")

    times = events.array(time, np.int64) if time else None
    fields = logged_fields(events, items, times, items_file)
    baskets = factorize(events.array("coalesce(basket, 0)", np.uint64)) if events.has("basket") else None
    dimensions = _session_dimensions(events, grouping)
    kept_ids = filter(events.has, ("session", "user", "customer") if events.staging.stable_hashes else ())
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
    items = Categorical(items.values, items.codes[rows])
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
        customer_keys=keys.pop("customer")[rows] if "customer" in keys else None,
        other_user_keys=np.column_stack([each[rows] for each in other_keys]) if others else None,
        users=users,
        dimensions=dimensions,
    )


def _session_dimensions(events: Events, grouping: Grouping) -> dict[str, Dimension]:
    """One value for each session. Where its rows disagree, the greatest wins, whatever their order."""
    dimensions, first = {}, events.staging.files[0]
    for number, column in enumerate(first.roles.dimensions):
        cells = events.categorical(f"dimension{number}")
        labels = clean_labels([value[:MAX_NAME_LENGTH] for value in cells.values])
        values = sorted(set(filter(None, labels)))
        indices = {value: index for index, value in enumerate(values)}
        codes = np.array([indices.get(label or "", -1) for label in labels], np.int32)[cells.codes]
        dimensions[first.table.names[column]] = Dimension(values, grouping.reduce(np.maximum, codes))
    return dimensions


def _seconds(times: NDArray[np.int64], rows: NDArray[np.int32]) -> NDArray[np.float64]:
    seconds = np.empty(len(rows))
    for chunk in chunks(len(rows)):
        seconds[chunk] = times[rows[chunk]] / SECOND
    return seconds


def _note_merged_files(events: Events, grouping: Grouping) -> None:
    """Warn if many sessions span files, as happens when each file numbers its sessions from 1."""
    ends = [file.rows.stop for file in events.staging.files]
    if len(ends) == 1:
        return
    first = np.searchsorted(ends, grouping.rows[grouping.offsets[:-1]], "right")
    last = np.searchsorted(ends, grouping.rows[grouping.offsets[1:] - 1], "right")
    if (shared := np.count_nonzero(first != last)) > _MAX_SPLIT_SHARE * len(first):
        events.rejected.notes.append(
            f"{shared:,} sessions have events in several files. Equal ids are taken as one session."
        )
