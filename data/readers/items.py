"""Item data: the items file, the fields that a log carries, and the merge of the two."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import (
    FIELDS,
    LISTED,
    MAX_ITEMS,
    MAX_NAME_LENGTH,
    MAX_TAGS,
    MAX_TEXT_LENGTH,
    ItemTable,
    Kind,
    as_description,
    title_from,
)
from ..log import Log, Sessions
from .columns import Roles, find_roles, has_stand_in_titles, matching_columns, role_names, unused_columns
from .events import Events
from .formats import open_table
from .names import LOGGED_FIELDS, ColumnOptions, items_file_aliases, normalise
from .sources import Location, Source, local_copies
from .table import Reason, Table
from .values import Locate, clean_ids, clean_labels, read_prices, refuse_rounded_ids
from .workspace import Categorical, Workspace, chunks, literal, open_workspace, read_errors

_SAMPLE_ITEMS = 5
_PROSE_ROWS = 256  # fetched at once
# An export puts an apostrophe before text that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"'+[=+\-@\t]")
_YES = """true t yes y x on instock available active preorder backorder onbackorder limitedavailability
    wahr ja vrai oui verdadero sí"""
_NO = """false f no n off outofstock soldout unavailable notavailable inactive discontinued
    falsch nein faux non falso"""
_FLAGS: dict[str, bool] = {word: words is _YES for words in (_YES, _NO) for word in words.split()}


@dataclass(frozen=True)
class FieldReader:
    """Parses the columns of an items file, each by the kind that `FIELDS` declares for it."""

    options: ColumnOptions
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
        kind = "name" if role == "item" else FIELDS[role].kind
        if kind == "price":
            return read_prices(role, cells, self.options, self.typed, locate, self.notes)
        parse = _PARSERS[kind]
        values: list[Any] = []
        try:
            for text in clean_ids(cells) if role == "item" else clean_labels(cells):
                values.append(parse(role, text[1:] if text and _FORMULA_GUARD.match(text) else text))
        except ValueError as error:
            without = (
                "" if role == "item" else f" To skip the column, add {self.options.option(role, 'none')}."
            )
            raise PasbrError(f"{locate(len(values))} {error}.{without}") from error
        return values


def _limited(limit: int, role: str, text: str | None) -> str | None:
    if text and len(text) > limit:
        raise ValueError(f"has a value for {role} longer than the limit of {limit:,} characters")
    return text


def _flag(role: str, text: str | None) -> bool | None:
    if not text:
        return None
    if re.fullmatch(r"-?\d{1,12}(\.\d+)?", text):  # 0 and 1, or a count of stock
        return float(text) > 0
    if (flag := _FLAGS.get(normalise(text))) is None:
        raise ValueError(f"has {text[:60]!r} for {role}, which is neither true nor false")
    return flag


def _tags(role: str, text: str | None) -> tuple[str, ...]:
    tags = tuple(dict.fromkeys(filter(None, map(str.strip, (text or "").split("|")))))
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_NAME_LENGTH for tag in tags):
        raise ValueError(f"is past the limit of {MAX_TAGS} {role} of {MAX_NAME_LENGTH} characters each")
    return tags


# Prices are not here, since a column of them is parsed as a whole.
_PARSERS: dict[Kind, Callable[[str, str | None], Any]] = {
    "name": partial(_limited, MAX_NAME_LENGTH),
    "text": partial(_limited, MAX_TEXT_LENGTH),
    "prose": lambda _, text: text,  # it was reduced as it was fetched
    "flag": _flag,
    "tags": _tags,
}


@dataclass(frozen=True)
class ParsedItems:
    """An items file once it is read."""

    items: ItemTable
    summary: dict[str, Any]
    notes: list[str]
    named: set[str]  # the roles whose column the user named for the log, and this file has

    @property
    def document(self) -> dict[str, Any]:
        """The summary of this file without a log."""
        return {"catalogue": self.summary, "notes": list(dict.fromkeys(self.notes))}


def read_items(location: Location, *, columns: Mapping[str, str] | None = None) -> ItemTable:
    """Read an items file. The items are sorted by id, and have only the fields that the file has."""
    return parse_items(location, columns=columns).items


def parse_items(location: Location, *, columns: Mapping[str, str] | None = None) -> ParsedItems:
    """`read_items`, with the summary of the read. An option may have the prefix `items.`, as beside a log."""
    given = {key.removeprefix("items."): value for key, value in (columns or {}).items()}
    with local_copies([location]) as (path,), read_errors(path), open_workspace() as workspace:
        return read_items_file(path, ColumnOptions(items_file_aliases(), given), workspace, {})


def read_items_file(
    path: Path, options: ColumnOptions, workspace: Workspace, log_columns: Mapping[str, str]
) -> ParsedItems:
    """Read a local items file. `log_columns`, the options for the log, apply too where the file has them."""
    with read_errors(path), closing(Source(path)) as source:
        table = open_table(source, options, workspace, short_rows_ok=True)
        if not table.sample[0] and Reason.MALFORMED not in table.skipped_rows:
            raise PasbrError(f"{path} has no items.")
        named = {
            role: name
            for role, name in log_columns.items()
            if role in ("item", *LOGGED_FIELDS) and not name.isdecimal() and matching_columns(table, name)
        }
        options = replace(options, given={**named, **options.given})
        roles = find_roles(table, options)
        cells, locate = _cells(table, roles, workspace)
        written = min(path.stat().st_mtime, time.time())

    reader = FieldReader(options, table.typed, locate, table.notes)
    indices = _last_rows(reader.read("item", cells["item"]), table, options, locate)
    fields: dict[str, list[Any]] = {}
    for field in FIELDS:
        if field in cells and not (field == "title" and has_stand_in_titles(roles)):
            values = reader.read(field, cells[field])
            fields[field] = [values[index] for index in indices.values()]
    if has_stand_in_titles(roles):
        fields["title"] = list(map(title_from, fields["description"]))
    items = ItemTable(
        list(indices), fields, tuple(fields), written, has_stand_in_titles=has_stand_in_titles(roles)
    )
    summary = {
        "file": path.name,
        "items": len(items),
        "available": int(items.offered.sum()),
        "columns": role_names(table, roles),
        "unused_columns": unused_columns(table, roles),
        "sample": sample_items(items),
    }
    return ParsedItems(items, summary, table.notes, {*named})


def sample_items(items: ItemTable) -> list[dict[str, Any]]:
    """A few items from all over the table, with the fields that they have."""
    sample = []
    for row in np.unique(np.linspace(0, len(items) - 1, _SAMPLE_ITEMS).astype(int)).tolist():
        values = {field: items.fields[field][row] for field in FIELDS if field in items.fields}
        values["description"] = title_from(values.get("description"))
        sample.append(
            {"item_id": items.ids[row]} | {name: v for name, v in values.items() if v not in (None, ())}
        )
    return sample


def _last_rows(ids: list[str], table: Table, options: ColumnOptions, locate: Locate) -> dict[str, int]:
    """The last row of each item, in the order of the ids."""
    refuse_rounded_ids(ids, f"The item column of {table.path}")
    indices, without_id = {id: index for index, id in enumerate(ids) if id}, ids.count("")
    if 2 * without_id > len(ids):
        raise PasbrError(
            f"{locate(ids.index(''))} has no item id, like most of the rows. "
            f"Name the right column with {options.option('item', 'NAME')}."
        )
    if not indices:
        raise PasbrError(f"{table.path} has no items.")
    if without_id:
        table.notes.append(f"{table.path.name}: rows without an item id are left out ({without_id:,}).")
    if repeats := len(ids) - without_id - len(indices):
        table.notes.append(
            f"{table.path.name}: a later row of the same item replaces {repeats:,} of the rows."
        )
    return {id: indices[id] for id in sorted(indices)}


def _cells(table: Table, roles: Roles, workspace: Workspace) -> tuple[dict[str, list[str]], Locate]:
    """Each role's cells, and a function that says where a cell's row is."""
    names = {role: f"v{number}" for number, role in enumerate(roles)}  # a field may have any name
    cells = ", ".join(f"coalesce(c{column}, '') AS {names[role]}" for role, (column,) in roles.items())
    is_header = " AND ".join(f"c{column} = {literal(table.names[column])}" for (column,) in roles.values())
    is_item = f"NOT {table.is_empty_row} AND ({table.has_header} AND {is_header}) IS NOT TRUE"
    workspace.db.execute(
        f"CREATE TABLE items AS SELECT {cells}, broken, continues, {is_item} is_item FROM ({table.query})"
    )
    if workspace.value("SELECT count(*) FROM items WHERE is_item") > MAX_ITEMS:
        raise PasbrError(f"{table.path} has more than the limit of {MAX_ITEMS:,} items.")

    def locate(row: int) -> str:
        nested = workspace.value(f"SELECT count(*) FROM items WHERE continues AND rowid <= {row}")
        return f"{table.path}, {table.unit} {table.first_line + row - nested},"

    # Leaving out a row would remove its item from the shop, so a damaged one stops the read.
    if (broken := workspace.value("SELECT min(rowid) FROM items WHERE broken")) is not None:
        raise PasbrError(f"{locate(broken)} is cut off or is not a JSON object.")
    if rows := table.skipped_rows.get(Reason.MALFORMED):
        raise PasbrError(
            f"{locate(rows[0])} has more than {len(table.names)} cells. A cell that holds the separator "
            "needs quotes."
        )
    if rows := table.skipped_rows.get(Reason.CUT_OFF):
        raise PasbrError(
            f"{locate(rows[0])} looks cut off. Export the file again or, if the line is whole, end it."
        )
    found = {}
    for role, name in names.items():
        query = f"SELECT {name} FROM items WHERE is_item"
        if role in FIELDS and FIELDS[role].kind == "prose":
            batches = iter(partial(workspace.db.execute(query).fetchmany, _PROSE_ROWS), [])
            found[role] = [as_description(cell) for batch in batches for (cell,) in batch]
        elif role != "title" or not has_stand_in_titles(roles):
            found[role] = workspace.fetch(query)[name].tolist()
    rows = workspace.fetch("SELECT rowid AS index FROM items WHERE is_item")["index"]
    return found, lambda index: locate(rows[index])


def logged_fields(
    events: Events, items: Categorical, times: NDArray[np.int64] | None
) -> dict[str, list[Any]]:
    """The latest known value of each field that the log has, for each of `items.values`."""
    fields: dict[str, list[Any]] = {}
    latest: dict[str, NDArray[np.int64]] = {}
    for field in filter(events.has, LOGGED_FIELDS):
        cells = events.categorical(field)
        values = _values(events, field, cells)
        usable = np.array([value is not None for value in values])[cells.codes] & events.rejected.kept
        # A sale is over once a later price comes without a regular one.
        is_paired = field == "regular_price" and "price" in latest
        rows = latest[field] = latest["price"] if is_paired else _latest_rows(items, usable, times)
        fields[field] = [
            values[code] if row >= 0 else None for row, code in zip(rows, cells.codes[rows], strict=True)
        ]
    if any(has_stand_in_titles(file.roles.columns) for file in events.staging.files):
        pairs = zip(fields.get("title") or [None] * len(items.values), fields["description"], strict=True)
        fields["title"] = [title or title_from(description) for title, description in pairs]
    return fields


def _values(events: Events, field: str, cells: Categorical) -> list[Any]:
    kind = FIELDS[field].kind
    if kind == "price":
        return read_prices(
            field,
            cells.values,
            events.options,
            events.typed(field),
            events.locator(cells),
            events.rejected.notes,
        )
    if kind == "prose":
        return clean_labels(list(map(as_description, cells.values)))
    if field == "category":
        events.check_lengths(cells, f"item {field}", MAX_NAME_LENGTH)
    # A long text in a log is cut, since it is not worth refusing the log for.
    limit = MAX_NAME_LENGTH if kind == "name" else MAX_TEXT_LENGTH
    return clean_labels([value[:limit] for value in cells.values])


def _latest_rows(
    items: Categorical, usable: NDArray[np.bool_], times: NDArray[np.int64] | None
) -> NDArray[np.int64]:
    """Each item's latest usable row, or -1."""
    latest_time, latest_row = np.full((2, len(items.values)), -1, np.int64)
    for chunk in chunks(len(usable)):
        codes, is_latest = items.codes[chunk].astype(np.intp), usable[chunk]
        if times is not None:
            # A later chunk either brings a later time, and with it a later row, or leaves the item as it is.
            np.maximum.at(latest_time, codes, np.where(is_latest, times[chunk], -1))
            is_latest = is_latest & (times[chunk] == latest_time[codes])
        rows = np.flatnonzero(is_latest)
        np.maximum.at(latest_row, codes[rows], rows + chunk.start)
    return latest_row


def merge_items(log: Log, items_file: ItemTable) -> Log:
    """Outer-join the log's items with the file's. The file's values win, and the log fills its gaps."""
    ids = sorted(dict.fromkeys([*log.items.ids, *items_file.ids]))
    if len(ids) > MAX_ITEMS:
        raise PasbrError(f"The log and the items file have {len(ids):,} items; the limit is {MAX_ITEMS:,}.")
    row_of = {id: row for row, id in enumerate(ids)}
    clicked_rows, listed_rows = ([row_of[id] for id in table.ids] for table in (log.items, items_file))
    fields: dict[str, list[Any]] = {
        field: [None] * len(ids) for field in log.items.fields | items_file.fields
    }
    for table, rows in ((log.items, clicked_rows), (items_file, listed_rows)):
        for field, values in table.fields.items():
            is_stand_in = field == "title" and table.has_stand_in_titles
            for row, value in zip(rows, values, strict=True):
                if value is not None and not (is_stand_in and fields[field][row]):
                    fields[field][row] = value
    if "price" in items_file.fields and "regular_price" in log.items.fields:
        # The log's regular price belongs with the log's price.
        for row, price, regular in zip(
            listed_rows, items_file.fields["price"], items_file.column("regular_price"), strict=True
        ):
            if price is not None:
                fields["regular_price"][row] = regular
    fields[LISTED] = np.isin(np.arange(len(ids)), listed_rows).tolist()
    return replace(
        log,
        sessions=Sessions(np.array(clicked_rows, np.int32)[log.sessions.items], log.sessions.offsets),
        items=ItemTable(ids, fields, items_file.file_fields, items_file.file_time),
    )
