import json
import os
import time
import zipfile

import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.items import FIELDS, ItemField
from pasbr.data.readers import read_items

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def write_workbook(path, rows):
    def cell(value):
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    def link(kind, target):
        return f'<Relationships><Relationship Id="r1" Type="{RELATIONS}/{kind}" Target="{target}"/></Relationships>'

    data = "".join(f'<row r="{n + 1}">{"".join(map(cell, row))}</row>' for n, row in enumerate(rows))
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml"))
        sheets = '<sheets><sheet name="Items" sheetId="1" r:id="r1"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook {MAIN} xmlns:r="{RELATIONS}">{sheets}</workbook>')
        book.writestr(
            "xl/worksheets/sheet1.xml", f"<worksheet {MAIN}><sheetData>{data}</sheetData></worksheet>"
        )
    return path


def test_every_field(write):
    items = read_items(
        write(
            "item_id,price,category,title,image,url,available,group,tags\n"
            "b,,,,,,,,\n"
            "'-a,9.5,'=hats,\"''+Two\nlines\",a.jpg,/a,false,'tis,'@new | sale|sale\n"
        )
    )
    assert items.ids == ["-a", "b"]
    assert {field: values[0] for field, values in items.fields.items()} == {
        "price": 9.5,
        "category": "=hats",
        "title": "'+Two\nlines",
        "image": "a.jpg",
        "url": "/a",
        "available": False,
        "group": "'tis",
        "tags": ("@new", "sale"),
    }
    assert (items.column("available")[1], items.column("tags")[1], items.column("price")[1]) == (
        True,
        (),
        None,
    )


@pytest.mark.parametrize(
    ("field", "kind", "cell", "value", "bad_cell", "message"),
    [
        ("maker", "name", "Acme", "Acme", "x" * 257, "maker longer than the limit of 256"),
        ("index", "name", "007", "007", "2.05301E+18", "rounded"),
        ("care", "text", "x" * 300, "x" * 300, "x" * 2049, "care longer than the limit"),
        ("unit_cost", "price", "$9.50", 9.5, "cheap", "items.unit_cost=none"),
        ("broken", "flag", "yes", True, "perhaps", "'perhaps' for broken"),
        ("colours", "tags", "red|blue", ("red", "blue"), "x" * 257, "limit of 64 colours"),
    ],
    ids=range(6),
)
def test_a_new_field_needs_only_its_declaration(
    read, monkeypatch, field, kind, cell, value, bad_cell, message
):
    monkeypatch.setitem(FIELDS, field, ItemField(kind, ("firstalias", "secondalias")))

    def values(items, **columns):
        return read("session,item\n1,a\n", items=items, **columns).log.items.fields[field]

    assert values(f"item_id,First Alias,{field}\na,,{cell}\n") == [value]
    assert values(f"item_id,Second Alias,First Alias\na,,{cell}\n") == [value]
    assert values(f"item_id,other\na,{cell}\n", **{field: "other"}) == [value]
    with pytest.raises(PasbrError, match=message):
        values(f"item_id,{field}\na,{bad_cell}\nb,{bad_cell}!\nc,{bad_cell}?\n")


def test_only_the_fields_of_the_file(write):
    assert read_items(write("Range 2024\nitem_id\nb\n\na\n")).ids == ["a", "b"]
    items = read_items(write("Nr;Preis\n1;2,5\n1;3,5\n2\n3"), columns={"item": "Nr", "price": "2"})
    assert (items.ids, items.fields) == (["1", "2", "3"], {"price": [3.5, None, None]})


def test_a_merchant_feed(write):
    feed = "id\ttitle\tlink\tprice\tsale_price\tavailability\titem_group_id\n"
    feed += '1\t12" pan\t/1\t9.99 USD\t\tout of stock\tg\n'
    assert read_items(write(feed)).fields == {
        "price": [9.99],
        "title": ['12" pan'],
        "url": ["/1"],
        "available": [False],
        "group": ["g"],
        "regular_price": [None],
    }


def test_json(write):
    items = read_items(write(json.dumps([{"id": 7, "tags": ["a", "b"], "available": True, "price": 1.299}])))
    assert (items.ids, items.fields) == (["7"], {"price": [1.299], "available": [True], "tags": [("a", "b")]})


def test_a_workbook(tmp_path):
    rows = [["Price list"], [], ["SKU", "Price"], ["007", 1.299], [7, 3], ["Total", 4.299]]
    items = read_items(write_workbook(tmp_path / "items.xlsx", rows))
    assert (items.ids, items.fields) == (["007", "7"], {"price": [1.299, 3]})
    with pytest.raises(PasbrError, match="rounded"):
        read_items(write_workbook(tmp_path / "items.xlsx", [["SKU", "Price"], [2053013555631882655, 1]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item_id,price\n", "has no items"),
        ("item_id,title\na,Mug\nb,Jar, large\n", "line 3, has more than 2 cells"),
        ("item_id,title,price\na,Mug,1\nb,Ja", "line 3, looks cut off"),
        ("item_id,available\na,perhaps\n", "line 2, has 'perhaps'"),
        ("item_id,tags\na," + "|".join(map(str, range(65))) + "\n", "limit of 64 tags"),
        ("item_id,title\na," + "x" * 2049 + "\n", "limit of 2,048"),
    ],
    ids=range(6),
)
def test_a_bad_file(write, content, message):
    with pytest.raises(PasbrError, match=message):
        read_items(write(content))


def test_the_file_wins_and_the_log_fills_in(read, write):
    items = write("item_id,price\nb,20\nc,\nd,40\n", "items.csv")
    os.utime(items, (time.time() + 9999,) * 2)
    result = read("session,item,price,category\n1,c,3,z\n1,a,1,x\n1,b,2,y\n", items=items)
    assert result.sessions == [["c", "a", "b"]]
    assert result.field("price") == {"a": 1, "b": 20, "c": 3, "d": 40}
    assert result.field("category") == {"a": "x", "b": "y", "c": "z", "d": None}
    assert result.field("listed") == {"a": False, "b": True, "c": True, "d": True}
    assert result.summary["items"] == 3
    assert result.log.items.file_fields == ("price",)
    assert result.log.items.file_time <= time.time()


def test_columns_of_the_items_file(read):
    result = read(
        "session,ware\n1,a\n",
        items="ware,cost,kind\na,5,x\n",
        item="ware",
        price="cost",
        **{"items.category": "3"},
    )
    assert (result.field("price"), result.field("category")) == ({"a": 5}, {"a": "x"})


def test_brand_description_and_regular_price(write):
    content = f"sku,name,Brand,description,price,regular_price\na,Mug,Acme,<p>{'Oak ' * 9000}</p>,9,12\n"
    fields = read_items(write(content)).fields
    assert [fields[name] for name in ("title", "brand", "price", "regular_price")] == [
        ["Mug"],
        ["Acme"],
        [9],
        [12],
    ]
    assert fields["description"] == [("Oak " * 1250).strip()]
    assert read_items(write("sku,regular_price\na,12\n")).fields == {"price": [12]}


def test_a_description_stands_in_for_a_missing_title(read):
    items = f"sku,description\na,<b>Mug</b>\nb,{'Oak ' * 99}\nc,Long text\n"
    titles = read("session,item,item_name\n1,a,\n1,c,Jar\n", items=items).field("title")
    assert titles == {"a": "Mug", "b": ("Oak " * 50).strip() + "…", "c": "Jar"}


def test_a_log_carries_them_too(read):
    result = read(
        "session,item,brand,description,price,regular_price\n1,a,Acme,<b>Mug</b>,9,12\n1,b,,,4,5\n2,b,,,5,\n"
    )
    assert result.field("brand") == {"a": "Acme", "b": None}
    assert result.field("description") == result.field("title") == {"a": "Mug", "b": None}
    assert result.field("regular_price") == {"a": 12, "b": None}
    assert "--column brand=item_brand" in read("session,item,item_brand,brand_name\n1,a,x,y\n").notes
