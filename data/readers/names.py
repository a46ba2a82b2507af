"""The usual names of columns.

A role's names come in ranks. A column of an earlier rank wins; two of one rank leave the choice to the user.
"""

import re
import unicodedata
from functools import lru_cache

Ranks = tuple[frozenset[str], ...]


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
