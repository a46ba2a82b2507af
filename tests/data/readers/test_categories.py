"""Category ids go by their names, where a file has both."""

import pytest

from pasbr.data.readers import read_items

LOG = """session,item,category_id,category_code
1,phone,11,electronics.smartphone
1,case,11,
1,boot,21,apparel.shoes
2,sandal,22,apparel.shoes
2,cream,31,
"""


def test_ids_get_their_names_and_those_that_share_one_stay_apart(read):
    result = read(LOG)
    assert result.field("category") == {
        "phone": "electronics > smartphone",
        "case": "electronics > smartphone",
        "boot": "apparel > shoes > 21",
        "sandal": "apparel > shoes > 22",
        "cream": "31",
    }
    assert "--column category=category_id" in result.notes and not result.summary["unused_columns"]
    assert read(LOG, category="category_id").field("category")["phone"] == "11"


@pytest.mark.parametrize(
    ("column", "cell", "category"),
    [
        ("category_code", "C07", "7"),
        ("category_name", "Dr. Oak 2", "Dr. Oak 2"),
        ("category_name", "NULL", "7"),
    ],
)
def test_what_counts_as_a_name(read, write, column, cell, category):
    text = f"session,item,category_id,{column}\n1,a,7,{cell}\n1,b,7,{cell}\n"
    assert read(text).field("category") == {"a": category, "b": category}
    assert read_items(write(text, "items.csv")).column("category") == [category] * 2


@pytest.mark.parametrize(
    ("items", "category"),
    [
        ("item_id,category\nphone,11\n", "11"),
        ("item_id,category_id,category_name\nphone,11,Phones\n", "Phones"),
    ],
)
def test_an_items_file_does_not_split_a_category(read, items, category):
    found = read(LOG, items=items).field("category")
    assert found["phone"] == found["case"] == category
