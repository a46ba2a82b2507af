"""The item schema: what a shop can say about an item. Files, routes, replies and storage all follow `FIELDS`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field

from .markup import plain_text

MAX_ITEMS = 10_000_000
MAX_NAME_LENGTH = 256  # characters in an item id, category, brand, group or tag
MAX_TEXT_LENGTH = 2048  # characters in a title, image or url
MAX_DESCRIPTION_LENGTH = 5000  # characters of plain text that are kept, as in Google Merchant Center
MAX_TAGS = 64
MAX_PRICE = 1e12
_SHORT_TITLE = 200


def integer_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def not_boolean(value: Any) -> Any:
    if type(value) is bool:
        raise ValueError("should be a number")
    return value


def as_list(value: Any) -> Any:
    return [value] if type(value) in (str, int) else value


def _checked_tag(tag: str) -> str:
    if "|" in tag:
        raise ValueError("a tag cannot hold '|', which separates tags in files; give each tag on its own")
    return tag


def as_description(text: str) -> str:
    return plain_text(text, MAX_DESCRIPTION_LENGTH)


def title_from(description: str | None) -> str | None:
    """The title of an item that has only a description: its start, up to a word's end."""
    if description and len(description) > _SHORT_TITLE:
        return description[:_SHORT_TITLE].rsplit(" ", 1)[0] + "…"
    return description


def category_path(name: str | None) -> tuple[str, ...]:
    """The levels of `Apparel > Tops > Tees`, from the top."""
    return tuple(filter(None, map(str.strip, (name or "").split(">"))))


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), BeforeValidator(integer_as_text)]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Prose = Annotated[str, AfterValidator(as_description)]
Price = Annotated[float, Field(ge=0, le=MAX_PRICE), BeforeValidator(not_boolean)]
Tag = Annotated[Name, AfterValidator(_checked_tag)]
# Lists stop at their first bad entry: a reply names one problem, and describing each takes far more than the body.
Tags = Annotated[list[Tag], Field(max_length=MAX_TAGS, fail_fast=True), BeforeValidator(as_list)]

Kind = Literal["name", "text", "prose", "price", "flag", "tags"]
TYPES: dict[Kind, Any] = {
    "name": Name,
    "text": Text,
    "prose": Prose,
    "price": Price,
    "flag": bool,
    "tags": Tags,
}


@dataclass(frozen=True)
class ItemField:
    kind: Kind
    # Its names in an items file besides its own, without case or punctuation. A column of an earlier group wins.
    aliases: tuple[str, ...] = ()
    default: Any = None
    in_replies: bool = False  # whether a recommended item carries it
    description: str | None = None


FIELDS = {
    "price": ItemField(
        "price",
        # Few items are on sale, so that column comes last.
        (
            "unitprice itemprice productprice sellingprice lineitemprice variantprice",
            "regularprice listprice retailprice",
            "saleprice",
        ),
        in_replies=True,
    ),
    "category": ItemField(
        "name",
        (
            "itemcategory productcategory",
            "categoryid catid cateid itemcategoryid productcategoryid",
            "categorycode categoryname categories productcategoryname",
            "producttype",
        ),
        in_replies=True,
        description="May be a path, such as `Apparel > Tops > Tees`.",
    ),
    "title": ItemField(
        "text",
        ("productname", "itemname", "producttitle", "itemtitle", "lineitemname", "name", "description"),
        in_replies=True,
    ),
    "image": ItemField(
        "text", ("imageurl imagelink imagesrc img imgurl", "picture photo thumbnail"), in_replies=True
    ),
    "url": ItemField("text", ("link producturl productlink permalink",), in_replies=True),
    "available": ItemField("flag", ("availability instock isinstock isavailable stockstatus",), default=True),
    "group": ItemField(
        "name",
        ("groupid itemgroupid parentid parentsku",),
        description="Variants of one product share a group.",
    ),
    "tags": ItemField("tags", ("tag",), default=()),
    "brand": ItemField(
        "name", ("itembrand productbrand brandname", "brands", "manufacturer", "vendor"), in_replies=True
    ),
    "description": ItemField(
        "prose",
        ("productdescription itemdescription", "longdescription bodyhtml", "shortdescription"),
        description=f"HTML is reduced to plain text, and that is cut at {MAX_DESCRIPTION_LENGTH:,} characters.",
    ),
    "regular_price": ItemField(
        "price",
        ("compareatprice originalprice oldprice wasprice",),
        in_replies=True,
        description="During a sale, what the price was.",
    ),
}
# Stored like a field, but set by us: an item that is not listed is learned from, and is not in the shop.
LISTED = "listed"
DEFAULTS = {name: field.default for name, field in FIELDS.items()} | {LISTED: True}


def with_default(field: str, values: list[Any]) -> list[Any]:
    default = DEFAULTS[field]
    return values if default is None else [default if value is None else value for value in values]


@dataclass(frozen=True)
class ItemTable:
    """Items as columns of Python values, for reading and training.

    An *id* is the shop's key for an item; a *row* is its index in `ids`.
    """

    ids: list[str]
    # Only the fields that the source has, each with one value per row. `None` means the default.
    fields: dict[str, list[Any]]
    # The fields that came from an items file, and when that file was written (epoch seconds).
    file_fields: tuple[str, ...] = ()
    file_time: float | None = None
    # When each value was written, for a table that has taken in live edits.
    times: dict[str, NDArray[np.float64]] | None = None
    # The file has no titles, and its descriptions stand in for them. They replace no title from elsewhere.
    has_stand_in_titles: bool = False
    # Variants whose product the file lacks. Their empty fields are unknown, and clear nothing.
    incomplete: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.ids)

    def column(self, field: str) -> list[Any]:
        """One value per row, with the default where nothing is said."""
        return with_default(field, self.fields.get(field) or [None] * len(self))

    @cached_property
    def rows(self) -> dict[str, int]:
        return {item_id: row for row, item_id in enumerate(self.ids)}

    @cached_property
    def offered(self) -> NDArray[np.bool_]:
        """The items that may be recommended."""
        return np.array(self.column(LISTED), bool) & np.array(self.column("available"), bool)
