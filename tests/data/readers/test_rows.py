"""Rows that are not events are dropped, counted and located."""

import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pasbr.common.errors import PasbrError
from pasbr.data.readers import delimited, sources

GOOD = "".join(f"{n},a,x\n" for n in range(20))


def test_line_numbers_count_titles_blank_lines_and_line_breaks_in_cells(read):
    result = read(
        f'Export\n\nsession,item,note\n1,a,"two\nlines"\n\n1,,x\n1,b\n1,b,x,y\n,b,x\nsession,item,note\n{GOOD}Total,22,\n'
    )
    assert {reason: result.lines(reason) for reason in result.dropped} == {
        "no_item": [7],
        "malformed": [8, 9],
        "no_session": [10],
        "repeated_header": [11],
        "totals": [32],
    }


@pytest.mark.parametrize("last", ["9,b", '9,b,"unfin', "9,b,2024-01-31 10:0"])
def test_a_last_line_cut_off(read, last):
    result = read("session,item,note\n" + GOOD.replace("x", "2024-01-31 10:00:00") + last)
    assert result.dropped == {"cut_off": 1}
    assert result.lines("cut_off") == [22]


def test_a_short_last_word_is_not_cut_off(read):
    assert read("session,item,category\n" + GOOD.replace("x", "trousers") + "9,b,sale").dropped == {}


def test_stray_quotes_swallow_nothing(read):
    result = read('session,item,note\n1,a,"open\n1,b,x\n1,c,12"\n1,"Best" d,x\n1,e,"open\n1,f,x\n')
    assert result.sessions == [["a", "b", "c", '"Best" d', "e", "f"]]


def test_broken_json_lines(read):
    good = '{"session": 1, "item": "a"}\n'
    result = read(f'{good}\n{{"session": \n{good * 3}[1]\n{good}{{"session": 1, "it')
    assert (result.lines("malformed"), result.lines("cut_off")) == ([3, 7], [9])


def test_a_large_share_of_unusable_rows_stops_the_read(read):
    with pytest.raises(PasbrError, match=r"(?s)20 of the 40 rows.*No item id.*line 22.*--column item="):
        read("session,item,note\n" + GOOD + GOOD.replace("a", ""))


def test_a_good_file_does_not_hide_a_misread_one(read):
    with pytest.raises(PasbrError, match=r"log1\.csv"):
        read("session,item,note\n" + GOOD * 50, "session,item,note\n" + GOOD.replace("a", "") * 5)


def test_event_types_and_returns(read):
    rows = [
        "a,View,",
        "b,addtocart,2",
        "c,remove_from_cart,1",
        "d,transaction,3",
        "e,purchase,-1",
        "f,zap,",
        "g,,",
    ]
    result = read("session,item,event,qty\n" + "".join(f"1,{row}\n" for row in rows))
    assert result.sessions == [["a", "b", "d", "g"]]
    assert result.log.types.tolist() == [0, 1, 2, 0]
    assert result.log.quantities.tolist() == [1, 2, 3, 1]
    assert result.dropped == {"unknown_type": 1, "not_interest": 1, "return": 1}
    assert result.log.items.ids == ["a", "b", "d", "g"]
    assert "'zap'" in result.notes


def test_a_type_column_that_means_something_else(read):
    content = "session,item,type\n1,a,shoes\n1,b,hats\n"
    with pytest.raises(PasbrError, match=r"'shoes'.*--column type=none"):
        read(content)
    assert read(content, type="none", category="type").field("category") == {"a": "shoes", "b": "hats"}


def test_a_log_with_no_interest_in_it(read):
    with pytest.raises(PasbrError, match="every row was dropped"):
        read("session,item,event\n1,a,refund\n")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"1,{'x' * 257},", "line 3, has an item id longer than the limit of 256"),
        (f"{'x' * 257},a,", "line 3, has a session, user or basket id longer"),
        (f"1,a,{'x' * 257}", "line 3, has an item category longer"),
        (f"1,a,{'x' * (1 << 20)}", "longer than the limit of 1 MiB"),
    ],
    ids=["item", "session", "category", "line"],
)
def test_limits(read, row, message):
    with pytest.raises(PasbrError, match=message):
        read(f"session,item,category\n1,{'é' * 256},c\n{row}\n")


def test_the_limit_on_items(read, monkeypatch):
    monkeypatch.setattr("pasbr.data.readers.workspace.MAX_ITEMS", 2)
    with pytest.raises(PasbrError, match="3 different values; the limit is 2"):
        read("session,item\n1,a\n1,b\n1,c\n")


def test_the_summary_names_no_visitor_and_no_folder(read, tmp_path):
    summary = read(
        "session,user,item\nsecret1,secret2,a\nsecret1,secret2,b\nsecret1,secret2,\n", items="item_id\na\n"
    ).summary
    assert "secret" not in json.dumps(summary)
    assert tmp_path.name not in json.dumps(summary)


CELLS = st.text('ab,;"\n\t é', max_size=6)


@settings(
    derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck), database=None
)
@given(
    notes=st.lists(st.tuples(CELLS, CELLS), min_size=20, max_size=40),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_whatever_a_csv_writer_writes_is_read_across_blocks(read, monkeypatch, notes, separator, quoting):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 64)
    monkeypatch.setattr(delimited, "_TAIL_BYTES", 20)
    rows = [[before, "1", f"<{before}{n}>", after] for n, (before, after) in enumerate(notes)]
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting).writerows([["x", "session", "item", "y"], *rows])
    assert read(out.getvalue()).sessions == [[row[2] for row in rows]]


def test_event_types_that_the_user_explains(read):
    types = {"type.1": "view", "type.im korb": "cart", "type.raus": "ignore"}
    result = read("session,item,type\n1,a,1\n1,b,Im Korb\n1,b,raus\n", **types)
    assert (result.log.types.tolist(), result.dropped) == ([0, 1], {"not_interest": 1})


def test_a_row_shifted_into_an_empty_last_cell(read):
    assert read("session,item,price,category\n1,a,12,50,\n1,b,3,\n1,c,4,x\n1,d,4,x\n").dropped == {
        "malformed": 1
    }


def test_a_second_header_in_another_order(read):
    with pytest.raises(PasbrError, match="line 3, is a second header"):
        read("session,item\n1,a\nitem,session\nb,2\n")
