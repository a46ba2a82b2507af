"""Reading an items file."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import DEFAULTS, MAX_ITEMS, MAX_NAME_LENGTH, MAX_TAGS, MAX_TEXT_LENGTH, ItemTable
from ..log import Log, Sessions
from .columns import Roles, find_roles, matching_columns, role_names
from .events import Events
from .formats import open_table
from .names import CATALOGUE_NAMES, Choices, plain
from .sources import Location, Source, local_copies
from .table import Reason, Table
from .values import clean_ids, clean_labels, read_prices, refuse_rounded_ids
from .workspace import Coded, Workspace, literal, open_workspace, pieces, reading

Locate = Callable[[int], str]

# An export puts an apostrophe before text that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"'+[=+\-@\t]")
_YES = """true t yes y x on instock available active preorder backorder onbackorder limitedavailability
    wahr ja vrai oui verdadero sí"""
_NO = """false f no n off outofstock soldout unavailable notavailable inactive discontinued
    falsch nein faux non falso"""
_AVAILABLE: dict[str, bool] = {word: words is _YES for words in (_YES, _NO) for word in words.split()}

_FIELDS: tuple[str, ...] = ("price", "category", "title")


@dataclass(frozen=True)
class FieldReader:
    choices: Choices
    typed: bool
    locate: Locate
    notes: list[str]

    def read(self, role: str, cells: list[str]) -> list[Any]:
        """One value for each cell. Each distinct cell is parsed once."""
        distinct = list(dict.fromkeys(cells))
        values = self._parse(role, distinct, lambda code: self.locate(cells.index(distinct[code])))
        if len(distinct) == len(cells):
            return values
        return list(map(dict(zip(distinct, values, strict=True)).__getitem__, cells))

    def _parse(self, role: str, cells: list[str], locate: Locate) -> list[Any]:
        if role == "price":
            return read_prices(cells, self.choices, self.typed, locate, self.notes)
        cleaned = clean_ids(cells) if role == "item" else clean_labels(cells)
        texts = [text[1:] if text and _FORMULA_GUARD.match(text) else text for text in cleaned]
        parse = {"available": _available, "tags": _tags}.get(role)
        limit = MAX_TEXT_LENGTH if role in ("title", "image", "url") else MAX_NAME_LENGTH
        values: list[Any] = []
        try:
            for text in texts:
                if text and not parse and len(text) > limit:
                    raise ValueError(f"has a value for {role} longer than the limit of {limit:,} characters")
                values.append(parse(text or "") if parse else text)
        except ValueError as error:
            without = (
                "" if role == "item" else f" To skip the column, add {self.choices.option(role, 'none')}."
            )
            raise PasbrError(f"{locate(len(values))} {error}.{without}") from error
        return values


def _available(text: str) -> bool | None:
    if re.fullmatch(r"-?\d{1,12}(\.\d+)?", text):  # 0 and 1, or a count of stock
        return float(text) > 0
    if text and plain(text) not in _AVAILABLE:
        raise ValueError(f"has {text[:60]!r} for available, which is neither true nor false")
    return _AVAILABLE.get(plain(text))


def _tags(text: str) -> tuple[str, ...]:
    tags = tuple(dict.fromkeys(filter(None, map(str.strip, text.split("|")))))
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_NAME_LENGTH for tag in tags):
        raise ValueError(f"is past the limit of {MAX_TAGS} tags of {MAX_NAME_LENGTH} characters each")
    return tags


@dataclass(frozen=True)
class Catalogue:
    items: ItemTable
    summary: dict[str, Any]
    notes: list[str]
    named: set[str]  # the roles whose column the user named for the log, and this file has


def read_items(location: Location, *, columns: Mapping[str, str] | None = None) -> ItemTable:
    """The items of a catalogue, sorted by id, with only the fields that the file has."""
    with local_copies([location]) as (path,), reading(path), open_workspace() as workspace:
        return read_catalogue(path, Choices(CATALOGUE_NAMES, columns or {}), workspace, {}).items


def read_catalogue(
    path: Path, choices: Choices, workspace: Workspace, log_columns: Mapping[str, str]
) -> Catalogue:
    """`log_columns` are the user's names for the log's columns, which count here too if the file has them."""
    with reading(path), closing(Source(path)) as source:
        table = open_table(source, choices, workspace, short_rows_ok=True)
        if not table.sample[0] and Reason.MALFORMED not in table.set_aside:
            raise PasbrError(f"{path} has no items.")
        named = {
            role: name
            for role, name in log_columns.items()
            if role in CATALOGUE_NAMES and not name.isdecimal() and matching_columns(table, name)
        }
        choices = replace(choices, given={**named, **choices.given})
        roles = find_roles(table, choices)
        cells, locate = _cells(table, roles, workspace)
        written = min(path.stat().st_mtime, time.time())

    reader = FieldReader(choices, table.typed, locate, table.notes)
    places = _places(reader.read("item", cells["item"]), table, choices, locate)
    fields: dict[str, list[Any]] = {}
    for field in DEFAULTS:
        if field in cells:
            values = reader.read(field, cells[field])
            fields[field] = [values[place] for place in places.values()]
    summary = {"file": path.name, "items": len(places), "columns": role_names(table, roles)}
    return Catalogue(ItemTable(list(places), fields, tuple(fields), written), summary, table.notes, {*named})


def _places(ids: list[str], table: Table, choices: Choices, locate: Locate) -> dict[str, int]:
    """The last row of each item, in the order of the ids."""
    refuse_rounded_ids(ids, f"The item column of {table.path}")
    places, nameless = {id: place for place, id in enumerate(ids) if id}, ids.count("")
    if 2 * nameless > len(ids):
        raise PasbrError(
            f"{locate(ids.index(''))} has no item id, like most of the rows. "
            f"Name the right column with {choices.option('item', 'NAME')}."
        )
    if not places:
        raise PasbrError(f"{table.path} has no items.")
    if nameless:
        table.notes.append(f"{table.path.name}: rows without an item id are left out ({nameless:,}).")
    if repeats := len(ids) - nameless - len(places):
        table.notes.append(
            f"{table.path.name}: a later row of the same item replaces {repeats:,} of the rows."
        )
    return {id: places[id] for id in sorted(places)}


def _cells(table: Table, roles: Roles, workspace: Workspace) -> tuple[dict[str, list[str]], Locate]:
    """Each role's cells, and a function that says where a cell's row is."""
    cells = ", ".join(f"coalesce(c{column}, '') AS \"{role}\"" for role, (column,) in roles.items())
    is_header = " AND ".join(f"c{column} = {literal(table.names[column])}" for (column,) in roles.values())
    is_item = f"NOT {table.is_empty_row} AND ({table.has_header} AND {is_header}) IS NOT TRUE"
    workspace.db.execute(
        f"CREATE TABLE catalogue AS SELECT {cells}, broken, continues, {is_item} is_item FROM ({table.query})"
    )
    if workspace.value("SELECT count(*) FROM catalogue WHERE is_item") > MAX_ITEMS:
        raise PasbrError(f"{table.path} has more than the limit of {MAX_ITEMS:,} items.")

    def locate(row: int) -> str:
        nested = workspace.value(f"SELECT count(*) FROM catalogue WHERE continues AND rowid <= {row}")
        return f"{table.path}, {table.unit} {table.first_line + row - nested},"

    # Leaving out a row would take its item off the shelf, so a damaged one stops the read.
    if (broken := workspace.value("SELECT min(rowid) FROM catalogue WHERE broken")) is not None:
        raise PasbrError(f"{locate(broken)} is cut off or is not a JSON object.")
    if rows := table.set_aside.get(Reason.MALFORMED):
        raise PasbrError(
            f"{locate(rows[0])} has more than {len(table.names)} cells. A cell that holds the separator "
            "needs quotes."
        )
    if rows := table.set_aside.get(Reason.CUT_OFF):
        raise PasbrError(
            f"{locate(rows[0])} looks cut off. Export the file again or, if the line is whole, end it."
        )
    found = workspace.fetch("SELECT rowid AS place, * FROM catalogue WHERE is_item")
    return {role: found[role].tolist() for role in roles}, lambda place: locate(found["place"][place])


def logged_fields(events: Events, items: Coded, times: NDArray[np.int64] | None) -> dict[str, list[Any]]:
    """One value for each of `items.values`."""
    fields: dict[str, list[Any]] = {}
    for field in filter(events.has, _FIELDS):
        cells = events.coded(field)
        values = _values(events, field, cells)
        usable = np.array([value is not None for value in values])[cells.codes] & events.ledger.kept
        rows = _latest_rows(items, usable, times)
        fields[field] = [
            values[code] if row >= 0 else None for row, code in zip(rows, cells.codes[rows], strict=True)
        ]
    return fields


def _values(events: Events, field: str, cells: Coded) -> list[Any]:
    if field == "price":
        return read_prices(
            cells.values, events.choices, events.typed(field), events.locator(cells), events.ledger.notes
        )
    if field == "category":
        events.check_lengths(cells, "item category", MAX_NAME_LENGTH)
    # A title is only a nicety here, so a long description is cut and not refused.
    return clean_labels([value[:MAX_TEXT_LENGTH] for value in cells.values])


def _latest_rows(
    items: Coded, usable: NDArray[np.bool_], times: NDArray[np.int64] | None
) -> NDArray[np.int64]:
    """Each item's latest usable row, or -1."""
    latest_time, latest_row = np.full((2, len(items.values)), -1, np.int64)
    for piece in pieces(len(usable)):
        codes, is_latest = items.codes[piece].astype(np.intp), usable[piece]
        if times is not None:
            # A later piece either brings a later time, and with it a later row, or leaves the item as it is.
            np.maximum.at(latest_time, codes, np.where(is_latest, times[piece], -1))
            is_latest = is_latest & (times[piece] == latest_time[codes])
        rows = np.flatnonzero(is_latest)
        np.maximum.at(latest_row, codes[rows], rows + piece.start)
    return latest_row


def with_catalogue(log: Log, catalogue: ItemTable) -> Log:
    """The file's values win, and the log fills in what the file lacks."""
    ids = sorted(dict.fromkeys([*log.items.ids, *catalogue.ids]))
    if len(ids) > MAX_ITEMS:
        raise PasbrError(f"The log and the items file have {len(ids):,} items; the limit is {MAX_ITEMS:,}.")
    row_of = {id: row for row, id in enumerate(ids)}
    clicked_rows, listed_rows = ([row_of[id] for id in table.ids] for table in (log.items, catalogue))
    fields: dict[str, list[Any]] = {field: [None] * len(ids) for field in log.items.fields | catalogue.fields}
    for table, rows in ((log.items, clicked_rows), (catalogue, listed_rows)):
        for field, values in table.fields.items():
            for row, value in zip(rows, values, strict=True):
                if value is not None:
                    fields[field][row] = value
    fields["listed"] = np.isin(np.arange(len(ids)), listed_rows).tolist()
    return replace(
        log,
        sessions=Sessions(np.array(clicked_rows, np.int32)[log.sessions.items], log.sessions.offsets),
        items=ItemTable(ids, fields, catalogue.file_fields, catalogue.file_time),
    )
