"""Files of lists: ids survive, formulas stay text, and a file is whole or absent."""

import csv

import duckdb
import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.list_files import COLUMNS, ListFile

FORMULAS = ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1", "\r=1", "'=1"]
OTHERS = ["007", "NULL", 'a,"b"', "two\nlines", "a\r\nb", " é ", "'tis", "a-b"]
ROWS = [(name, position, name, -0.5) for position, name in enumerate(FORMULAS + OTHERS, 1)]


def write(path, rows):
    file = ListFile(path)
    with file.writing() as append:
        append(file.encode(rows))
    return path


def test_a_csv_guards_the_ids_that_a_spreadsheet_would_run(tmp_path):
    with write(tmp_path / "lists.CSV", ROWS).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["source_id", "position", "item_id", "score"]
    ids = [f"'{name}" for name in FORMULAS] + OTHERS
    assert rows == [[name, str(position), name, "-0.5"] for position, name in enumerate(ids, 1)]


@pytest.mark.parametrize("rows", [ROWS, []])
def test_parquet_has_the_ids_as_they_are(tmp_path, rows):
    (folder := tmp_path / "it's day=1").mkdir()
    table = duckdb.read_parquet(str(write(folder / "lists.parquet", rows)), hive_partitioning=False)
    assert dict(zip(table.columns, map(str, table.types), strict=True)) == COLUMNS
    assert table.fetchall() == rows


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    before = (path := write(tmp_path / "lists.csv", ROWS)).read_bytes()
    with pytest.raises(KeyboardInterrupt), ListFile(path).writing() as append:
        append(b"half a row")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", ".csv or .parquet"), ("no/a.csv", "no folder")])
def test_a_name_that_cannot_be_written_is_refused_at_once(tmp_path, name, message):
    with pytest.raises(PasbrError, match=message):
        ListFile(tmp_path / name)
