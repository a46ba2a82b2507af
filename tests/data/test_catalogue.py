"""The catalogue against plain dictionaries, under edits that come in any order and any number of times."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pasbr.data.catalogue import Catalogue
from pasbr.data.edits import LONG_AGO, Edits
from pasbr.data.filters import Filter
from pasbr.data.items import DEFAULTS, FIELDS, ItemTable
from pasbr.data.merging import ROW_MULTIPLE

IDS = ["a", "b", "c", 'quoted ", é', "7", "007"]
FILE_TIME = 15.5
# The items file has the first two and their prices. The log alone has the third, and every category.
TABLE = ItemTable(
    IDS[:3],
    {"price": [1.0, None, 3.0], "category": ["x", "y", None], "listed": [True, True, False]},
    ("price",),
    FILE_TIME,
)
NAMES = ["x", "y", "z"]
# Each category, with the filters that it passes.
PATHS = {
    "x": {"x"},
    "y": {"y"},
    "xy": {"xy"},
    ">": {">"},
    "x > y": {"x", "x > y", "x>y"},
    "x>y": {"x", "x > y", "x>y"},
    "x > y > z": {"x", "x > y", "x>y", "x > y > z"},
}
VALUES = {
    "price": st.sampled_from([None, 0.0, 2.0, 9.5]),
    "category": st.sampled_from([None, *PATHS]),
    "brand": st.sampled_from([None, *NAMES]),
    "title": st.sampled_from([None, "", "a,\n]"]),
    "available": st.sampled_from([None, True, False]),
    "group": st.sampled_from([None, *NAMES]),
    "tags": st.none() | st.lists(st.sampled_from(NAMES), max_size=3),
    "listed": st.booleans(),
}
a_write = st.one_of(*(st.tuples(st.sampled_from(IDS), st.just(name), each) for name, each in VALUES.items()))
some_names, a_bound = (
    st.frozensets(st.sampled_from([*NAMES, "no such"]), max_size=2),
    st.sampled_from([None, 2]),
)
paths = st.frozensets(st.sampled_from([*PATHS, "z"]), max_size=2)
a_filter = st.builds(Filter, paths, some_names, some_names, a_bound, a_bound, paths, some_names, some_names)


@st.composite
def deliveries(draw):
    """Batches of writes, each of which has a time of its own and may come in several of them."""
    writes = list(enumerate(draw(st.lists(a_write, min_size=1, max_size=30)), 2))
    batches = []
    for chosen in draw(st.lists(st.lists(st.sampled_from(writes), max_size=12), max_size=8)):
        batches.append({})
        for time, (item_id, field, value) in chosen:
            batches[-1].setdefault(item_id, {})[field] = value, time
    return batches


class PlainCatalogue:
    def __init__(self):
        self.writes = {}
        for row, item_id in enumerate(TABLE.ids):
            time = FILE_TIME if row < 2 else LONG_AGO
            self.writes[item_id] = {
                field: (values[row], LONG_AGO if field == "category" else time)
                for field, values in TABLE.fields.items()
            }

    def apply(self, batch):
        for item_id, edit in batch.items():
            known = self.writes.setdefault(item_id, {})
            known |= {field: write for field, write in edit.items() if write[1] > known.get(field, (0, 0))[1]}

    def items(self):
        """Those that were ever listed or unlisted."""
        return {
            item_id: DEFAULTS | {field: value for field, (value, _) in writes.items() if value is not None}
            for item_id, writes in self.writes.items()
            if "listed" in writes
        }


def passes(item, conditions):
    price, tags, above = item["price"], set(item["tags"]), PATHS.get(item["category"], set())
    return (
        item["listed"]
        and item["available"]
        and (not conditions.categories or above & conditions.categories)
        and not above & conditions.excluded_categories
        and (not conditions.brands or item["brand"] in conditions.brands)
        and item["brand"] not in conditions.excluded_brands
        and conditions.tags <= tags
        and not conditions.excluded_tags & tags
        and (conditions.min_price is None or (price is not None and price >= conditions.min_price))
        and (conditions.max_price is None or (price is not None and price <= conditions.max_price))
    )


def assert_same(catalogue, items, conditions):
    rows = catalogue.rows(IDS)
    assert rows.tolist() == [*map(catalogue.row, IDS)] and rows[:3].tolist() == [0, 1, 2]
    rows = {item_id: row for item_id, row in zip(IDS, rows.tolist(), strict=True) if row >= 0}
    assert rows.keys() == items.keys()
    records = catalogue.records(np.array([*rows.values()]))
    for (item_id, row), record in zip(rows.items(), records, strict=True):
        item = items[item_id]
        assert record == {"item_id": item_id} | {field: item[field] for field in FIELDS}
        assert {field: catalogue.value(field, row) for field in DEFAULTS} == item
        shown = {field: item[field] for field, about in FIELDS.items() if about.in_replies}
        assert {field: catalogue.entry(row).get(field) for field in shown} == shown
        group = catalogue.groups.codes[row]
        assert {other for other in rows if catalogue.groups.codes[rows[other]] == group} == {
            other for other in rows if items[other]["group"] == item["group"]
        }
    for each in (
        Filter(),
        conditions,
        *(Filter(**{key: value}) for key, value in conditions._asdict().items()),
    ):
        expected = {item_id for item_id, item in items.items() if passes(item, each)}
        assert set(map(catalogue.id, catalogue.eligible(each).rows.tolist())) == expected


@given(deliveries(), a_filter, st.randoms(use_true_random=False))
def test_it_equals_a_dictionary_of_the_newest_writes(batches, conditions, random):
    catalogue, plain = Catalogue(Edits.of_table(TABLE)), PlainCatalogue()
    for batch in batches:
        before = plain.items()
        plain.apply(batch)
        edits, items = Edits.from_bytes(Edits.of(batch).to_bytes()), plain.items()
        changed = set(map(catalogue.id, catalogue.apply(edits).tolist()))
        assert (
            {item_id for item_id in items if items[item_id] != before.get(item_id)} <= changed <= batch.keys()
        )
        assert not len(catalogue.apply(edits))
        assert_same(catalogue, items, conditions)
    random.shuffle(batches)
    assert_same(Catalogue(Edits.of_table(TABLE), map(Edits.of, batches)), plain.items(), conditions)
    retrained = Edits.of_table(catalogue.table(np.flatnonzero(catalogue.known)))
    assert_same(Catalogue(retrained), plain.items(), conditions)
    assert_same(Catalogue(retrained, map(Edits.of, batches)), plain.items(), conditions)


def test_it_grows_in_parts_and_keeps_a_spare_row(tmp_path):
    catalogue, count = Catalogue(Edits.of_table(TABLE)), 2 * ROW_MULTIPLE - len(TABLE)
    writes = {f"new-{number}": {"listed": (True, 2), "price": (number, 2)} for number in range(count)}
    Edits.of(writes).save(tmp_path / "edits")
    edits = Edits.open(tmp_path / "edits")
    for first in range(0, count, ROW_MULTIPLE - len(TABLE)):
        catalogue.apply(edits, slice(first, first + ROW_MULTIPLE - len(TABLE)))
        assert catalogue.capacity > len(catalogue) and catalogue.rows(["nobody"]).tolist() == [-1]
    assert catalogue.values("price", catalogue.rows([*writes])) == [*range(count)]
    assert catalogue.eligible(Filter(min_price=10)).count == count - 10


@given(st.sampled_from([2.0, FILE_TIME, 99.0]))
def test_a_stamped_change_wins_whatever_the_clock_says(now):
    catalogue = Catalogue(Edits.of_table(TABLE))
    for price in (5.0, 6.0):
        catalogue.apply(catalogue.stamped({"a": {"price": price}, "b": {"title": "t"}}, now))
        assert catalogue.values("price", np.arange(2)) == [price, None]
