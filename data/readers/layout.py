"""Finding the separator and the header of a delimited file from its first lines."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from .choices import Choices

# Where two fit alike the earlier wins: a comma is often a decimal mark, and a bar often separates tags.
_SEPARATORS = "\t;,| "
_SAMPLE_LINES = 300
_MAX_TITLE_LINES = 100
_NUMBER_OR_DATE = re.compile(r"[-+$€£]?\d[\d.,:/T -]*Z?$")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    has_header: bool
    trailing: int  # cells that the rows have beyond the header, as where each ends with a separator
    skip: int  # lines before the first row of data


def find_layout(head: str, choices: Choices) -> Layout:
    lines = head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    splits = {separator: [_split(line, separator) for line in lines] for separator in _SEPARATORS}
    known = {
        (separator, number): len({cell for cell in row[:200] if choices.knows(cell)})
        for separator, rows in splits.items()
        for number, row in enumerate(rows[:_MAX_TITLE_LINES])
        if _is_wordy(row) and _fits(row, rows[number + 1 :], separator)
    }
    if known and max(known.values()) >= 2:
        separator, start = max(known, key=lambda place: known[place])
        return _with_header(separator, splits[separator], start)

    separator = max(_SEPARATORS, key=lambda separator: _regularity(splits[separator], separator))
    rows, width = splits[separator], _usual_width(splits[separator])
    start = next((number for number, row in enumerate(rows) if _is_full(row, width)), 0)
    if width == 1:  # a title looks like a row here, so the header is found by its name
        start = next(
            (n for n, row in enumerate(rows[:10]) if row and choices.could_fill("item", row[0])), start
        )
    if _is_header(rows[start], rows[start + 1 :], choices):
        return _with_header(separator, rows, start)
    return Layout(
        separator, [str(number + 1) for number in range(width)], has_header=False, trailing=0, skip=start
    )


def _with_header(separator: str, rows: list[list[str]], start: int) -> Layout:
    trailing = max(_usual_width(rows[start + 1 :]) - len(rows[start]), 0)
    return Layout(separator, rows[start], has_header=True, trailing=trailing, skip=start + 1)


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return []


def _usual_width(rows: list[list[str]]) -> int:
    """Of two widths that are as common, the wider: a title has fewer cells than a row."""
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _regularity(rows: list[list[str]], separator: str) -> float:
    """The share of the lines that split into the usual number of cells."""
    width, filled = _usual_width(rows), [row for row in rows if any(row)]
    if width == 1 or (separator == " " and len(filled[0]) != width):
        return 0.0
    share = sum(len(row) == width for row in filled) / len(filled)
    return round(share, 1) / (4 if separator == " " else 1)


def _fits(header: list[str], below: list[list[str]], separator: str) -> bool:
    """Nearly any sentence splits at spaces, so a space must also give the rows the header's width."""
    return separator != " " or (
        len(header) == _usual_width(below) and not re.search("[\t;,|]", "".join(header))
    )


def _is_full(row: list[str], width: int) -> bool:
    return len(row) >= width and sum(map(bool, row)) >= min(2, width)


def _is_wordy(row: list[str]) -> bool:
    return 2 * sum(bool(_NUMBER_OR_DATE.match(cell)) for cell in row) < len(row)


def _is_header(row: list[str], below: list[list[str]], choices: Choices) -> bool:
    """It has no numbers, and has a known name or a word above a column of numbers."""
    if any(_NUMBER_OR_DATE.match(cell) for cell in row):
        return False
    columns = zip(row, *(cells for cells in below if len(cells) == len(row)), strict=True)
    return any(
        (choices.knows(name) and name not in cells)
        or (name and not _has_digit(name) and 2 * sum(map(_has_digit, cells)) > len(cells))
        for name, *cells in columns
    )


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None
