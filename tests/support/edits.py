"""Catalogue edits as dictionaries: {item: {field: (value, time)}}."""

from hypothesis import strategies as st

from pasbr.data.edits import ID
from pasbr.home.edits import read_edits

_values = st.sampled_from([None, True, False, 0.1 + 0.2, "", 'é,"\n\\', "null", [], ["a", "b,"]])
_changes = st.dictionaries(
    st.sampled_from(["a", "b", "7", "007", 'é",']),
    st.dictionaries(st.sampled_from(["price", "title", "tags"]), _values, min_size=1),
)


@st.composite
def _batches(draw):
    changes = draw(st.lists(_changes, max_size=8))
    times = draw(st.permutations(range(10, 10 + len(changes))))
    return [
        {item: {field: (value, time) for field, value in fields.items()} for item, fields in each.items()}
        for each, time in zip(changes, times, strict=True)
    ]


batches = _batches()  # each written at a time of its own, in no order


def newest(batches):
    merged = {}
    for writes in batches:
        for item, fields in writes.items():
            for field, write in fields.items():
                if write[1] > merged.setdefault(item, {}).get(field, (None, 0))[1]:
                    merged[item][field] = tuple(write)
    return merged


def writes_of(layers):
    return newest(
        {
            item: {field: write}
            for item, *write in zip(edits.values(ID), edits.values(field), times, strict=True)
        }
        for edits in layers
        for field, times in edits.times.items()
    )


def stored_edits(home):
    return writes_of(read_edits(home))
