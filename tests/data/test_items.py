"""Descriptions as plain text, category paths, and what a feed does to titles."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pasbr.data.feed import Feed
from pasbr.data.filters import Filter
from pasbr.data.items import DEFAULTS, MAX_DESCRIPTION_LENGTH, ItemTable, as_description, category_path


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("<p>Oak&nbsp;<b>m</b>ug.</p><ul><li>One</li><li>Two</li></ul>", "Oak mug. One Two"),
        ("<style>p {}</style>Caf&eacute;<br>杯<script>go()</script><!-- no -->", "Café 杯"),
        ("&lt;p&gt;Salt &amp;amp; pepper&lt;/p&gt;", "Salt & pepper"),
        ("Sizes <M and >S,\n R&D", "Sizes <M and >S, R&D"),
        (f'<img src="data:{"A" * 500_000}">After', "After"),
        ("<p>word</p>" * 200_000, " ".join(["word"] * (MAX_DESCRIPTION_LENGTH // 5))),
    ],
    ids=range(6),
)
def test_a_description_is_plain_text(text, plain):
    assert as_description(text) == plain


@given(
    st.lists(st.sampled_from(["<p>", "</p>", "</html>", "<", ">", "&lt;", "<!--", "\0", " ", "é"])).map(
        "".join
    )
)
def test_any_markup_is_read(text):
    assert "</p>" not in as_description(text)


def test_a_category_path():
    assert category_path(" Apparel>Tops > > Tees ") == ("Apparel", "Tops", "Tees")
    assert category_path(None) == ()


@pytest.mark.parametrize("key", ["brands", "excluded_brands", "excluded_categories"])
def test_a_filter_counts_its_names(key):
    assert Filter(
        **{key: frozenset({"x" * 256})}
    ).size_in_bytes() >= Filter().size_in_bytes() + sys.getsizeof("x" * 256)


def test_a_feed_of_descriptions_keeps_real_titles():
    texts = {"a": ("Mug", "Old"), "b": ("Old", "Old"), "c": (None, None)}
    current = {id: DEFAULTS | {"title": title, "description": text} for id, (title, text) in texts.items()}
    table = ItemTable([*texts], {"title": ["New"] * 3, "description": ["New"] * 3}, has_stand_in_titles=True)
    assert [edit.get("title") for edit in Feed.of(table, current, replace=False).edits] == [
        None,
        "New",
        "New",
    ]
