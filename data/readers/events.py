"""Validation of the staged rows: their values are parsed, and rows that are not events are rejected."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import MAX_NAME_LENGTH
from .columns import SessionsBy, role_names
from .names import ColumnOptions, EventKind, event_kind, normalise
from .staging import FATAL_DEFECTS, StagedFile, Staging
from .table import DESCRIPTIONS, Reason
from .times import DAY, plausible
from .values import (
    SQL_NULL,
    Locate,
    clean_ids,
    id_warnings,
    read_amounts,
    refuse_nested_ids,
    refuse_rounded_ids,
)
from .workspace import Categorical, Workspace, chunks

MAX_UNUSABLE_SHARE = 1 / 3
TYPE_HINT = "Say what each means with --column type.VALUE=view, cart, purchase or ignore."
_EXAMPLES = 3
_ROLE_OF_REASON = {
    Reason.NO_ITEM: "item",
    Reason.BAD_TIME: "time",
    Reason.BAD_POSITION: "position",
    Reason.UNKNOWN_TYPE: "type",
}


class RejectedRows:
    """The `Reason` for each staged row, with its file and line for messages."""

    def __init__(self, staging: Staging, workspace: Workspace) -> None:
        self.files = staging.files
        self.notes = staging.notes
        self.reasons = workspace.array("events", "defect", np.int8)
        self._continues = None
        if "continues" in staging.columns:
            self._continues = workspace.array("events", "continues IS TRUE", np.bool_)
        for file in self.files:
            for reason, rows in file.table.skipped_rows.items():
                if self._continues is not None:
                    rows = np.flatnonzero(~self._continues[file.rows])[rows]
                self.reasons[file.rows][rows] = reason.value
        for defect, message in FATAL_DEFECTS.items():
            if (found := self.reasons == defect).any():
                raise PasbrError(f"{self.locate(found)} {message}")

    @property
    def kept(self) -> NDArray[np.bool_]:
        return self.reasons == Reason.KEPT.value

    def drop(self, rows: NDArray[np.bool_], reason: Reason) -> None:
        """Reject `rows`. One that is already rejected keeps its first reason."""
        self.reasons[rows & self.kept] = reason.value

    def count(self, reason: Reason, rows: slice = slice(None)) -> int:
        return int(np.count_nonzero(self.reasons[rows] == reason.value))

    def dropped(self) -> dict[Reason, int]:
        return {reason: count for reason in DESCRIPTIONS if (count := self.count(reason))}

    def examples(self, reason: Reason) -> list[dict[str, Any]]:
        positions = map(self._position, _first_rows(self.reasons == reason.value))
        return [{"file": file.table.path.name, file.table.unit: line} for file, line in positions]

    def locate(self, rows: NDArray[np.bool_]) -> str:
        """Where the first of `rows` is, to start a message with."""
        file, line = self._position(int(rows.argmax()))
        return f"{file.table.path}, {file.table.unit} {line},"

    def refuse_if_unusable(self) -> None:
        """Raise if too many rows are unusable, in the log or in one file, which a larger one could hide."""
        for file in [*(file for file in self.files if file.rows.stop - file.rows.start >= 100), None]:
            rows = file.rows if file else slice(0, len(self.reasons))
            counts = {reason: self.count(reason, rows) for reason in Reason}
            unusable = {reason: count for reason, count in counts.items() if reason.unusable and count}
            total = sum(counts.values()) - counts[Reason.EMPTY]
            if sum(unusable.values()) > MAX_UNUSABLE_SHARE * total:
                lines = [self._explain(reason, count, rows) for reason, count in unusable.items()]
                where = file.table.path if file else "the log"
                headline = f"{sum(unusable.values()):,} of the {total:,} rows of {where} are unusable:"
                raise PasbrError("\n".join([headline, *lines]))

    def _explain(self, reason: Reason, count: int, rows: slice) -> str:
        row = rows.start + int((self.reasons[rows] == reason.value).argmax())
        file, line = self._position(row)
        where = f"{file.table.path.name}, {file.table.unit} {line}"
        text = f"  {DESCRIPTIONS[reason].capitalize()}: {count:,}, first in {where}."
        role = file.roles.sessions_by if reason == Reason.NO_SESSION else _ROLE_OF_REASON.get(reason)
        if role not in file.roles.columns:
            hint = f" A row has {file.table.line_width} cells, and one that holds the separator needs quotes."
            return text + hint if file.table.format == "csv" else text
        text += f" The {role} is read from {role_names(file.table, file.roles.columns)[role]!r}"
        if role != "item" and (cells := list(dict.fromkeys(file.table.filled(file.roles.columns[role][0])))):
            text += f", which has {', '.join(repr(cell[:40]) for cell in cells[:5])}"
        without = "" if role == "item" else f", or do without it: --column {role}=none"
        hint = f" {TYPE_HINT}" if role == "type" else ""
        return f"{text}.{hint} Name another column with --column {role}=NAME{without}."

    def _position(self, row: int) -> tuple[StagedFile, int]:
        file = next(file for file in self.files if row < file.rows.stop)
        line = file.table.first_line + row - file.rows.start
        if self._continues is not None:
            line -= int(np.count_nonzero(self._continues[file.rows.start : row + 1]))
        return file, line


def _first_rows(rows: NDArray[np.bool_]) -> list[int]:
    found = (np.flatnonzero(rows[chunk])[:_EXAMPLES] + chunk.start for chunk in chunks(len(rows)))
    return np.concatenate(list(found))[:_EXAMPLES].tolist()


@dataclass(frozen=True)
class Events:
    """The staged table, with what is needed to interpret it."""

    workspace: Workspace
    staging: Staging
    rejected: RejectedRows
    options: ColumnOptions

    @property
    def sessions_by(self) -> SessionsBy:
        return self.staging.files[0].roles.sessions_by

    @property
    def cuts_loose_events(self) -> bool:
        """Whether events without a session id are cut into sessions by their user, as trackers' need to be."""
        is_tracked = all(file.roles.platform for file in self.staging.files)
        return self.sessions_by == "session" and is_tracked and self.has("user") and self.has("time")

    def has(self, column: str) -> bool:
        return column in self.staging.columns

    def array(self, expression: str, dtype: type[np.generic] = np.bool_) -> NDArray[Any]:
        return self.workspace.array("events", expression, dtype)

    def categorical(self, column: str) -> Categorical:
        """Dictionary-encode a column. Values of rejected rows alone, such as a total, are blanked."""
        cells = self.workspace.categorical("events", f'"{column}"')
        used = np.zeros(len(cells.values), np.bool_)
        used[cells.codes[self.rejected.kept]] = True
        return Categorical(
            [value if is_used else "" for value, is_used in zip(cells.values, used, strict=True)],
            cells.codes,
        )

    def locator(self, cells: Categorical) -> Locate:
        return lambda code: self.rejected.locate(cells.codes == code)

    def check_lengths(self, cells: Categorical, role: str, limit: int) -> None:
        for code, value in enumerate(cells.values):
            if len(value) > limit and len(value.strip()) > limit:
                raise PasbrError(
                    f"{self.locator(cells)(code)} has an {role} longer than the limit of {limit} characters."
                )

    def typed(self, role: str) -> bool:
        return all(file.table.typed for file in self.staging.files if role in file.roles.columns)


def read_item_ids(events: Events, known_ids: Collection[str]) -> Categorical:
    """The sorted item ids, with "" for none, and each row's index into them."""
    cells = events.categorical("item")
    refuse_nested_ids(cells.values, "The log's item column")
    events.check_lengths(cells, "item id", MAX_NAME_LENGTH)
    cleaned = clean_ids(["" if cell == SQL_NULL and cell not in known_ids else cell for cell in cells.values])
    refuse_rounded_ids(cleaned, "The log's item column")
    ids = sorted({"", *cleaned})
    indices = {id: index for index, id in enumerate(ids)}
    events.rejected.notes += id_warnings(ids[1:])
    return Categorical(ids, np.array([indices[id] for id in cleaned], np.int32)[cells.codes])


def read_types(events: Events, no_item: NDArray[np.bool_]) -> NDArray[np.int8] | None:
    """Each row's index into the interest types, or `LIST_CLICK`. Rows of other types are rejected."""
    rejected, is_page = events.rejected, no_item.copy()
    for file in events.staging.files:
        is_page[file.rows] &= file.roles.has_pages
    if not events.has("type"):
        rejected.drop(is_page, Reason.NOT_INTEREST)
        return None
    cells = events.categorical("type")
    platforms = filter(None, (file.roles.platform for file in events.staging.files))
    own = {name: kind for each in platforms for kind, names in each.types.items() for name in names.split()}
    words = [normalise(events.options.event_type(value) or value) for value in cells.values]
    kinds = np.array(
        [own.get(word, event_kind(word or value)) for word, value in zip(words, cells.values, strict=True)],
        np.int8,
    )[cells.codes]
    rejected.drop(kinds == EventKind.NOT_INTEREST.value, Reason.NOT_INTEREST)
    if is_page.any():  # a bare `view` or `click` may be about anything, but a `product_view` needs its item
        is_bare = np.array([re.search("product|item", word) is None for word in words])[cells.codes]
        rejected.drop(is_page & is_bare & (kinds == EventKind.VIEW.value), Reason.NOT_INTEREST)
    rejected.drop(no_item & (kinds >= EventKind.PAGE.value), Reason.NOT_INTEREST)
    rejected.drop(kinds == EventKind.UNKNOWN.value, Reason.UNKNOWN_TYPE)
    if len(unknown := np.unique(cells.codes[rejected.reasons == Reason.UNKNOWN_TYPE.value])):
        names = ", ".join(repr(cells.values[code][:40]) for code in unknown[:8])
        rejected.notes.append(f"Unknown event types: {names}. {TYPE_HINT}")
    kinds[kinds == EventKind.PAGE.value] = EventKind.VIEW.value
    return kinds


def drop_cancelled(events: Events) -> None:
    """An export says that an order is cancelled on its first line alone."""
    if events.has("cancelled"):
        is_cancelled = events.array("cancelled IS NOT NULL")
        if events.has("basket"):
            baskets = events.array("coalesce(basket, 0)", np.uint64)
            is_cancelled |= np.isin(baskets, baskets[is_cancelled & (baskets > 0)])
        events.rejected.drop(is_cancelled, Reason.CANCELLED)


def read_quantities(events: Events) -> NDArray[np.float32] | None:
    """Each row's quantity. Rows with a negative one are rejected as returns."""
    if not events.has("quantity"):
        return None
    cells = events.categorical("quantity")
    values = read_amounts(
        cells.values, events.options, events.typed("quantity"), events.locator(cells)
    ).values
    events.rejected.drop((np.array(values) < 0)[cells.codes], Reason.RETURN)
    largest = float(np.finfo(np.float32).max)
    return np.array([value if 0 < value < largest else 1 for value in values], np.float32)[cells.codes]


def resolve_times(events: Events) -> str | None:
    """SQL for the time, or None in a log without times. Rows that cannot be ordered are rejected."""
    if not events.has("time"):
        if events.has("position"):
            events.rejected.drop(events.array("position IS NULL"), Reason.BAD_POSITION)
        return None
    time = f'coalesce("time", {_date_order(events)})' if events.has("day_first") else '"time"'
    if events.has("day_first"):
        _refuse_year_first(events, time)
    events.rejected.drop(events.array(f"({plausible(time)}) IS NOT TRUE"), Reason.BAD_TIME)
    return f"coalesce({time}, 0)"


def _date_order(events: Events) -> str:
    """Infer from the whole log whether the day or the month comes first, and name that column."""
    if order := events.options.given.get("date_order"):
        return {"dmy": "day_first", "mdy": "month_first"}[order]
    only_day_first = events.array("day_first IS NOT NULL AND month_first IS NULL")
    only_month_first = events.array("day_first IS NULL AND month_first IS NOT NULL")
    either = events.array("(day_first <> month_first) IS TRUE")
    if only_day_first.any() and only_month_first.any():
        raise PasbrError(
            f"{events.rejected.locate(only_day_first)} has the day before the month, but "
            f"{events.rejected.locate(only_month_first)} has the month first. Write all dates as 2024-01-31."
        )
    if either.any() and not only_day_first.any() and not only_month_first.any():
        both = "SELECT [strftime(make_timestamp(t), '%-d %B %Y') FOR t IN [day_first, month_first]]"
        day_first, month_first = events.workspace.value(f"{both} FROM events WHERE rowid = {either.argmax()}")
        raise PasbrError(
            f"{events.rejected.locate(either)} has a date that could be {day_first} or {month_first}, and "
            "no other date settles it. Add --column date_order=dmy or --column date_order=mdy."
        )
    return "month_first" if only_month_first.any() else "day_first"


def _refuse_year_first(events: Events, time: str) -> None:
    """Detect dates such as 24-01-15: with the year last, they span more years than days of the month."""
    file = events.staging.files[0]
    cell = next(iter(file.table.filled(file.roles.columns["time"][0])), "")
    if re.match(r"\d\d[./-]\d\d[./-]\d\d\b", cell):
        years, days = (f"count(DISTINCT {part}(make_timestamp({time})))" for part in ("year", "day"))
        if events.workspace.value(f"SELECT {years} > {days} FROM events"):
            raise PasbrError(
                f"{file.table.path} has dates such as {cell!r} that seem to start with the year. "
                "Write all dates as 2024-01-31."
            )


def drop_duplicates(events: Events, time: str) -> None:
    """Deduplicate rows by their fingerprints, keeping the first.

    A file with only dates is exempt, since its equal rows may be true repeats. On a large log, sorting in NumPy
    takes half the time of a window or a grouping in DuckDB.
    """
    candidates = events.rejected.kept
    has_clock = events.array(f"{time} % {DAY} <> 0") & candidates
    for file in events.staging.files:
        if not has_clock[file.rows].any():
            candidates[file.rows] = False
    fingerprints = events.array("fingerprint", np.uint64)
    ordered = fingerprints[candidates]
    ordered.sort()
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if not len(repeated):
        return

    # A bitmap of the low bits rules out most rows without a search.
    mask = np.uint64((1 << 24) - 1)
    may_repeat = np.zeros(int(mask) + 1, np.bool_)
    may_repeat[repeated & mask] = True
    seen = np.zeros(len(repeated), np.bool_)
    duplicates = np.zeros_like(candidates)
    for chunk in chunks(len(fingerprints)):
        rows = chunk.start + np.flatnonzero(candidates[chunk] & may_repeat[fingerprints[chunk] & mask])
        values, first = np.unique(fingerprints[rows], return_index=True)
        indices = np.searchsorted(repeated, values).clip(max=len(repeated) - 1)
        is_repeated = repeated[indices] == values
        duplicates[rows] = True
        duplicates[rows[first[~(is_repeated & seen[indices])]]] = False
        seen[indices[is_repeated]] = True
    events.rejected.drop(duplicates, Reason.DUPLICATE)
