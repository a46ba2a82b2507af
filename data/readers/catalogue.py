"""Reading an items file."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...common.errors import PasbrError
from ..items import DEFAULTS, MAX_ITEMS, ItemTable
from .choices import Choices
from .files import Source
from .ids import refuse_rounded_ids
from .item_fields import FieldReader, Locate
from .names import CATALOGUE_NAMES
from .opening import open_table
from .reasons import Reason
from .remote import Location, local_copies
from .roles import Roles, find_roles, matching_columns, role_names
from .table import Table
from .workspace import Workspace, literal, open_workspace, reading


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
