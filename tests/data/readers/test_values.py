import math
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.common.errors import PasbrError
from pasbr.data.readers.names import ColumnOptions
from pasbr.data.readers.values import read_amounts

MOMENT = datetime(2024, 1, 31, 14, 5, tzinfo=UTC).timestamp()


def column(name, cells):
    return f"session\titem\t{name}\n" + "".join(f"{n}\t{n:02}\t{cell}\n" for n, cell in enumerate(cells))


def test_times_in_any_mix(read):
    cells = [
        "2024-01-31T14:05:00Z",
        "2024-01-31 14:05",
        "2024-01-31 14:05:00 UTC",
        "2024-01-31T16:05:00.000+02:00",
        "2024-01-31 09:05:00 -0500",
        "2024-01-31 15:05:00 Europe/Paris",
        "2024-01-31 16:05:00 CEST",
        "2024-01-31 14:05:00,000",
        "2024/01/31 2:05:00 PM",
        "20240131T140500Z",
        "31.01.2024 14:05",
        "31/1/24 2:05 pm",
        "31-01-2024, 14:05:00",
        "31 Jan 2024 14:05",
        "31-Jan-24 14:05:00",
        "January 31, 2024 2:05 PM",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        "Wed Jan 31 2024 15:05:00 GMT+0100 (Central European Standard Time)",
        "31/Jan/2024:15:05:00 +0100",
        *(f"{MOMENT * scale:.0f}" for scale in (1, 1e3, 1e6, 1e9)),
        f"{MOMENT:.3f}",
    ]
    result = read(column("time", cells))
    assert [cells[line - 2] for line in (result.lines("bad_time") if result.dropped else [])] == []
    assert result.log.times.tolist() == [MOMENT] * len(cells)


@pytest.mark.parametrize(
    ("names", "cell"),
    [
        ("time", "202401311405"),
        ("time", "20240131140500"),
        ("time", "45322.586805556"),
        ("time", "1/31/2024 14:05"),
        ("date\ttime", "31.01.2024\t14:05:00"),
        ("date\ttime", "20240131\t14:05:00"),
        ("year\tmonth\tday\ttime", "2024\t1\t31\t14:05"),
    ],
)
def test_times_that_need_their_column(read, names, cell):
    assert read(column(names, [cell])).log.times.tolist() == [MOMENT]


def test_stand_ins_are_not_times(read):
    result = read(
        column("time", ["", "soon", "9999-12-31", "0001-01-01", "2024-02-30", *["2024-01-31"] * 12])
    )
    assert result.dropped == {"bad_time": 5}


def test_the_order_of_day_and_month_is_never_guessed(read):
    content = column("date", ["01/02/2024", "02/01/2024"])
    with pytest.raises(PasbrError, match=r"line 2, .*1 February 2024 or 2 January 2024.*date_order=dmy"):
        read(content)
    assert read(content, date_order="dmy").sessions == [["01"], ["00"]]
    assert read(content, date_order="mdy").sessions == [["00"], ["01"]]
    with pytest.raises(PasbrError, match=r"line 2, has the day before the month.*line 3"):
        read(column("date", ["13/01/2024", "01/13/2024"]))


def test_one_late_date_settles_the_order(read):
    result = read(column("date", ["02/01/2024"] * 3000 + ["02/13/2024"]))
    assert result.summary["time_span"]["first"].startswith("2024-02-01")


@pytest.mark.parametrize(
    "prices",
    [
        {
            "$9.99": 9.99,
            "1,299.00": 1299,
            "1,299": 1299,
            "9.99 USD": 9.99,
            "1e2": 100,
            "1,29,999": 129999,
            "0": 0,
        },
        {"12,50": 12.5, "1.299": 1299, "1.299,5 €": 1299.5, "1\xa0299,00": 1299, "12,-": 12},
        {"$1,299": 1299, "$5": 5},
        {"CHF 1'299.50": 1299.5, "12,50": 12.5},
        {"": None, "-1": None, "($5.00)": None, "NaN": None, "inf": None, "1e999": None, "ask": None, "5": 5},
    ],
)
def test_prices(read, prices):
    assert list(read(column("price", prices)).field("price").values()) == list(prices.values())


def test_a_price_that_could_be_two_numbers(read):
    content = column("price", ["899", "1.299"])
    with pytest.raises(PasbrError, match=r"line 3, has '1.299'.*decimal=point"):
        read(content)
    assert read(content, decimal="comma").field("price")["01"] == 1299


def test_a_price_column_of_words(read):
    with pytest.raises(PasbrError, match="price=none"):
        read(column("price", ["low", "mid", "high"]))


@settings(derandomize=True, max_examples=100, database=None)
@given(st.lists(st.integers(0, 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_amounts_come_back(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert read_amounts(cells, ColumnOptions({}, {}), False, str).values == [amount / 100 for amount in cents]


@settings(derandomize=True, max_examples=300, database=None)
@given(st.text("019.,' -+e$()٣²", max_size=9))
def test_any_text_is_a_number_or_unknown(cell):
    (value,) = read_amounts([cell], ColumnOptions({}, {"decimal": "point"}), False, str).values
    assert math.isnan(value) or any(map(str.isdigit, cell))


def test_the_latest_known_price_and_category_win(read):
    result = read("session,item,time,price,category\n1,a,3,30,\n1,a,4,,\n1,a,1,10,old\n2,a,2,20,new\n")
    assert (result.field("price"), result.field("category")) == ({"a": 30}, {"a": "new"})


def test_whole_numbers_from_a_data_frame(read):
    assert read("session,item\n1,7.0\n1,8.0\n").sessions == [["7", "8"]]
    assert read("session,item\n1,7.0\n1,7\n").sessions == [["7.0", "7"]]


def test_doubtful_ids_and_categories_are_kept_and_noted(read):
    result = read("session;item;category\n1;10,572;Hats\n1;11,572;hats\n1;None;\n")
    assert result.sessions == [["10,572", "11,572", "None"]]
    assert all(text in result.notes for text in ("'10,572'", "'None'", "'Hats' and 'hats'"))


def test_a_short_year_first_is_not_read_as_the_day(read):
    with pytest.raises(PasbrError, match="start with the year"):
        read(column("date", ["24-01-15", "24-01-16"]))
    assert (
        read(column("date", ["15-01-24", "16-01-24"])).summary["time_span"]["last"].startswith("2024-01-16")
    )
