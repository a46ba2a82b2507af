"""What a shop says about its items, in the shop's own terms."""

from dataclasses import dataclass, replace
from typing import Any, Literal

Field = Literal["price", "category", "title", "image", "url", "available", "group", "tags", "listed"]

# What an item has when nothing is said. An item that is not `listed` is learned from but is not in the shop.
DEFAULTS: dict[Field, Any] = {
    "price": None,
    "category": None,
    "title": None,
    "image": None,
    "url": None,
    "available": True,
    "group": None,
    "tags": (),
    "listed": True,
}

MAX_ITEMS = 10_000_000
MAX_NAME_LENGTH = 256  # characters in an item id, category, group or tag
MAX_TEXT_LENGTH = 2048  # characters in a title, image or url
MAX_TAGS = 64
MAX_PRICE = 1e12


@dataclass(frozen=True)
class ItemTable:
    """Items as columns. An *id* is the shop's key for an item; a *row* is its place in `ids`."""

    ids: list[str]
    # Only the fields that the source has, each with one value per row. `None` means the default.
    fields: dict[Field, list[Any]]
    # The fields that came from an items file, and when that file was written (epoch seconds).
    # Between the file and a live edit of one of these fields, the newer wins.
    file_fields: tuple[Field, ...] = ()
    file_time: float | None = None

    def compacted(self) -> "ItemTable":
        """Equal values as one object each, and tags as tuples: a third of the memory of freshly parsed columns."""
        fields = dict(self.fields)
        for field in fields.keys() & {"price", "category", "group", "tags"}:
            values = fields[field]
            if field == "tags":
                values = (tuple(tags or ()) for tags in values)
            distinct: dict[Any, Any] = {}
            fields[field] = [distinct.setdefault(value, value) for value in values]
        return replace(self, fields=fields)

    def __len__(self) -> int:
        return len(self.ids)

    def column(self, field: Field) -> list[Any]:
        """One value per row, with the default where nothing is said."""
        default = DEFAULTS[field]
        if field not in self.fields:
            return [default] * len(self)
        return [default if value is None else value for value in self.fields[field]]
