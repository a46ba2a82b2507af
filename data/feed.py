"""Catalogue feeds: the difference between an items file and a live catalogue, and the export as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import GenericAlias
from typing import Any, TextIO

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..common.errors import PasbrError
from .edits import ID
from .items import FIELDS, TYPES, ItemTable, Name, title_from

Record = dict[str, Any]

MAX_CHANGED_SHARE = 0.5
# A spreadsheet would run such a cell as a formula. The reader takes the guarding apostrophe off again.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _validated(table: ItemTable, field: str, values: Sequence[Any]) -> list[Any]:
    """Check a column as the service will. That comes before any edit is sent, so a bad entry changes nothing."""
    cell: Any = Name if field == ID else TYPES[FIELDS[field].kind] | None
    column: Any = GenericAlias(list, cell)
    try:
        return TypeAdapter(column, config=ConfigDict(allow_inf_nan=False)).validate_python(values)
    except ValidationError as error:
        problem = error.errors()[0]
        item_id = table.ids[int(problem["loc"][0])]
        raise PasbrError(f"Item {item_id[:64]!r}, {field}: {problem['msg']}.") from error


@dataclass(frozen=True)
class Feed:
    """The edits that a file amounts to, and what they would do to the shop."""

    edits: list[Record]
    added: int
    changed: int
    removed: int  # of the `available` items
    repriced: int  # of the `priced` ones
    available: int
    priced: int

    @classmethod
    def of(cls, table: ItemTable, current: dict[str, Record], *, replace: bool) -> "Feed":
        # With `replace` the file is the shop, so an item that comes back in it is on sale again.
        fields = [field for field in FIELDS if field in table.fields or (replace and field == "available")]
        columns = {ID: table.ids} | {field: table.column(field) for field in fields}
        rows = zip(*(_validated(table, field, values) for field, values in columns.items()), strict=True)
        edits = [dict(zip(columns, row, strict=True)) for row in rows]
        on_sale = {item_id: item for item_id, item in current.items() if item["available"]}
        if replace:
            in_file = set(table.ids)
            edits += [{ID: item_id, "available": False} for item_id in on_sale if item_id not in in_file]
        pairs = [(current[edit[ID]], edit) for edit in edits if edit[ID] in current]
        for item, edit in pairs if table.has_stand_in_titles else ():
            if item["title"] not in (None, title_from(item["description"])):
                edit.pop("title", None)
        for edit in (edit for _, edit in pairs if edit[ID] in table.incomplete):
            for field in fields:
                if FIELDS[field].kind != "price" and edit.get(field, "") in (None, []):
                    del edit[field]
        return cls(
            edits,
            added=len(edits) - len(pairs),
            changed=sum(item | edit != item for item, edit in pairs),
            removed=sum(item["available"] and edit.get("available") is False for item, edit in pairs),
            repriced=sum(
                item["available"] and item["price"] not in (None, edit.get("price", item["price"]))
                for item, edit in pairs
            ),
            available=len(on_sale),
            priced=sum(item["price"] is not None for item in on_sale.values()),
        )

    def require_plausible(self) -> None:
        """Refuse to remove or reprice most items, as a truncated file or one with cents for euros would."""
        for verb, count, whole in (
            ("remove", self.removed, self.available),
            ("reprice", self.repriced, self.priced),
        ):
            if count > MAX_CHANGED_SHARE * whole:
                raise PasbrError(
                    f"This file would {verb} {count:,} of the {whole:,} items on sale, so nothing was changed. "
                    "If that is meant, add --force."
                )

    def __str__(self) -> str:
        return (
            f"{self.added:,} items added and {self.changed:,} changed, of which {self.repriced:,} repriced "
            f"and {self.removed:,} made unavailable."
        )


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = "|".join(value)
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def write_csv(items: Iterable[Record], file: TextIO) -> None:
    writer, names = csv.writer(file), (ID, *FIELDS)
    writer.writerow(names)
    writer.writerows([_cell(item[name]) for name in names] for item in items)
