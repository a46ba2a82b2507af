"""Aliases of columns and event types, and the `--column` options that override them.

A *role* is what a column means, such as `session` or `price`. Its aliases come in ranks: a column of an earlier
rank wins, and two of one rank leave the choice to the user.
"""

import codecs
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from ...common.errors import PasbrError
from ..events import INTEREST_TYPES
from ..items import FIELDS

Aliases = tuple[frozenset[str], ...]

_ITEMS_PREFIX = "items."
_TYPE_PREFIX = "type."
_SETTINGS = {
    "date_order": ("dmy", "mdy"),
    "decimal": ("point", "comma"),
    "encoding": (),
    "only_currency": (),
    "short_rows": ("pad",),
    "tag_separator": ("bar", "comma"),
}
_ONLY_FOR_ITEMS = ("sale_price", "short_rows", "tag_separator")


def normalise(name: str) -> str:
    """Remove letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _aliases(*ranks: str) -> Aliases:
    return tuple(frozenset(rank.split()) for rank in ranks)


_ITEM = """itemid productid prodid sku skuid productsku itemsku stockcode aid articleid asin itemcode
    productcode itemno itemnumber productnumber articlenumber lineitemsku variantsku"""


def _field_aliases(field: str) -> Aliases:
    return _aliases(normalise(field), *FIELDS[field].aliases)


_PRICE, _CATEGORY = _field_aliases("price"), _field_aliases("category")
# The item fields that a log can carry.
LOGGED_FIELDS = ("price", "category", "title", "brand", "description", "regular_price")
# A file reads without these, so doubt about one of them is a note and no error.
EXTRA_ROLES = ("brand", "description", "regular_price", "sale_price", "currency")
_CURRENCY = _aliases("currency currencycode pricecurrency")
# Beside a column of category ids, another may have their names.
CATEGORY_IDS = _CATEGORY[2]
CATEGORY_NAMES = frozenset({"categoryname", "productcategoryname", "itemcategoryname", "categorypath"})
# A log with one of these has rows for pages, and many pages show no item.
PAGES = frozenset({"page", "pageurl", "pagepath", "pageurlpath", "pagelocation", "pagetype", "url", "path"})
# Session numbers that start afresh for each visitor.
PER_USER_SESSIONS = frozenset({"gasessionid", "gasessionnumber", "sessionnumber", "visitnumber"})
CUSTOMERS = _aliases("customerid customer customeruser memberid", "userid", "user uid", "email customeremail")
DATES = frozenset({"date", "eventdate", "invoicedate", "orderdate", "transactiondate", "purchasedate", "day"})

LOG_ALIASES: dict[str, Aliases] = {
    "session": _aliases(
        "sessionid session usersession usersessionid sessionkey sessid sessionuuid gasessionid visitid",
        "sid visit gasessionnumber sessionnumber visitnumber",
    ),
    "item": _aliases(_ITEM + " item", "product article variantid items itemids products productids"),
    "time": (
        *_aliases(
            """timestamp time ts datetime eventtime eventtimestamp eventts eventdatetime clicktime
            timestampms timestampmicros timeutc timestamputc unixtime epoch occurredat clickedat viewedat""",
            "createdat created datehourminute datehourandminute ordertime",
        ),
        DATES - {"day"},
    ),
    "position": _aliases("position pos seq sequence step clickorder eventindex hitnumber timeframe"),
    "user": _aliases(
        "userpseudoid visitorid visitor fullvisitorid anonymousid clientid cookieid distinctid",
        "userid user uid customerid customer memberid",
    ),
    "basket": _aliases(
        """basket basketid orderid orderno ordernumber invoice invoiceno invoiceid invoicenumber
        transactionid receiptid"""
    ),
    "type": _aliases("eventtype eventname actiontype behaviortype behaviourtype", "event action", "type"),
    # An event's sale price is what was paid, so here it ranks with the price.
    "price": (_PRICE[0] | _PRICE[1] | {"saleprice"}, *_PRICE[2:]),
    "category": (_CATEGORY[0] | _CATEGORY[1], *_CATEGORY[2:]),
    "quantity": _aliases("quantity qty itemquantity productquantity lineitemquantity"),
    # In a log, a bare `title` or `name` is as likely to be a page's or an order's.
    "title": tuple(rank - {"title", "name"} for rank in _field_aliases("title")),
    # There, a vendor or a manufacturer may be the browser's.
    "brand": _field_aliases("brand")[:2],
    "description": _field_aliases("description"),
    "regular_price": _field_aliases("regular_price"),
    "currency": _CURRENCY,
}

# Not `email`, which a mailing list has beside the id or in place of it.
USERS_FILE_ALIASES = {"user": _aliases("userid", "customerid memberid", "user customer uid")}


def items_file_aliases() -> dict[str, Aliases]:
    """The roles of an items file: the id, each entry of `FIELDS`, and what else a price depends on."""
    ids = _aliases("itemid", _ITEM + " id", "item product article variantid")
    fields = {field: _field_aliases(field) for field in FIELDS}
    return {"item": ids, **fields, "sale_price": _aliases("saleprice specialprice"), "currency": _CURRENCY}


# Parents that are ignored in a match: `items.price` is a price, but `device.category` is not a category.
_GENERIC_PARENTS = frozenset(
    """event events item items product products lineitems lines clicks hits properties params eventparams
    eventproperties ecommerce data payload attributes""".split()  # noqa: SIM905
)


@lru_cache(maxsize=4096)
def name_variants(name: str) -> frozenset[str]:
    """The normalised names that a column matches: `Price (EUR)` and `items.price` are both `price`."""
    found = {normalise(name), normalise(re.sub(r"\s*[(\[].{0,12}[)\]]$|[ _](?i:usd|eur|gbp)$", "", name))}
    *parents, leaf = (normalise(part) for part in name.split("."))
    if parents:
        found |= {parents[-1] + leaf, parents[-1].removesuffix("s") + leaf}
        if parents[-1] in _GENERIC_PARENTS or (leaf.endswith("id") and leaf != "id"):
            found.add(leaf)
    return frozenset(found)


class EventKind(IntEnum):
    VIEW = INTEREST_TYPES.index("view")
    CART = INTEREST_TYPES.index("cart")
    PURCHASE = INTEREST_TYPES.index("purchase")
    LIST_CLICK = 9  # a view, unless the view that it led to is logged too
    PAGE = 10  # a view if it names an item; otherwise just another page
    NOT_INTEREST = 11
    UNKNOWN = 12


_EVENT_NAMES = {
    EventKind.VIEW: """view views viewed click clicks clicked viewitem itemview itemviewed viewproduct productview
        productviewed itemclick clickitem viewcontent
        detail detailview detailpageview productdetail productdetailview productpageview pdpview pv quickview
        wishlist addtowishlist wishlistadd productaddedtowishlist fav favorite favourite like""",
    EventKind.LIST_CLICK: "selectitem selectcontent productclick productclicked listclick",
    EventKind.CART: """cart carts addtocart addedtocart addcart cartadd add addtobasket basket basketadd addtobag
        productadded productaddedtocart addproduct atc""",
    EventKind.PURCHASE: """purchase purchases purchased purchasecomplete buy buys bought order orders ordered
        transaction sale ordercompleted orderplaced placedorder orderedproduct productpurchased
        checkoutcompleted ecommercepurchase conversion""",
    EventKind.PAGE: "page pageview pageviewed screenview visit",
    EventKind.NOT_INTEREST: """removefromcart removedfromcart removecart cartremove remove removed productremoved
        productremovedfromcart removefrombasket removefrombag removefromwishlist return returns returned
        refund refunded orderrefunded cancel canceled cancelled cancellation ordercancelled impression
        impressions listview viewitemlist productlistviewed viewpromotion selectpromotion viewcart cartviewed
        checkout begincheckout checkoutstarted addshippinginfo addpaymentinfo search viewsearchresults
        sessionstart firstvisit scroll userengagement login signup ignore""",
}
_EVENT_KINDS = {name: kind for kind, names in _EVENT_NAMES.items() for name in names.split()}


def event_kind(cell: str) -> EventKind:
    return _EVENT_KINDS.get(normalise(cell), EventKind.UNKNOWN) if cell.strip() else EventKind.VIEW


@dataclass(frozen=True)
class ColumnOptions:
    """The aliases for a log or an items file, and the user's `--column` options for it."""

    aliases: Mapping[str, Aliases]
    given: Mapping[str, str]  # role or setting to the user's text
    prefix: str = ""  # what stands before a role in `--column`, for messages
    dimensions: tuple[str, ...] = ()  # the columns named with `--dimension`

    def __post_init__(self) -> None:
        for key, value in self.given.items():
            is_type = key.startswith(_TYPE_PREFIX)
            if key not in self.aliases and key not in _SETTINGS and not is_type:
                keys = ", ".join([*self.aliases, *_SETTINGS])
                raise PasbrError(f"--column does not know {self.prefix + key!r}. It takes: {keys}.")
            allowed = (*INTEREST_TYPES, "ignore") if is_type else _SETTINGS.get(key)
            if allowed and value not in allowed:
                raise PasbrError(f"--column {key} is {' or '.join(allowed)}, but got {value!r}.")
        try:
            codecs.getincrementaldecoder(encoding := self.given.get("encoding", "utf-8"))
            "".encode(encoding)
        except (LookupError, ValueError) as error:
            raise PasbrError(f"There is no text encoding {self.given['encoding']!r}.") from error

    @property
    def key_role(self) -> str:
        """The role that a file cannot do without, by which its header and its sheet are found."""
        return "item" if "item" in self.aliases else next(iter(self.aliases))

    def event_type(self, cell: str) -> str | None:
        """The type that `--column type.VALUE=` gives to this cell, if any."""
        types = (pair for pair in self.given.items() if pair[0].startswith(_TYPE_PREFIX))
        return next(
            (value for key, value in types if normalise(key.removeprefix(_TYPE_PREFIX)) == normalise(cell)),
            None,
        )

    def option(self, key: str, value: str) -> str:
        """The option to type, for messages."""
        quoted = value if value.replace("_", "").replace(".", "").isalnum() else f'"{value}"'
        return f"--column {self.prefix}{key}={quoted}"

    def matches_role(self, role: str, name: str) -> bool:
        """Whether a column name is the one given for `role`, or without one, an alias of it."""
        if role in self.given and not self.given[role].isdecimal():
            wanted = normalise(self.given[role])
            return wanted not in ("", "none") and wanted in {
                *name_variants(name),
                normalise(name.split(".")[-1]),
            }
        return any(name_variants(name) & rank for rank in self.aliases.get(role, ()))

    def is_known(self, name: str) -> bool:
        is_dimension = normalise(name) in map(normalise, self.dimensions)
        return is_dimension or any(self.matches_role(role, name) for role in self.aliases)


def split_options(columns: Mapping[str, str]) -> tuple[ColumnOptions, ColumnOptions]:
    """Split `--column` options into the log's and the items file's: `items.ROLE`, and roles no log has."""
    for_log, for_items = {}, {}
    for key, value in columns.items():
        is_items = key.startswith(_ITEMS_PREFIX) or (
            key in (*FIELDS, *_ONLY_FOR_ITEMS) and key not in LOG_ALIASES
        )
        (for_items if is_items else for_log)[key.removeprefix(_ITEMS_PREFIX)] = value
    return ColumnOptions(LOG_ALIASES, for_log), ColumnOptions(items_file_aliases(), for_items, _ITEMS_PREFIX)
