"""Bringing a running service's catalogue into line with an items file, and writing one from it."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TextIO

import httpx
import orjson
from pydantic import ValidationError

from ...common.errors import PasbrError
from ...data.items import DEFAULTS, ItemTable
from ..schemas.requests import ItemEdit

Record = dict[str, Any]

# Small enough that shoppers' requests hardly wait behind one.
ITEMS_AT_ONCE = 200
PAGE = 2_000
MOST = 0.5
# A spreadsheet would run such a cell as a formula. The reader takes the guarding apostrophe off again.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


class CatalogueClient:
    def __init__(self, url: str, admin_key: str) -> None:
        self._url = url
        self._client = httpx.Client(headers={b"Authorization": f"Bearer {admin_key}".encode()}, timeout=60)

    def _call(self, method: str, **arguments: Any) -> Record:
        try:
            response = self._client.request(method, f"{self._url.rstrip('/')}/items", **arguments)
            document = orjson.loads(response.content)
        except (httpx.HTTPError, httpx.InvalidURL, orjson.JSONDecodeError) as error:
            raise PasbrError(f"No pasbr service answers at {self._url} ({error}). See --url.") from error
        if not isinstance(document, dict) or not document.keys() & {"total", "added", "code"}:
            raise PasbrError(f"What answers at {self._url} is not a pasbr service. See --url.")
        if response.is_error:
            raise PasbrError(f"The service answered {response.status_code}: {document.get('detail')}")
        return document

    def items(self) -> Iterator[Record]:
        offset = 0
        while page := self._call("GET", params={"offset": offset, "limit": PAGE})["items"]:
            yield from page
            offset += len(page)

    def send(self, edits: list[Record]) -> None:
        for first in range(0, len(edits), ITEMS_AT_ONCE):
            try:
                self._call("PATCH", content=orjson.dumps({"items": edits[first : first + ITEMS_AT_ONCE]}))
            except PasbrError as error:
                raise PasbrError(
                    f"{error} {first:,} of {len(edits):,} items are in; run it again."
                ) from error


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
        fields: list[str] = [
            field for field in DEFAULTS if field in table.fields or (replace and field == "available")
        ]
        columns = {field: table.column(field) for field in fields if field != "listed"}
        if "tags" in columns:
            columns["tags"] = [list(tags) for tags in columns["tags"]]
        names = ("item_id", *columns)
        edits = [dict(zip(names, row, strict=True)) for row in zip(table.ids, *columns.values(), strict=True)]
        for edit in edits:
            _check(edit)
        on_sale = {item_id: item for item_id, item in current.items() if item["available"]}
        if replace:
            in_file = set(table.ids)
            edits += [
                {"item_id": item_id, "available": False} for item_id in on_sale if item_id not in in_file
            ]
        pairs = [(current[edit["item_id"]], edit) for edit in edits if edit["item_id"] in current]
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
        """A file that was cut off, or that gives cents for euros, looks like this."""
        for verb, count, whole in (
            ("remove", self.removed, self.available),
            ("reprice", self.repriced, self.priced),
        ):
            if count > MOST * whole:
                raise PasbrError(
                    f"This file would {verb} {count:,} of the {whole:,} items on sale, so nothing was changed. "
                    "If that is meant, add --force."
                )

    def __str__(self) -> str:
        return (
            f"{self.added:,} items added and {self.changed:,} changed, of which {self.repriced:,} repriced "
            f"and {self.removed:,} made unavailable."
        )


def _check(edit: Record) -> None:
    """Before any is sent, so that a bad entry changes nothing."""
    try:
        ItemEdit.model_validate(edit)
    except ValidationError as error:
        problem = error.errors()[0]
        raise PasbrError(f"Item {edit['item_id'][:64]!r}, {problem['loc'][0]}: {problem['msg']}.") from error


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = "|".join(value)
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def write_csv(items: Iterable[Record], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(ItemEdit.model_fields)
    writer.writerows([_cell(item[name]) for name in ItemEdit.model_fields] for item in items)
