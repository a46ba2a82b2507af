"""The merge of edits, against dictionaries."""

import gc
import weakref

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from pasbr.common.errors import PasbrError
from pasbr.data import merging
from pasbr.data.edits import ID, Edits
from pasbr.data.merging import IdIndex, MergedEdits
from support.edits import batches, newest, writes_of


@given(batches)
def test_edits_keep_their_values_through_bytes(some):
    for writes in some:
        assert writes_of([Edits.from_bytes(Edits.of(writes).to_bytes())]) == newest([writes])


@given(batches, st.randoms(), st.integers(1, 4))
def test_the_newest_write_wins_in_any_order_and_in_any_slices(some, rng, step):
    layers = [Edits.of(writes) for writes in some * 2]
    parts = [(edits, slice(first, first + step)) for edits in layers for first in range(0, len(edits), step)]
    rng.shuffle(parts)
    merged, expected = MergedEdits(), newest(some)
    for edits, part in parts:
        merged.merge(edits, part)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "ROWS_AT_ONCE", step)
        assert writes_of([merged.packed()]) == expected
    rows = np.array(rng.choices(range(len(merged)), k=2 * len(merged)), int)
    for field in merged.fields:
        values = [expected[item].get(field, [None])[0] for item in merged.values(ID, rows)]
        assert merged.values(field, rows) == [merged.value(field, row) for row in rows] == values


@given(batches)
def test_a_merge_names_exactly_the_items_that_changed(some):
    def values(writes):
        return {
            item: {field: repr(value) for field, (value, _) in each.items()} for item, each in writes.items()
        }

    merged = MergedEdits()
    for number, writes in enumerate(some):
        before, after = values(newest(some[:number])), values(newest(some[: number + 1]))
        changed = merged.values(ID, merged.merge(Edits.of(writes), compare=True))
        assert set(changed) == {item for item in after if after[item] != before.get(item)}


@given(st.lists(st.lists(st.text("abc", max_size=3), unique=True, max_size=8), max_size=12))
def test_ids_keep_the_rows_that_they_got_first(additions):
    index, rows = IdIndex(), {}
    for item_ids in additions:
        assert index.add(item_ids).tolist() == [rows.setdefault(each, len(rows)) for each in item_ids]
        asked = [*rows, "unknown"]
        assert index.find(asked).tolist() == [*map(index.find_one, asked)] == [*rows.values(), -1]


def test_a_batch_in_memory_is_let_go_once_a_file_has_its_writes(tmp_path):
    batch = Edits.of({"a": {"title": ("A", 5.0)}, "b": {"price": (2, 5.0)}})
    batch.save(tmp_path / "file")
    merged, alive = MergedEdits([batch]), weakref.ref(batch)
    del batch
    assert alive() and not len(merged.merge(Edits.open(tmp_path / "file"), compare=True))
    gc.collect()
    assert not alive() and merged.value("title", 0) == "A"


def test_the_bytes_are_safetensors_and_any_truncation_is_refused():
    content = Edits.of({"é": {"price": (1.5, 7.0)}}).to_bytes()
    arrays = safetensors.numpy.load(content)
    assert (arrays["item_id.text"].tobytes().decode(), arrays["price.times"].tolist()) == ('"é",', [7])
    for size in range(len(content)):
        with pytest.raises(PasbrError, match="damaged"):
            Edits.from_bytes(content[:size])
    with pytest.raises(PasbrError, match="format 9"):
        Edits.from_bytes(content.replace(b'version\\":2', b'version\\":9'))
