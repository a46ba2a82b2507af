"""Reading the values of the staged rows, and dropping the rows that are not events."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import MAX_NAME_LENGTH
from .columns import Basis, role_names
from .names import Choices, Kind, kind_of
from .staging import FATAL_DEFECTS, StagedFile, Staging
from .table import DESCRIPTIONS, MAX_UNUSABLE_SHARE, TYPE_HINT, Reason
from .times import DAY, plausible
from .values import clean_ids, doubts_about_ids, read_amounts, refuse_rounded_ids
from .workspace import Coded, Workspace, pieces

_EXAMPLES = 3
_ROLE_AT_FAULT = {
    Reason.NO_ITEM: "item",
    Reason.BAD_TIME: "time",
    Reason.BAD_POSITION: "position",
    Reason.UNKNOWN_TYPE: "type",
}


class RejectedRows:
    def __init__(self, staging: Staging, workspace: Workspace) -> None:
        self.files = staging.files
        self.notes = staging.notes
        self.reasons = workspace.array("events", "defect", np.int8)
        self._continues = None
        if "continues" in staging.columns:
            self._continues = workspace.array("events", "continues IS TRUE", np.bool_)
        for file in self.files:
            for reason, rows in file.table.set_aside.items():
                self.reasons[file.rows][rows] = reason.value
        for defect, message in FATAL_DEFECTS.items():
            if (found := self.reasons == defect).any():
                raise PasbrError(f"{self.locate(found)} {message}")

    @property
    def kept(self) -> NDArray[np.bool_]:
        return self.reasons == Reason.KEPT.value

    def drop(self, rows: NDArray[np.bool_], reason: Reason) -> None:
        """A row keeps the first reason that is found for it."""
        self.reasons[rows & self.kept] = reason.value

    def count(self, reason: Reason, rows: slice = slice(None)) -> int:
        return int(np.count_nonzero(self.reasons[rows] == reason.value))

    def dropped(self) -> dict[Reason, int]:
        return {reason: count for reason in DESCRIPTIONS if (count := self.count(reason))}

    def examples(self, reason: Reason) -> list[dict[str, Any]]:
        places = map(self._place, _first_rows(self.reasons == reason.value))
        return [{"file": file.table.path.name, file.table.unit: line} for file, line in places]

    def locate(self, rows: NDArray[np.bool_]) -> str:
        """Where the first of `rows` is, to start a message with."""
        file, line = self._place(int(rows.argmax()))
        return f"{file.table.path}, {file.table.unit} {line},"

    def refuse_if_unusable(self) -> None:
        """Each file is judged alone too, so that a big good file cannot hide a misread one."""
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
        file, line = self._place(row)
        where = f"{file.table.path.name}, {file.table.unit} {line}"
        text = f"  {DESCRIPTIONS[reason].capitalize()}: {count:,}, first in {where}."
        role = file.roles.basis if reason == Reason.NO_SESSION else _ROLE_AT_FAULT.get(reason)
        if role not in file.roles.columns:
            hint = f" A row has {len(file.table.names)} cells, and one that holds the separator needs quotes."
            return text + hint if file.table.format == "csv" else text
        text += f" The {role} is read from {role_names(file.table, file.roles.columns)[role]!r}"
        if role != "item" and (cells := list(dict.fromkeys(file.table.filled(file.roles.columns[role][0])))):
            text += f", which has {', '.join(repr(cell[:40]) for cell in cells[:5])}"
        without = "" if role == "item" else f", or do without it: --column {role}=none"
        hint = f" {TYPE_HINT}" if role == "type" else ""
        return f"{text}.{hint} Name another column with --column {role}=NAME{without}."

    def _place(self, row: int) -> tuple[StagedFile, int]:
        file = next(file for file in self.files if row < file.rows.stop)
        line = file.table.first_line + row - file.rows.start
        if self._continues is not None:
            line -= int(np.count_nonzero(self._continues[file.rows.start : row + 1]))
        return file, line


def _first_rows(rows: NDArray[np.bool_]) -> list[int]:
    found = (np.flatnonzero(rows[piece])[:_EXAMPLES] + piece.start for piece in pieces(len(rows)))
    return np.concatenate(list(found))[:_EXAMPLES].tolist()


@dataclass(frozen=True)
class Events:
    """The staged table, with what is needed to interpret it."""

    workspace: Workspace
    staging: Staging
    ledger: RejectedRows
    choices: Choices

    @property
    def basis(self) -> Basis:
        return self.staging.files[0].roles.basis

    def has(self, column: str) -> bool:
        return column in self.staging.columns

    def array(self, expression: str, dtype: type[np.generic] = np.bool_) -> NDArray[Any]:
        return self.workspace.array("events", expression, dtype)

    def coded(self, column: str) -> Coded:
        """Values that only dropped rows have, such as a total, are blanked so that they decide nothing."""
        coded = self.workspace.coded("events", f'"{column}"')
        used = np.zeros(len(coded.values), np.bool_)
        used[coded.codes[self.ledger.kept]] = True
        return Coded(
            [value if is_used else "" for value, is_used in zip(coded.values, used, strict=True)], coded.codes
        )

    def locator(self, coded: Coded) -> Callable[[int], str]:
        return lambda code: self.ledger.locate(coded.codes == code)

    def check_lengths(self, coded: Coded, role: str, limit: int) -> None:
        for code, value in enumerate(coded.values):
            if len(value) > limit and len(value.strip()) > limit:
                raise PasbrError(
                    f"{self.locator(coded)(code)} has an {role} longer than the limit of {limit} characters."
                )

    def typed(self, role: str) -> bool:
        return all(file.table.typed for file in self.staging.files if role in file.roles.columns)


def read_item_ids(events: Events) -> Coded:
    """The sorted item ids, with "" for none, and each row's place among them."""
    cells = events.coded("item")
    events.check_lengths(cells, "item id", MAX_NAME_LENGTH)
    cleaned = clean_ids(cells.values)
    refuse_rounded_ids(cleaned, "The log's item column")
    ids = sorted({"", *cleaned})
    places = {id: place for place, id in enumerate(ids)}
    events.ledger.notes += doubts_about_ids(ids[1:])
    return Coded(ids, np.array([places[id] for id in cleaned], np.int32)[cells.codes])


def read_types(events: Events, no_item: NDArray[np.bool_]) -> NDArray[np.int8] | None:
    if not events.has("type"):
        return None
    cells, ledger = events.coded("type"), events.ledger
    kinds = np.array([kind_of(events.choices.event_type(value) or value) for value in cells.values], np.int8)[
        cells.codes
    ]
    ledger.drop(kinds == Kind.NOT_INTEREST.value, Reason.NOT_INTEREST)
    ledger.drop(no_item & (kinds >= Kind.PAGE.value), Reason.NOT_INTEREST)
    ledger.drop(kinds == Kind.UNKNOWN.value, Reason.UNKNOWN_TYPE)
    if len(unknown := np.unique(cells.codes[ledger.reasons == Reason.UNKNOWN_TYPE.value])):
        names = ", ".join(repr(cells.values[code][:40]) for code in unknown[:8])
        ledger.notes.append(f"Unknown event types: {names}. {TYPE_HINT}")
    kinds[kinds == Kind.PAGE.value] = Kind.VIEW.value
    return kinds


def read_quantities(events: Events) -> NDArray[np.float32] | None:
    if not events.has("quantity"):
        return None
    cells = events.coded("quantity")
    values = read_amounts(
        cells.values, events.choices, events.typed("quantity"), events.locator(cells)
    ).values
    events.ledger.drop((np.array(values) < 0)[cells.codes], Reason.RETURN)
    largest = float(np.finfo(np.float32).max)
    return np.array([value if 0 < value < largest else 1 for value in values], np.float32)[cells.codes]


def settle_time(events: Events) -> str | None:
    """SQL for the time, or None in a log without times. Rows that cannot be put in order are dropped."""
    if not events.has("time"):
        if events.has("position"):
            events.ledger.drop(events.array("position IS NULL"), Reason.BAD_POSITION)
        return None
    time = f'coalesce("time", {_date_order(events)})' if events.has("day_first") else '"time"'
    if events.has("day_first"):
        _refuse_year_first(events, time)
    events.ledger.drop(events.array(f"({plausible(time)}) IS NOT TRUE"), Reason.BAD_TIME)
    return f"coalesce({time}, 0)"


def _date_order(events: Events) -> str:
    if order := events.choices.given.get("date_order"):
        return {"dmy": "day_first", "mdy": "month_first"}[order]
    only_day_first = events.array("day_first IS NOT NULL AND month_first IS NULL")
    only_month_first = events.array("day_first IS NULL AND month_first IS NOT NULL")
    either = events.array("(day_first <> month_first) IS TRUE")
    if only_day_first.any() and only_month_first.any():
        raise PasbrError(
            f"{events.ledger.locate(only_day_first)} has the day before the month, but "
            f"{events.ledger.locate(only_month_first)} has the month first. Write all dates as 2024-01-31."
        )
    if either.any() and not only_day_first.any() and not only_month_first.any():
        readings = "SELECT [strftime(make_timestamp(t), '%-d %B %Y') FOR t IN [day_first, month_first]]"
        day_first, month_first = events.workspace.value(
            f"{readings} FROM events WHERE rowid = {either.argmax()}"
        )
        raise PasbrError(
            f"{events.ledger.locate(either)} has a date that could be {day_first} or {month_first}, and "
            "no other date settles it. Add --column date_order=dmy or --column date_order=mdy."
        )
    return "month_first" if only_month_first.any() else "day_first"


def _refuse_year_first(events: Events, time: str) -> None:
    """Read with the year last, 24-01-15 and 24-01-16 would be one day of two years."""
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
    """Equal rows are one event only where times have a time of day: on one date they may be true repeats."""
    candidates = events.ledger.kept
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

    # A table of the low bits rules out most rows without a search.
    mask = np.uint64((1 << 24) - 1)
    may_repeat = np.zeros(int(mask) + 1, np.bool_)
    may_repeat[repeated & mask] = True
    seen = np.zeros(len(repeated), np.bool_)
    duplicates = np.zeros_like(candidates)
    for piece in pieces(len(fingerprints)):
        rows = piece.start + np.flatnonzero(candidates[piece] & may_repeat[fingerprints[piece] & mask])
        values, first = np.unique(fingerprints[rows], return_index=True)
        places = np.searchsorted(repeated, values).clip(max=len(repeated) - 1)
        is_repeated = repeated[places] == values
        duplicates[rows] = True
        duplicates[rows[first[~(is_repeated & seen[places])]]] = False
        seen[places[is_repeated]] = True
    events.ledger.drop(duplicates, Reason.DUPLICATE)
