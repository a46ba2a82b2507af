"""An items file: its parsed rows become items, under the ids by which a log or a live catalogue knows them."""

import time
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import PasbrError
from ..items import FIELDS, MAX_NAME_LENGTH, ItemTable, title_from
from .columns import has_stand_in_titles, matching_columns, role_names, unused_columns
from .formats import open_table
from .names import LOGGED_FIELDS, ColumnOptions, items_file_aliases
from .platforms.products import GENERAL
from .products import Rows, read_rows
from .sources import Location, Source, local_copies
from .table import Table
from .values import refuse_nested_ids, refuse_rounded_ids
from .variants import best_first
from .workspace import Workspace, open_workspace, read_errors

_SAMPLE_ITEMS = 5


@dataclass(frozen=True)
class ParsedItems:
    """The items of a file, with how it was understood."""

    items: ItemTable
    summary: dict[str, Any]
    notes: list[str]
    ids_of_lines: dict[str, str]  # from what an order's line calls an item to its id

    @property
    def document(self) -> dict[str, Any]:
        """The summary of this file without a log."""
        return {"catalogue": self.summary, "notes": list(dict.fromkeys(self.notes))}


@dataclass(frozen=True)
class ItemsFile:
    table: Table
    rows: Rows
    options: ColumnOptions
    written: float
    named: set[str]  # the roles whose column the user named for the log, and this file has

    @cached_property
    def known_ids(self) -> set[str]:
        """Every name that the file has for an item."""
        return set().union(*self.rows.namings.values()) - {""}

    def joined(self, wanted: Collection[str] = ()) -> ParsedItems:
        """The items, by the column that has most of the `wanted` ids.

        A wanted id that only another column has, such as a product's among its variants', is an item too, and
        shares a group with them.
        """
        rows, notes = self.rows, self.table.notes.copy()
        wanted = set(wanted) if len(rows.namings) > 1 or rows.is_parent.any() else set()
        usual = label = next(iter(rows.namings))
        if wanted and "item" not in self.options.given:
            label = max(rows.namings, key=lambda each: len(wanted.intersection(rows.namings[each])))
        names = rows.namings[label]
        is_item = ~rows.is_left_out & ~rows.is_parent
        is_item[[row for row in np.flatnonzero(rows.is_parent).tolist() if names[row] in wanted]] = True
        candidates = self._in_order(np.flatnonzero(is_item), by_offer=label != usual)
        chosen = {names[row]: row for row in candidates}
        self._check(chosen, names, candidates, notes if label == usual else [])
        chosen.pop("", None)
        if label != usual:
            notes.append(
                f"{self.table.path.name}: items go by {label!r}, which has more of the ids in use than {usual!r}. "
                "To choose, add --column items.item=NAME."
            )

        twins: dict[str, int] = {}
        if missing := wanted - chosen.keys():
            everything = self._in_order(np.flatnonzero(~rows.is_left_out), by_offer=True)
            for others in reversed(rows.namings.values()):
                twins |= {others[row]: row for row in everything if others[row] in missing}
        items = self._items(chosen | twins, {row: names[row] for row in twins.values()})
        summary = {
            "file": self.table.path.name,
            "platform": rows.platform.name or None,
            "items": len(items),
            "available": len(items) - items.fields.get("available", []).count(False),
            "columns": role_names(self.table, rows.roles, " or ") | {"item": label},
            "unused_columns": unused_columns(self.table, rows.used),
            "sample": sample_items(items),
        }
        lines = {rows.line_names[row]: names[row] for row in candidates} if rows.line_names else {}
        return ParsedItems(items, summary, notes + _tag_warnings(items, rows), lines)

    def _in_order(self, indices: np.ndarray, *, by_offer: bool) -> list[int]:
        """So that of rows with one name the last counts: the file's last, or the best offer among variants."""
        fields = self.rows.fields
        if by_offer or self.rows.platform.variant_rows:
            unsaid = [None] * len(self.rows.is_parent)
            is_on_sale = np.array([flag is not False for flag in fields.get("available", unsaid)])
            prices = np.array(fields.get("price", unsaid), np.float64)
            indices = indices[best_first(is_on_sale[indices], prices[indices])[::-1]]
        return indices.tolist()

    def _check(
        self, chosen: dict[str, int], names: list[str], candidates: list[int], notes: list[str]
    ) -> None:
        path, groups = self.table.path, self.rows.families.groups
        for refuse in (refuse_rounded_ids, refuse_nested_ids):
            refuse(chosen, f"The item column of {path}")
        losers = (
            [row for row in candidates if chosen[names[row]] != row] if len(chosen) < len(candidates) else []
        )
        without_id = [row for row in losers if not names[row]] + ([chosen[""]] if "" in chosen else [])
        if 2 * len(without_id) > len(candidates):
            raise PasbrError(
                f"{self.rows.locate(min(without_id))} has no item id, like most of the rows. "
                f"Name the right column with {self.options.option('item', 'NAME')}."
            )
        if not candidates:
            raise PasbrError(f"{path} has no items.")
        if len(longest := max(chosen, key=len)) > MAX_NAME_LENGTH:
            where = self.rows.locate(chosen[longest])
            raise PasbrError(f"{where} has an id longer than the limit of {MAX_NAME_LENGTH} characters.")
        if without_id:
            notes.append(f"{path.name}: rows without an item id are left out ({len(without_id):,}).")
        # Variants of one product that have no ids of their own are meant to be one item.
        repeats = sum(
            not groups[row] or groups[row] != groups[chosen[names[row]]] for row in losers if names[row]
        )
        if repeats:
            which = (
                "another row with the same id"
                if self.rows.platform.variant_rows
                else "a later row of the same item"
            )
            notes.append(f"{path.name}: {which} replaces {repeats:,} of the rows.")

    def _items(self, chosen: dict[str, int], twinned: dict[int, str]) -> ItemTable:
        ids = sorted(chosen)
        indices = [chosen[id] for id in ids]
        fields = {name: list(map(values.__getitem__, indices)) for name, values in self.rows.fields.items()}
        if twinned:
            groups = zip(fields.get("group") or [None] * len(ids), indices, strict=True)
            fields["group"] = [group or twinned.get(row) for group, row in groups]
        orphans = np.flatnonzero(self.rows.families.is_orphan[indices]).tolist()
        return ItemTable(
            ids,
            fields,
            tuple(fields),
            self.written,
            has_stand_in_titles=has_stand_in_titles(self.rows.roles),
            incomplete=frozenset(ids[index] for index in orphans),
        )


def read_items(location: Location, *, columns: Mapping[str, str] | None = None) -> ItemTable:
    """Read an items file. The items are sorted by id, and have only the fields that the file has."""
    return parse_items(location, columns=columns).items


def parse_items(
    location: Location, *, columns: Mapping[str, str] | None = None, wanted: Collection[str] = ()
) -> ParsedItems:
    """`read_items`, with the summary of the read. An option may have the prefix `items.`, as beside a log.

    `wanted` are ids that are in use already: see `ItemsFile.joined`.
    """
    given = {key.removeprefix("items."): value for key, value in (columns or {}).items()}
    with local_copies([location]) as (path,), read_errors(path), open_workspace() as workspace:
        return open_items_file(path, ColumnOptions(items_file_aliases(), given), workspace, {}).joined(wanted)


def open_items_file(
    path: Path, options: ColumnOptions, workspace: Workspace, log_columns: Mapping[str, str]
) -> ItemsFile:
    """Read a local items file. `log_columns`, the options for the log, apply too where the file has them."""
    with read_errors(path), closing(Source(path)) as source:
        table = open_table(source, options, workspace, is_items_file=True)
        if table.is_empty:
            raise PasbrError(f"{path} has no items.")
        named = {
            role: name
            for role, name in log_columns.items()
            if role in ("item", *LOGGED_FIELDS) and not name.isdecimal() and matching_columns(table, name)
        }
        options = replace(options, given={**named, **options.given})
        rows = read_rows(table, options, workspace)
        return ItemsFile(table, rows, options, min(path.stat().st_mtime, time.time()), {*named})


def sample_items(items: ItemTable) -> list[dict[str, Any]]:
    """A few items from all over the table, with the fields that they have."""
    sample = []
    for row in np.unique(np.linspace(0, len(items) - 1, _SAMPLE_ITEMS).astype(int)).tolist():
        values = {field: items.fields[field][row] for field in FIELDS if field in items.fields}
        values["description"] = title_from(values.get("description"))
        sample.append({"item_id": items.ids[row]} | {k: v for k, v in values.items() if v not in (None, ())})
    return sample


def _tag_warnings(items: ItemTable, rows: Rows) -> list[str]:
    lists = set(items.fields.get("tags", ())) if rows.platform is GENERAL else ()
    with_commas = [tags[0] for tags in lists if tags and "," in tags[0]]
    if with_commas and all(len(tags) <= 1 for tags in lists):
        return [
            f"{min(with_commas)[:60]!r} is read as one tag. If it is a list, add --column items.tag_separator=comma."
        ]
    return []
