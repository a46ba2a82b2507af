"""The usual names of columns.

A role's names come in ranks. A column of an earlier rank wins; two of one rank leave the choice to the user.
"""

import codecs
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from ...common.errors import PasbrError
from ..log import EVENT_TYPES

Ranks = tuple[frozenset[str], ...]

_ITEMS_PREFIX = "items."
_TYPE_PREFIX = "type."
_SETTINGS = {"date_order": ("dmy", "mdy"), "decimal": ("point", "comma"), "encoding": ()}


def _ranks(*ranks: str) -> Ranks:
    return tuple(frozenset(rank.split()) for rank in ranks)


_ITEM = """itemid productid prodid sku skuid productsku itemsku stockcode aid articleid asin itemcode
    productcode itemno itemnumber productnumber articlenumber lineitemsku variantsku"""
_PRICE = _ranks(
    "price unitprice itemprice productprice saleprice sellingprice lineitemprice variantprice",
    "regularprice listprice retailprice",
)
_CATEGORY = _ranks(
    "category itemcategory productcategory",
    "categoryid catid cateid itemcategoryid productcategoryid",
    "categorycode categoryname categories productcategoryname",
    "producttype",
)
_TITLE = _ranks("title", "productname", "itemname", "producttitle", "itemtitle", "lineitemname")

# Session numbers that start afresh for each visitor.
PER_USER_SESSIONS = frozenset({"gasessionid", "gasessionnumber", "sessionnumber", "visitnumber"})
DATES = frozenset({"date", "eventdate", "invoicedate", "orderdate", "transactiondate", "purchasedate", "day"})

LOG_NAMES: dict[str, Ranks] = {
    "session": _ranks(
        "sessionid session usersession usersessionid sessionkey sessid sessionuuid gasessionid visitid",
        "sid visit gasessionnumber sessionnumber visitnumber",
    ),
    "item": _ranks(_ITEM + " item", "product article variantid items itemids products productids"),
    "time": (
        *_ranks(
            """timestamp time ts datetime eventtime eventtimestamp eventts eventdatetime clicktime
            timestampms timestampmicros timeutc timestamputc unixtime epoch occurredat clickedat viewedat""",
            "createdat created datehourminute datehourandminute ordertime",
        ),
        DATES - {"day"},
    ),
    "position": _ranks("position pos seq sequence step clickorder eventindex hitnumber timeframe"),
    "user": _ranks(
        "userpseudoid visitorid visitor fullvisitorid anonymousid clientid cookieid distinctid",
        "userid user uid customerid customer memberid",
    ),
    "basket": _ranks(
        """basket basketid orderid orderno ordernumber invoice invoiceno invoiceid invoicenumber
        transactionid receiptid"""
    ),
    "type": _ranks("eventtype eventname actiontype behaviortype behaviourtype", "event action", "type"),
    "price": _PRICE,
    "category": _CATEGORY,
    "quantity": _ranks("quantity qty itemquantity productquantity lineitemquantity"),
    # In a log, a bare `title` or `name` is as likely to be a page's or an order's.
    "title": (*_TITLE[1:], *_ranks("description")),
}

CATALOGUE_NAMES: dict[str, Ranks] = {
    "item": _ranks("itemid", _ITEM + " id", "item product article variantid"),
    # Few items are on sale, so that column comes last.
    "price": (*_ranks("price"), _PRICE[0] - {"saleprice"}, *_PRICE[1:], *_ranks("saleprice")),
    "category": (*_ranks("category"), *_CATEGORY),
    "title": (*_TITLE, *_ranks("name", "description")),
    "image": _ranks("image", "imageurl imagelink imagesrc img imgurl", "picture photo thumbnail"),
    "url": _ranks("url", "link producturl productlink permalink"),
    "available": _ranks("available", "availability instock isavailable stockstatus"),
    "group": _ranks("group", "groupid itemgroupid parentid parentsku"),
    "tags": _ranks("tags", "tag"),
}

# Containers that lend no meaning to their fields: `items.price` is a price; `device.category` is no category.
_PLAIN_PARENTS = frozenset(
    """event events item items product products lineitems lines clicks hits properties params eventparams
    ecommerce data payload attributes""".split()  # noqa: SIM905
)


def plain(name: str) -> str:
    """A name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=4096)
def spellings(name: str) -> frozenset[str]:
    """The plain names that a column answers to: `Price (EUR)` and `items.price` are both `price`."""
    found = {plain(name), plain(re.sub(r"\s*[(\[].{0,12}[)\]]$|[ _](?i:usd|eur|gbp)$", "", name))}
    *parents, leaf = (plain(part) for part in name.split("."))
    if parents:
        found |= {parents[-1] + leaf, parents[-1].removesuffix("s") + leaf}
        if parents[-1] in _PLAIN_PARENTS or (leaf.endswith("id") and leaf != "id"):
            found.add(leaf)
    return frozenset(found)


class Kind(IntEnum):
    VIEW = EVENT_TYPES.index("view")
    CART = EVENT_TYPES.index("cart")
    PURCHASE = EVENT_TYPES.index("purchase")
    PAGE = 10  # a view if it names an item; otherwise just another page
    NOT_INTEREST = 11
    UNKNOWN = 12


_NAMES = {
    Kind.VIEW: """view views viewed click clicks clicked viewitem itemview itemviewed viewproduct productview
        productviewed productclick productclicked itemclick clickitem selectitem selectcontent viewcontent
        detail detailview detailpageview productdetail productdetailview productpageview pdpview pv quickview
        wishlist addtowishlist wishlistadd productaddedtowishlist fav favorite favourite like""",
    Kind.CART: """cart carts addtocart addedtocart addcart cartadd add addtobasket basket basketadd addtobag
        productadded productaddedtocart addproduct atc""",
    Kind.PURCHASE: """purchase purchases purchased purchasecomplete buy buys bought order orders ordered
        transaction sale ordercompleted orderplaced placedorder orderedproduct productpurchased
        checkoutcompleted ecommercepurchase conversion""",
    Kind.PAGE: "page pageview pageviewed screenview visit",
    Kind.NOT_INTEREST: """removefromcart removedfromcart removecart cartremove remove removed productremoved
        productremovedfromcart removefrombasket removefrombag removefromwishlist return returns returned
        refund refunded orderrefunded cancel canceled cancelled cancellation ordercancelled impression
        impressions viewitemlist productlistviewed viewpromotion selectpromotion viewcart cartviewed
        checkout begincheckout checkoutstarted addshippinginfo addpaymentinfo search viewsearchresults
        sessionstart firstvisit scroll userengagement login signup ignore""",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}


def kind_of(cell: str) -> Kind:
    return _KINDS.get(plain(cell), Kind.UNKNOWN) if cell.strip() else Kind.VIEW


@dataclass(frozen=True)
class Choices:
    """How to read one kind of file."""

    usual: Mapping[str, Ranks]
    given: Mapping[str, str]  # role or setting to the user's text
    prefix: str = ""  # what stands before a role in `--column`, for messages
    dimensions: tuple[str, ...] = ()  # the columns named with `--dimension`

    def __post_init__(self) -> None:
        for key, value in self.given.items():
            is_type = key.startswith(_TYPE_PREFIX)
            if key not in self.usual and key not in _SETTINGS and not is_type:
                keys = ", ".join([*self.usual, *_SETTINGS])
                raise PasbrError(f"--column does not know {self.prefix + key!r}. It takes: {keys}.")
            allowed = (*EVENT_TYPES, "ignore") if is_type else _SETTINGS.get(key)
            if allowed and value not in allowed:
                raise PasbrError(f"--column {key} is {' or '.join(allowed)}, but got {value!r}.")
        try:
            codecs.getincrementaldecoder(encoding := self.given.get("encoding", "utf-8"))
            "".encode(encoding)
        except (LookupError, ValueError) as error:
            raise PasbrError(f"There is no text encoding {self.given['encoding']!r}.") from error

    def event_type(self, cell: str) -> str | None:
        """What the user said that a value of the type column means."""
        types = (pair for pair in self.given.items() if pair[0].startswith(_TYPE_PREFIX))
        return next(
            (value for key, value in types if plain(key.removeprefix(_TYPE_PREFIX)) == plain(cell)), None
        )

    def option(self, key: str, value: str) -> str:
        """The option to type, for messages."""
        quoted = value if value.replace("_", "").replace(".", "").isalnum() else f'"{value}"'
        return f"--column {self.prefix}{key}={quoted}"

    def could_fill(self, role: str, name: str) -> bool:
        if role in self.given and not self.given[role].isdecimal():
            wanted = plain(self.given[role])
            return wanted not in ("", "none") and wanted in {*spellings(name), plain(name.split(".")[-1])}
        return any(spellings(name) & rank for rank in self.usual[role])

    def knows(self, name: str) -> bool:
        is_dimension = plain(name) in map(plain, self.dimensions)
        return is_dimension or any(self.could_fill(role, name) for role in self.usual)


def split_choices(columns: Mapping[str, str]) -> tuple[Choices, Choices]:
    """The choices for the log, and those for its items file: `items.ROLE`, and roles that no log has."""
    for_items = {
        key.removeprefix(_ITEMS_PREFIX): value
        for key, value in columns.items()
        if key.startswith(_ITEMS_PREFIX) or (key in CATALOGUE_NAMES and key not in LOG_NAMES)
    }
    for_log = {
        key: value
        for key, value in columns.items()
        if not key.startswith(_ITEMS_PREFIX) and (key in LOG_NAMES or key not in CATALOGUE_NAMES)
    }
    return Choices(LOG_NAMES, for_log), Choices(CATALOGUE_NAMES, for_items, _ITEMS_PREFIX)
