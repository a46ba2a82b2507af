import pytest

from pasbr.common.errors import PasbrError


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("session,thing\n1,a\n", {}, r"(?s)--column item=NAME.*1 'session', 2 'thing'"),
        ("1,a\n1,b\n", {}, r"(?s)--column item=NUMBER.*no header"),
        ("user,item\n1,a\n", {}, r"--column session=NAME, or --column time=NAME"),
        ("session,item_id,Product ID\n1,a,b\n", {}, r'--column item=item_id or --column item="Product ID"'),
        ("session,item,item\n1,a,b\n", {}, r"--column item=2 or --column item=3"),
        ("session,item\n1,a\n", {"price": "cost"}, r"has no column 'cost'"),
        ("session,item\n1,a\n", {"item": "3"}, r"has no column '3'"),
        ("session,item\n1,a\n", {"item": "1"}, r"no column for the session"),
        ("session,item\n1,a\n", {"itme": "2"}, r"does not know 'itme'"),
        ("session,item\n1,a\n", {"encoding": "rot13"}, r"no text encoding"),
        ("session,item\n1,a\n", {"image": "2"}, r"--items is missing"),
        ("ga_session_id,item\n1,a\n", {}, r"only together with their user"),
        ("session,item\n1,2.05301E+18\n", {}, r"rounded"),
    ],
)
def test_a_message_names_the_fix(read, content, columns, message):
    with pytest.raises(PasbrError, match=message):
        read(content, **columns)


def test_odd_names_stay_text(read):
    name = "it's \"); DROP TABLE events; --"
    result = read(f"visit\t{name}\n1\ta'b\n", item=name)
    assert result.sessions == [["a'b"]]
    assert result.summary["columns"] == {"session": "visit", "item": name}


def test_an_order_list_is_read_by_basket(read):
    result = read(
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID\n"
        "1,a,Mug,6,2010-12-01 08:26,2.55,17\n1,b,Jar,1,2010-12-01 08:26,3,17\n"
        "2,a,,1,2010-12-01 08:27,-1,\n3,b,,1,2010-12-01 08:28,,17\nC4,a,Cup,-1,2010-12-01 09:00,9,17\n"
    )
    assert result.sessions == [["a", "b"], ["a"], ["b"]]
    assert result.log.baskets[0] == result.log.baskets[1] and len(set(result.log.baskets)) == 3
    assert result.log.users.tolist() == [0, -1, 0]
    assert (result.field("price"), result.field("title")) == ({"a": 2.55, "b": 3}, {"a": "Mug", "b": "Jar"})


def test_an_order_id_on_purchases_alone_does_not_make_sessions(read):
    result = read("timestamp,visitorid,itemid,transactionid\n1,u,a,\n2,u,b,\n3,u,b,9\n")
    assert result.sessions == [["a", "b", "b"]]
    assert result.log.baskets.tolist() == [-1, -1, 0]


def test_files_must_agree_on_having_times(read):
    with pytest.raises(PasbrError, match="only one has times"):
        read("session,item\n1,a\n", "session,item,time\n1,a,5\n")


def test_a_time_under_an_unknown_name_is_pointed_out(read):
    assert "--column time=wann" in read("session,item,wann\n1,a,2024-01-31 10:00\n").notes
