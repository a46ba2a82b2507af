"""Product exports and feeds give the shop as a shopper sees it, and join a log by any of their ids."""

import csv
import gzip
import io
import json
import re

import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.feed import Feed
from pasbr.data.items import DEFAULTS
from pasbr.data.readers import parse_items, read_items

FIELDS = ("price", "regular_price", "available", "category", "group")
OFFERS = {
    "shopify-products.csv": {
        "JUG-S": (14, 20, False, "Home > Kitchen", "clay-jug"),
        "JUG-L": (18.5, None, True, "Home > Kitchen", "clay-jug"),
        "0042": (1250, None, True, "Home > Kitchen", "clay-jug"),
        "wool-sock": (6, None, True, "Socks", "wool-sock"),
        "KITE-1": (30, None, False, "Toys", "new-kite"),
        "KITE-2": (31, None, False, "Toys", "new-kite"),
    },
    "woocommerce-products.csv": {
        "jug-s": (9.5, 14, True, "Home > Pots, Jugs & Pans", "jug"),
        "12": (18, None, True, "Home > Pots, Jugs & Pans", "jug"),
        "jug-x": (8, None, False, "Home > Pots, Jugs & Pans", "jug"),
        "kite-1": (30, None, False, None, "kite"),
        "sock": (5, None, False, "Socks", None),
    },
    "magento-products.csv": {
        "JUG": (16, 18, True, "Home > Pots/Jugs", "JUG"),
        "JUG-S": (14, None, False, "Home > Pots/Jugs", "JUG"),
        "JUG-L": (16, 18, False, "Home > Pots/Jugs", "JUG"),
        "SET": (40, 50, True, None, None),
        "KITE": (30, None, False, "Toys", None),
    },
    "wix-products.csv": {
        "JUG-S": (13.5, 15, False, "Kitchen", "product_1"),
        "JUG-L": (27, 30, True, "Kitchen", "product_1"),
        "product_2": (5.5, 7, True, "Socks", "product_2"),
        "KITE": (30, None, False, None, "product_3"),
    },
    "prestashop-products.csv": {
        "1": (6, 8, True, "Drinks > Tea", None),
        "2": (12, None, True, None, None),
        "3": (4, 5, False, "Drinks", None),
        "4": (6, None, False, "Drinks", None),
        "5": (7, None, False, "Drinks", None),
    },
    "merchant.xml": {
        "JUG-S": (9.5, 14, True, "Home > Kitchen", "jug"),
        "JUG-L": (18, None, False, "Food, Beverages & Tobacco > Beverages", "jug"),
    },
}


def offers(items, fields=FIELDS):
    return dict(zip(items.ids, zip(*map(items.column, fields), strict=True), strict=True))


@pytest.mark.parametrize("name", OFFERS)
def test_prices_stock_categories_and_groups(exports, name):
    parsed = parse_items(exports / name)
    assert offers(parsed.items) == OFFERS[name]
    assert name[:3] in parsed.summary["platform"].lower()
    assert not [note for note in parsed.notes if "end later" not in note]


@pytest.mark.parametrize(
    ("name", "item", "texts"),
    [
        (
            "shopify-products.csv",
            "JUG-L",
            ("Clay Jug", "Kiln & Co", "Thrown by hand, glazed in café brown.", ("clay", "gift"), "/jug1.jpg"),
        ),
        (
            "woocommerce-products.csv",
            "12",
            ("Clay Jug - Large", None, "Thrown by hand", ("clay", "red, dark"), "/a,b.jpg"),
        ),
        ("magento-products.csv", "JUG", ("Clay Jug", "Kiln", None, (), "/media/catalog/product/j/u/jug.jpg")),
        ("wix-products.csv", "JUG-L", ("Clay Jug", "Kiln", None, (), "wixstatic.com/media/a~mv2.jpg")),
        ("prestashop-products.csv", "1", ("Green Tea", "Leaf", None, ("green", "loose"), "")),
        ("merchant.xml", "JUG-S", ("Café Jug", "Kiln", "Thrown by hand", (), "")),
    ],
    ids=range(6),
)
def test_texts(exports, name, item, texts):
    *found, image = offers(read_items(exports / name), ("title", "brand", "description", "tags", "image"))[
        item
    ]
    assert tuple(found) == texts[:-1] and (image or "").endswith(texts[-1])


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def german(cell):
    return {"TRUE": "WAHR"}.get(cell, re.sub(r"^(\d+)\.(\d\d)$", r"\1,\2", cell))


SAVES = {
    "german excel": lambda rows: as_csv([map(german, row) for row in rows], delimiter=";").encode(
        "utf-8-sig"
    ),
    "unicode text": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "sorted": lambda rows: as_csv([rows[0], *sorted(rows[1:])]),
    "title and totals": lambda rows: as_csv([["All products"], [], *rows, ["Total", *[""] * 12, "1354.5"]]),
    "json": lambda rows: json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]]),
}


@pytest.mark.parametrize("save", SAVES)
def test_an_export_saved_again(exports, write, save):
    with (exports / "shopify-products.csv").open(encoding="utf-8", newline="") as file:
        saved = write(SAVES[save](list(csv.reader(file))))
    assert read_items(saved).fields == read_items(exports / "shopify-products.csv").fields


def as_atom(text):
    text = re.sub(r"<link>(.*)</link>", r'<link rel="alternate" href="\1"/><id>urn:other</id>', text)
    text = text.replace('<rss version="2.0"', '<feed xmlns="http://www.w3.org/2005/Atom"').replace(
        "/rss>", "/feed>"
    )
    return re.sub("</?channel>", "", text).replace("item>", "entry>").replace("description>", "summary>")


FEED_SAVES = {
    "one line": lambda text: re.sub(r">\s+<", "><", text),
    "blank lines first, crlf": lambda text: ("\n\n" + text).replace("\n", "\r\n"),
    "no declaration": lambda text: text.partition("\n")[2],
    "latin-1": lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "utf-16 under the old declaration": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode("utf-8-sig")),
    "another prefix": lambda text: re.sub(r"(</?)g:", r"\1ns0:", text).replace("xmlns:g", "xmlns:ns0"),
    "atom": as_atom,
}


@pytest.mark.parametrize("save", FEED_SAVES)
def test_a_feed_saved_again(exports, write, save):
    saved = write(FEED_SAVES[save]((exports / "merchant.xml").read_text(encoding="utf-8")))
    assert read_items(saved).fields == read_items(exports / "merchant.xml").fields


def test_a_feed_expands_no_entity(write):
    secret = write("classified", "secret.txt")
    for declaration in (f'SYSTEM "{secret.as_uri()}"', '"inner"'):
        feed = (
            f"<!DOCTYPE rss [<!ENTITY e {declaration}>]><rss><item><id>a</id><title>&e;</title></item></rss>"
        )
        with pytest.raises(PasbrError, match="entity &e;"):
            read_items(write(feed))


SALE = "id,title,availability,price,sale_price,sale_price_effective_date\n"
WOO = "ID,Visibility in catalog,Regular price,Sale price,Date sale price ends\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<rss>\n<item><id>a</id></item>\n<item><id>b", "line 3, is not well-formed XML, or is cut off"),
        ("<rss>\n<item><id>a & b</id></item></rss>", "line 2, is not well-formed"),
        ('<?xml version="1.0"?><shop><offer/></shop>', "no <item> or <entry>"),
        ("Handle,Title,Variant SKU\nHandle,Title,Variant SKU\n", "has no items"),
        ("id,price\na,20 EUR\nb,€5\nc,450 SEK\n", "prices in EUR, SEK, which"),
        ("id,price,currency\na,20,EUR\nb,450,SEK\n", "EUR, SEK.*only_currency=EUR"),
        ("id,title,category,price\na,Mug,Pots,12\nb,Lamps,40\nc,Rug,Floor,9\n", "line 3, has fewer than 4"),
        (
            "id,title,category,brand\na,Mug,Pots,\nb,Lamps,Acme\nc,Rug,Floor,Acme\n",
            "line 3, has fewer than 4",
        ),
        (
            SALE + "a,Mug,in stock,9,5,\nb,Jug,in stock,9,5,Easter\n",
            "line 3, has a sale with the date 'Easter'",
        ),
    ],
    ids=range(9),
)
def test_doubt_stops_the_read(write, content, message):
    with pytest.raises(PasbrError, match=message):
        read_items(write(content))


def test_a_sale_s_date_needs_an_order_only_where_that_matters(write, monkeypatch):
    monkeypatch.setattr("pasbr.data.readers.sales.time.time", lambda: 1_741_600_000)  # 10 March 2025, 09:46
    assert read_items(write(WOO + "1,visible,9,5,01/02/2025\n2,visible,9,5,2025-03-10\n")).fields[
        "price"
    ] == [9, 5]
    path = write(WOO + "1,visible,9,5,01/04/2025\n")
    with pytest.raises(PasbrError, match=r"line 2, .*date_order=dmy"):
        read_items(path)
    assert read_items(path, columns={"date_order": "dmy"}).fields["price"] == [5]


def test_the_user_settles_doubt(write):
    items = read_items(write("id,price\na,20 EUR\na,220 SEK\nb,9 SEK\n"), columns={"only_currency": "eur"})
    assert (items.ids, items.fields) == (["a"], {"price": [20]})
    short = write('id,title,tags,brand\na,Mug,,\nb,Jug,"x, y"\n')
    assert read_items(short, columns={"short_rows": "pad", "tag_separator": "comma"}).fields["tags"] == [
        (),
        ("x", "y"),
    ]
    assert "tag_separator=comma" in " ".join(parse_items(short, columns={"short_rows": "pad"}).notes)


def test_no_row_goes_without_a_word(write):
    assert read_items(write("brand,item_id,price\nShell,1,20\nTotal,3,19\n")).ids == ["1", "3"]
    assert read_items(write("sku,title,price\nA,Mug,20\nSUM,Abacus,19\n")).ids == ["A", "SUM"]
    parsed = parse_items(write("sku,title,price\nA,Mug,20\nB,Jug\nTotal,,20\n"))
    assert parsed.items.ids == ["A", "B"]
    assert re.search("fewer than 3 cells .*line 3.*totals.*line 4", " ".join(parsed.notes))


def test_long_paths_descriptions_and_lists_of_tags(write):
    levels, tags = [f"Level number {n}" for n in range(30)], ",".join(map(str, range(99)))
    body = f"<p>Before</p><img src='data:{'A' * 5_000_000}'>"
    rows = [
        ["Handle", "Body (HTML)", "Type", "Tags"],
        ["a", body, " > ".join(levels), tags],
        ["b", "x", "", ""],
    ]
    fields = read_items(write(as_csv(rows))).fields
    assert (fields["category"][0], fields["description"]) == (" > ".join(levels[:14]), ["Before", "x"])
    assert len(fields["tags"][0]) == 64


def test_long_descriptions_do_not_fill_the_database(write, monkeypatch):
    monkeypatch.setattr("pasbr.data.readers.workspace._MEMORY_MB", 100)
    rows = "".join(f"{n},<p>Mug {n}</p><img src=data:{'A' * 500_000}>\n" for n in range(200))
    assert read_items(write("id,description\n" + rows)).fields["description"][0] == "Mug 0"


def test_a_file_like_a_feed_keeps_its_own_columns(write):
    content = (
        "id,title,availability,category,product_type,tags,image_url\na,Mug,yes,Pots / Pans,x,b|c,/a.jpg\n"
    )
    assert offers(read_items(write(content)), ("category", "tags", "image")) == {
        "a": ("Pots / Pans", ("b", "c"), "/a.jpg")
    }


def test_variants_find_their_product_under_any_id_column(exports):
    items = read_items(exports / "woocommerce-products.csv", columns={"item": "ID"})
    assert offers(items)["11"] == OFFERS["woocommerce-products.csv"]["jug-s"]


def test_an_export_through_a_data_frame_and_a_spreadsheet(write):
    header = "ID,SKU,Visibility in catalog,Published,Regular price,Sale price,Date sale price ends,url\n"
    items = read_items(write(header + "1.0,,visible,1.0,9,5,73050,/a\n2.0,b,visible,−1,9,5,43850,\n"))
    assert offers(items, ("price", "available", "url")) == {"1": (5, True, "/a"), "b": (9, False, None)}


def test_products_by_handle_keep_their_fields(exports):
    items = read_items(exports / "shopify-products.csv", columns={"item": "Handle"})
    assert offers(items, ("title", "price", "available")) == {
        "clay-jug": ("Clay Jug", 18.5, True),
        "wool-sock": ("Wool Sock", 6, True),
        "new-kite": ("New Kite", 30, False),
    }


@pytest.mark.parametrize(
    ("name", "prices", "count"),
    [
        ("shopify-products.csv", {"clay-jug": 18.5, "new-kite": 30}, 3),
        ("shopify-products.csv", {"clay-jug": 18.5, "JUG-S": 14, "JUG-L": 18.5}, 7),
        ("woocommerce-products.csv", {"jug": 9.5, "12": 18}, 6),
        ("woocommerce-products.csv", {"10": 9.5, "11": 9.5, "30": 5}, 6),
        ("woocommerce-products.csv", {"jug-s": 9.5, "jug-x": 8, "30": 5}, 6),
        ("wix-products.csv", {"product_1": 27, "product_3": 30}, 3),
        ("prestashop-products.csv", {"TEA": 6, "COF": 12}, 5),
        ("merchant.xml", {"jug": 9.5}, 1),
    ],
    ids=range(8),
)
def test_a_log_joins_by_the_variant_or_the_product(exports, read, name, prices, count):
    result = read("session,item\n" + "".join(f"1,{id}\n" for id in prices), items=exports / name)
    assert result.field("price").items() >= prices.items()
    assert (result.summary["catalogue"]["joined"], len(result.log.items)) == (len(prices), count)

    # The next night's import finds the same items.
    items = result.log.items
    columns = {field: items.column(field) for field in DEFAULTS}
    live = {id: {field: columns[field][row] for field in columns} for id, row in items.rows.items()}
    live = {id: item | {"item_id": id, "tags": list(item["tags"])} for id, item in live.items()}
    feed = Feed.of(parse_items(exports / name, wanted=live).items, live, replace=True)
    assert (feed.added, feed.changed) == (0, 0)


def test_two_ids_of_one_row_share_a_group(exports, read):
    result = read("session,item\n1,TEA\n1,COF\n1,1\n", items=exports / "prestashop-products.csv")
    assert result.field("group")["TEA"] == result.field("group")["1"] is not None
    assert "items go by 'Reference #'" in result.notes


def test_a_variant_without_its_product_clears_nothing(write):
    path = write("SKU,Visibility in catalog,Regular price,Categories,Tags,Parent\njug-s,visible,9,,,jug\n")
    feed = Feed.of(read_items(path), {"jug-s": DEFAULTS | {"category": "Pots"}}, replace=False)
    assert feed.edits == [
        {"item_id": "jug-s", "price": 9, "available": True, "group": "jug", "regular_price": None}
    ]
