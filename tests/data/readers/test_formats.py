"""One log, saved in many ways, gives the same sessions."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import threading
from datetime import UTC, datetime

import duckdb
import pytest

from pasbr.common.errors import PasbrError

HEADER = ["session_id", "timestamp", "item_id", "price", "category"]
ITEMS = ["007", "7", "NA", "2053013555631882655", "2053013555631882656", "é,1", 'a "b"; c']
START = 1_700_000_000
ROWS = [
    [
        f"s{n % 9}",
        datetime.fromtimestamp(START + 60 * n, UTC).isoformat(),
        ITEMS[n * n % 11 % 7],
        f"{n}.5",
        "Größe",
    ]
    for n in range(45)
]
SESSIONS = [[row[2] for row in ROWS if row[0] == f"s{n}"] for n in range(9)]
PRICES = {row[2]: float(row[3]) for row in ROWS}


def text(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def records():
    return [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def json_lines(objects):
    return "".join(json.dumps(record) + "\n" for record in objects)


def assert_same(result):
    assert result.sessions == SESSIONS
    assert result.field("price") == PRICES
    assert set(result.field("category").values()) == {"Größe"}
    assert result.log.times.max() == START + 60 * 44


SAVES = {
    "plain": text(),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "german excel": text(
        [HEADER, *([*r[:3], r[3].replace(".", ","), r[4]] for r in ROWS)], delimiter=";"
    ).encode("utf-8-sig"),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "mixed line ends": text().replace("\n", "\r\n", 5),
    "no last line end": text().rstrip(),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "byte order mark": text().encode("utf-8-sig"),
    "utf-16": text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "gzip": gzip.compress(text().encode("utf-16")),
    "bzip2": bz2.compress(text().encode(), 1),
    "xz": lzma.compress(text().encode(), preset=0),
    "title": "sep=,\nClicks, all shops\nDate,2024-01-31\n,,,,\n\n" + text(),
    "empty rows": text([HEADER, [], *ROWS[:9], [""] * 5, ["  "], *ROWS[9:], [""] * 5, []]),
    "trailing separator": text([HEADER, *([*row, ""] for row in ROWS)]),
    "reversed columns": text(row[::-1] for row in (HEADER, *ROWS)),
    "spelled names": text(
        [["Session ID", "eventTime", " Product-Id ", "Unit Price (EUR)", "CATEGORY"], *ROWS]
    ),
    "shuffled": text([HEADER, *random.Random(0).sample(ROWS, len(ROWS))]),
    "json lines": json_lines(records()),
    "json array": json.dumps(records(), indent=1),
    "json document": json.dumps({"events": records()}, indent=1),
    "nested json": json_lines(
        {"session": f"s{n}", "events": [{k: r[k] for k in HEADER[1:]} for r in records()[n::9]]}
        for n in range(9)
    ),
}


@pytest.mark.parametrize("save", SAVES)
def test_a_way_of_saving(read, save):
    result = read(SAVES[save])
    assert_same(result)
    assert result.dropped == {}


def test_parquet(read, write, tmp_path):
    duckdb.read_csv(str(write(text()))).write_parquet(str(tmp_path / "log.parquet"))
    assert_same(read((tmp_path / "log.parquet").rename(tmp_path / "it's [1].parquet")))


def test_parquet_numbers_are_the_ids_of_a_csv(read, tmp_path):
    path = tmp_path / "log.parquet"
    duckdb.sql(
        "SELECT 1::DOUBLE session_id, 7 item_id, 1.299 price, 2053013555631882655 category"
    ).write_parquet(str(path))
    result = read(path, "session_id,item_id\n1,7\n1,007\n")
    assert result.sessions == [["7", "7", "007"]]
    assert result.field("category")["7"] == "2053013555631882655"


def test_a_folder_of_mixed_files(read, write, tmp_path):
    write(text([HEADER, *ROWS[:20]]), "logs/day 2.CSV")
    write(json_lines(records()[20:]), "logs/more/day 10.jsonl")
    write("", "logs/failed.csv")
    write("junk", "logs/.hidden.csv")
    items = write("item_id\n7\n", "logs/items.csv")
    assert_same(read(tmp_path / "logs", tmp_path / "logs/day 2.CSV", items=items))


def test_files_without_times_follow_in_natural_order(read, write, tmp_path):
    write("session,item\n1,b\n", "logs/10.csv")
    write("session,item\n1,a\n", "logs/9.csv")
    result = read(tmp_path / "logs")
    assert result.sessions == [["a", "b"]]
    assert "several files" in result.notes


def test_a_pipe(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[text().encode()], daemon=True).start()
    assert_same(read(pipe))


def test_no_header(read):
    assert_same(read(text(ROWS), session="1", time="2", item="3", price="4", category="5"))


def test_a_header_of_unknown_names_is_not_an_event(read):
    assert read("Besuch;Ware\n1;a\n1;b\n", session="1", item="2").sessions == [["a", "b"]]


def test_google_analytics_export(read):
    def event(user, second, name, *items):
        return {
            "event_date": "20231114",
            "event_timestamp": str((START + second) * 10**6),
            "event_name": name,
            "event_params": [
                {"key": "page_location", "value": {"string_value": "/p/9"}},
                {"key": "ga_session_id", "value": {"int_value": "1700000000"}},
            ],
            "user_id": None,
            "user_pseudo_id": user,
            "device": {"category": "mobile"},
            "items": [
                {"item_id": id, "item_name": id.upper(), "item_category": "hats", "price": 9.5}
                for id in items
            ],
        }

    events = [
        *(event("1.1", n, name) for n, name in enumerate(["session_start", "page_view", "custom", "scroll"])),
        event("1.1", 5, "view_item", "a"),
        event("2.2", 6, "view_item", "c"),
        event("1.1", 7, "view_item_list", "x", "y"),
        event("1.1", 8, "purchase", "a", "b"),
    ]
    result = read(json_lines(events))
    assert result.sessions == [["c"], ["a", "a", "b"]]
    assert result.dropped == {"not_interest": 6}
    assert (result.field("category")["a"], result.field("title")["a"]) == ("hats", "A")


def test_a_list_of_ids_for_each_session(read):
    lines = json_lines(
        [{"session": 1, "items": [7, "007"]}, {"session": 2, "items": []}, {"session": 3, "items": [8]}]
    )
    result = read(lines)
    assert result.sessions == [["7", "007"], ["8"]]
    assert result.lines("no_item") == [2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n\n", "empty"),
        (b"session_id,item_id\n", "empty"),
        (gzip.compress(text().encode())[:-30], "damaged or cut off"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "zip archive"),
        (random.Random(0).randbytes(5000), "is not .*text"),
        (b'{"session": 1, "ite', "no whole JSON object"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_log(read, content, message):
    with pytest.raises(PasbrError, match=message):
        read(content)


def test_a_missing_file(read, tmp_path):
    with pytest.raises(PasbrError, match=r"nothing\.csv: No such file"):
        read(tmp_path / "nothing.csv")
