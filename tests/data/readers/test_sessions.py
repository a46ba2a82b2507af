from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pasbr.data.readers import workspace


def table(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_time_then_position_then_row(read):
    assert read("session,item,time,position\n1,d,2,1\n1,b,1,10\n1,c,1,10\n1,a,1,9\n").sessions == [
        list("abcd")
    ]


def test_without_times_sessions_end_in_row_order(read):
    assert read("session,item\n007,a\n7,b\nNA,c\n007,a\n").sessions == [["b"], ["c"], ["a", "a"]]


def test_a_pause_of_over_30_minutes_starts_a_session(read):
    result = read("user,item,time\nu,a,0\nu,b,1800\nv,x,2000\nu,c,3601\nNA,z,1\n")
    assert result.sessions == [["a", "b"], ["x"], ["c"]]
    assert result.log.users[0] == result.log.users[2] != result.log.users[1]


def test_duplicates_need_a_time_of_day(read):
    rows = "session,item,time,page\n1,a,{0},p\n1,b,{0},p\n1,a,{0},p\n1,a,{0},q\n"
    assert read(rows.format("2024-01-31 10:00")).sessions == [["a", "b", "a"]]
    assert read(rows.format("2024-01-31")).sessions == [["a", "b", "a", "a"]]
    assert read(rows.format("2024-01-31 00:00:00")).dropped == {}


def test_overlapping_exports(read):
    result = read("session,item,time\n1,a,1\n1,b,2\n", "time,item,session\n2,b,1\n3,c,1\n")
    assert result.sessions == [["a", "b", "c"]]


def test_session_ids_that_count_each_users_visits(read):
    assert read("user_pseudo_id,ga_session_id,item\nu,1,a\nv,1,b\nu,1,c\n").sessions == [["b"], ["a", "c"]]
    assert read("user,session,item\n" + "u,1,a\nv,1,b\nw,1,c\n" * 2).sessions == [
        ["a"] * 2,
        ["b"] * 2,
        ["c"] * 2,
    ]


def test_logging_in_does_not_split_a_session(read):
    assert read("user,session,item\n,1,a\ncookie,1,b\nann,1,c\n").sessions == [["a", "b", "c"]]


def test_ids_of_a_date_and_a_counter_stay_apart(read):
    ids = [f"{20240100 + day}-{n:07}" for day in range(100) for n in range(100)]
    assert len(read(table("session,item", ((id, "a") for id in ids))).sessions) == len(ids)


@pytest.mark.parametrize("session_length", [100_000, 10])
def test_a_crawler_is_dropped(read, session_length):
    people = [(f"s{n // 3}", f"u{n // 3}", n % 5) for n in range(60)]
    wholesaler = [("big", "shop", n % 5) for n in range(1_500)]
    crawler = [(f"c{n // session_length}", "bot", "bait") for n in range(100_000)]
    result = read(table("session,user,item", people + wholesaler + crawler))
    assert result.dropped == {"crawler": 100_000}
    assert "bait" not in result.log.items.ids


def test_guests_who_share_the_id_zero_are_not_a_crawler(read):
    rows = [(n // 3, n // 3 if n < 60 else 0, "a") for n in range(21_000)]
    result = read(table("session,user,item", rows))
    assert result.dropped == {}
    assert result.log.users[-1] == -1


@settings(
    derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck), database=None
)
@given(
    st.lists(
        st.tuples(st.sampled_from("uvw"), st.sampled_from("abc"), st.integers(1, 12)), min_size=1, max_size=30
    )
)
def test_sessions_equal_a_plain_computation(read, monkeypatch, events):
    monkeypatch.setattr(workspace, "_CHUNK_ROWS", 7)
    rows = [(user, item, step * 1000, n) for n, (user, item, step) in enumerate(dict.fromkeys(events))]
    sessions = []
    for before, row in pairwise([None, *sorted(rows, key=lambda row: (row[0], row[2]))]):
        if before is None or before[0] != row[0] or row[2] - before[2] > 1800:
            sessions.append([])
        sessions[-1].append(row)
    sessions.sort(key=lambda session: session[-1][2:])

    result = read(table("user,item,time,price", ((u, i, step * 1000, step) for u, i, step in events)))
    assert result.sessions == [[row[1] for row in session] for session in sessions]
    assert result.log.times.tolist() == [row[2] for session in sessions for row in session]
    assert result.field("price") == {
        item: step for _, item, step in sorted(events, key=lambda event: event[2])
    }
