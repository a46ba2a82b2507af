"""Unicode is read, any other encoding is named, and none is guessed."""

import bz2
import gzip
import json
import lzma

import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.readers import read_items
from pasbr.data.readers.sources import BLOCK_BYTES
from support.processes import pasbr

UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
WORDS = {"cp1252": "café", "cp1251": "платье", "cp1250": "żółć", "shift_jis": "帽子", "gb18030": "裙子"}
MARK = "\ufeff"


def csv_log(*items):
    return "session,item\n" + "".join(f"1,{item}\n" for item in items)


def json_log(*items):
    return "".join(json.dumps({"session": 1, "item": item}, ensure_ascii=False) + "\n" for item in items)


@pytest.mark.parametrize("encoding", UNICODE)
def test_a_byte_order_mark_says_the_encoding(read, encoding):
    content = (MARK + csv_log("é", "🎁")).encode(encoding)
    assert read(content).sessions == [["é", "🎁"]]
    assert read(content, csv_log("è").encode("cp1252"), encoding="cp1252").sessions == [["é", "🎁", "è"]]


@pytest.mark.parametrize(("encoding", "word"), WORDS.items())
def test_another_encoding_must_be_named(read, encoding, word):
    content = csv_log("a", word).encode(encoding)
    with pytest.raises(PasbrError, match=r"log0\.csv, line 3, is not UTF-8.* --column encoding=cp1252"):
        read(content)
    assert read(content, encoding=encoding).sessions == [["a", word]]


@pytest.mark.parametrize("encoding", UNICODE[1:])
@pytest.mark.parametrize("title", ["", "Клики\n"])
def test_wide_text_without_a_mark_must_be_named(read, encoding, title):
    content = (title + csv_log("a", "b")).encode(encoding)
    for columns in ({}, {"encoding": "cp1252"}, {"encoding": "utf-16"}):
        with pytest.raises(PasbrError, match=r"line 1, .* --column encoding=cp1252"):
            read(content, **columns)
    assert read(content, encoding=encoding).sessions == [["a", "b"]]


def test_one_damaged_byte(write):
    path = write(csv_log(*["café", "thé"] * 4).encode() + b"9,x\xe9y\n")
    result = pasbr("inspect", path, check=False)
    said = " ".join(result.stderr.split())
    assert result.returncode == 1 and "line 10," in said and "--column encoding=cp1252" in said


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize(("form", "line"), [(csv_log, 4), (json_log, 3)])
def test_the_line_is_named_in_any_format(read, compress, form, line):
    with pytest.raises(PasbrError, match=f"line {line}, is not UTF-8"):
        read(compress(form("a", "b", "é").encode("cp1252")))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be"])
def test_damage_far_into_a_file(read, encoding, line_end):
    content = MARK + csv_log(*["é€" * 50] * 10_000, "\udc00", "a").replace("\n", line_end)
    with pytest.raises(PasbrError, match="line 10002, is not UTF"):
        read(content.encode(encoding, "surrogatepass"))


@pytest.mark.parametrize("shift", range(5))
def test_the_end_of_a_block_changes_nothing(read, shift):
    start = "session,item,pad\r\n" + f"1,a,{'x' * 1018}\r\n" * 1023 + "1,a,"
    content = start.ljust(BLOCK_BYTES - shift, "x").encode() + f"\r\n{MARK}2,€,\r\n2,€,\r\n".encode()
    assert read(content).sessions[-1] == ["€", "€"]
    with pytest.raises(PasbrError, match="line 1028,"):
        read(content + b"\xff,a,\r\n")


def test_a_byte_that_the_named_encoding_lacks(read):
    with pytest.raises(PasbrError, match="line 3, is not cp1252"):
        read(csv_log("a").encode() + b"1,\x81\n", encoding="cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_that_stops_inside_a_character_is_cut_off(read, encoding):
    result = read(csv_log("a", "b", "café").rstrip().encode(encoding)[:-1])
    assert (result.sessions, result.lines("cut_off")) == ([["a", "b"]], [4])
    with pytest.raises(PasbrError, match="line 3, looks cut off"):
        read(csv_log("a"), items="item_id,title\na,tea\nb,café".encode(encoding)[:-1])


@pytest.mark.parametrize("form", [csv_log, json_log])
def test_files_that_were_joined_with_their_marks(read, form):
    assert read(MARK + form("a", "b") + MARK + form("c", "d")).sessions == [["a", "b", "c", "d"]]


def test_an_items_file_has_an_encoding_of_its_own(read, write):
    items = "item_id,title\né,Thé\n".encode("cp1252")
    with pytest.raises(PasbrError, match=r"items\.csv, line 2, .* --column items\.encoding=cp1252"):
        read(csv_log("é"), items=items)
    assert read(csv_log("é"), items=items, **{"items.encoding": "cp1252"}).field("title") == {"é": "Thé"}

    with pytest.raises(PasbrError, match=r"feed\.csv, line 2, .* --column encoding=cp1252"):
        read_items(write(items, "feed.csv"))
    assert read_items(write(items, "feed.csv"), columns={"encoding": "cp1252"}).ids == ["é"]
