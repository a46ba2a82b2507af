"""CSV and TSV: dialect detection and row repair.

DuckDB is fast, but it misses title lines, does not number the lines of the rows that it returns, and can lose
rows silently after one stray quote. So it reads a regular copy that has one row for each line of the file.
Regular blocks are copied as they are; the others are repaired.
"""

import csv
import io
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..items import as_description
from .names import ColumnOptions
from .row_checks import RowChecks
from .sources import CUT_CHARACTER
from .table import LONG_TEXT, MAX_JSON_LINE_BYTES, MAX_LINE_BYTES, Reason, Table, check_width
from .workspace import Workspace, literal, path_literal

# Where two fit alike the earlier wins: a comma is often a decimal mark, and a bar often separates tags.
_SEPARATORS = "\t;,| "
_SAMPLE_LINES, _SAMPLE_LINE_LENGTH = 300, 1 << 17
_MAX_TITLE_LINES = 100
_NUMBER_OR_DATE = re.compile(r"[-+$€£]?\d[\d.,:/T -]*Z?$")

_FOOTER_LINES = 4
_OPEN_QUOTE = "unexpected end of data"

_TAIL_BYTES = 1 << 16  # a shorter block joins the one before, so that a footer is seen with the rows above it


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    has_header: bool
    trailing: int  # cells that the rows have beyond the header, as where each ends with a separator
    skip: int  # lines before the first row of data


def find_layout(head: str, options: ColumnOptions) -> Layout:
    """Detect the separator and the header: by known column names, else by the most regular row width."""
    lines = [line[:_SAMPLE_LINE_LENGTH] for line in head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]]
    splits = {separator: [_split(line, separator) for line in lines] for separator in _SEPARATORS}
    known = {
        (separator, number): len({cell for cell in row[:200] if options.is_known(cell)})
        for separator, rows in splits.items()
        for number, row in enumerate(rows[:_MAX_TITLE_LINES])
        if _is_mostly_text(row) and _fits(row, rows[number + 1 :], separator)
    }
    if known and max(known.values()) >= min(2, len(options.aliases)):
        # A lone name fits every separator, and only one that ends the rows shows itself.
        ends = Counter(line[-1:] for line in lines if len(options.aliases) == 1 and not line.endswith(" "))
        separator, start = max(
            known, key=lambda candidate: (known[candidate], 2 * ends[candidate[0]] >= ends.total())
        )
        return _with_header(separator, splits[separator], start)

    separator = max(_SEPARATORS, key=lambda separator: _regularity(splits[separator], separator))
    rows, width = splits[separator], _usual_width(splits[separator])
    start = next((number for number, row in enumerate(rows) if _is_full(row, width)), 0)
    if width == 1:  # a title looks like a row here, so the header is found by its name
        start = next(
            (n for n, row in enumerate(rows[:10]) if row and options.matches_role(options.key_role, row[0])),
            start,
        )
    if _is_header(rows[start], rows[start + 1 :], options):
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
    """The most common row width. A tie goes to the wider, since a title has fewer cells than a row."""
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
    """Whether `separator` is plausible. Any sentence splits at spaces, so there the widths must agree too."""
    return separator != " " or (
        len(header) == _usual_width(below) and not re.search("[\t;,|]", "".join(header))
    )


def _is_full(row: list[str], width: int) -> bool:
    return len(row) >= width and sum(map(bool, row)) >= min(2, width)


def _is_mostly_text(row: list[str]) -> bool:
    return 2 * sum(bool(_NUMBER_OR_DATE.match(cell)) for cell in row) < len(row)


def _is_header(row: list[str], below: list[list[str]], options: ColumnOptions) -> bool:
    """Whether `row` has no numbers, and has a known name or a word above a column of numbers."""
    if any(_NUMBER_OR_DATE.match(cell) for cell in row):
        return False
    columns = zip(row, *(cells for cells in below if len(cells) == len(row)), strict=True)
    return any(
        (options.is_known(name) and name not in cells)
        or (name and not _has_digit(name) and 2 * sum(map(_has_digit, cells)) > len(cells))
        for name, *cells in columns
    )


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


class RowRepairer:
    """Row repair for lines that are blank, ragged, cut off, or have line breaks in a cell.

    Each line gives one row. A line that is not data becomes an empty row, and is listed in `skipped_rows`.
    """

    def __init__(self, layout: Layout, checks: RowChecks) -> None:
        self.row = 0  # of the next block's first line
        self.skipped_rows: dict[Reason, list[int]] = defaultdict(list)
        self.short_rows: list[int] = []
        self.shifted_rows: list[int] = []
        self.has_multiline_cells = False
        self._separator = layout.separator
        self._width = len(layout.names)
        self._widest = self._width + layout.trailing
        self._named_width = max((n + 1 for n, name in enumerate(layout.names) if name), default=1)
        self._empty_row = '""' + layout.separator * (self._width - 1) + "\n"
        self._checks, self._short_rows_ok = checks, checks.is_items_file

    def repair(self, block: bytes, *, is_last: bool) -> tuple[bytes, bytes]:
        """Return the repaired block, and the lines of a quoted cell that continues in the next block."""
        lines = io.StringIO(block.decode()).readlines()
        footer = _footer_start(lines) if is_last else len(lines)
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self._separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
        separator, separators, at = self._separator, self._width - 1, 0
        while at < len(lines):
            line = lines[at]
            is_plain = line.count(separator) == separators and '"' not in line and len(line) <= LONG_TEXT
            if at < footer and is_plain and not line.isspace():
                out.write(line)
                at += 1
                continue
            cells, used = self._parse(lines, at, is_last)
            if not used:
                break
            reason = Reason.CUT_OFF if cells is None else self._classify(cells, lines, at, at + used > footer)
            if cells and reason == Reason.KEPT:
                cells = [*cells, *[""] * self._width][: self._width]
                for column in self._checks.prose:
                    if len(cells[column]) > LONG_TEXT:
                        cells[column] = as_description(cells[column])
                writer.writerow(cells)
                self.has_multiline_cells |= used > 1
            elif reason != Reason.EMPTY:
                self.skipped_rows[reason].append(self.row + at)
            out.write(self._empty_row * (used - (reason == Reason.KEPT)))
            at += used
        self.row += at
        return out.getvalue().encode(), "".join(lines[at:]).encode()

    def _parse(self, lines: list[str], at: int, is_last: bool) -> tuple[list[str] | None, int]:
        """The record at line `at` (None if it is cut off), and its number of lines (0 if it needs more)."""
        following = map(lines.__getitem__, range(at, len(lines)))
        reader = csv.reader(following, delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            # Two stray quotes can pair up, and would swallow the rows between them.
            if not self._are_rows(lines[at : at + reader.line_num]):
                return cells, reader.line_num
        except csv.Error as error:
            if _OPEN_QUOTE in str(error) and not is_last and not self._are_rows(lines[at:]):
                return None, 0
            if _OPEN_QUOTE in str(error) and not lines[at].endswith("\n"):
                return None, 1
        # A quote that does not enclose a cell is just a character, as in: "Best" shoes
        return [re.sub(r'^"([^"]*)"$', r"\1", cell.strip()) for cell in lines[at].split(self._separator)], 1

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether most of `lines` are whole rows, and so not the text of one quoted cell."""
        if len(lines) < 3:
            return False
        rows = sum(line.count(self._separator) == self._width - 1 for line in lines)
        return rows >= 3 and rows > 0.8 * len(lines)

    def _classify(self, cells: list[str], lines: list[str], at: int, in_footer: bool) -> Reason:
        filled = [text for cell in cells if (text := cell.strip(" \t\n\0\x1a"))]
        if not filled:
            return Reason.EMPTY
        if in_footer and self._checks.is_footer(cells):
            return Reason.TOTALS
        is_short = len(cells) < self._named_width
        # One empty cell too many may mean that an unquoted separator has shifted the others.
        is_long = len(cells) > self._widest or any(map(str.strip, cells[self._width :]))
        if not lines[at].endswith("\n"):
            if lines[at].endswith(CUT_CHARACTER):
                return Reason.CUT_OFF
            if is_short and not (self._short_rows_ok and self.short_rows):
                return Reason.CUT_OFF
            if not self._short_rows_ok and self._is_truncated(cells[-1], lines[-21:-1]):
                return Reason.CUT_OFF
        if is_short and self._short_rows_ok:
            (self.shifted_rows if self._checks.may_be_shifted(cells) else self.short_rows).append(
                self.row + at
            )
        return Reason.MALFORMED if is_long or (is_short and not self._short_rows_ok) else Reason.KEPT

    def _is_truncated(self, cell: str, above: list[str]) -> bool:
        """Whether the last cell is shorter than the times or UUIDs above it, which all have one length."""
        cells = [line.rpartition(self._separator)[2].strip(' "\n') for line in above]
        lengths = {len(text) if re.search(r"\d", text) else 0 for text in cells}
        return len(cells) >= 10 and len(lengths) == 1 and min(lengths) >= 10 and 0 < len(cell) < min(lengths)


def _footer_start(lines: list[str]) -> int:
    filled = (number for number in reversed(range(len(lines))) if re.search(r"\w", lines[number]))
    return min(itertools.islice(filled, _FOOTER_LINES), default=0)


def open_delimited(
    path: Path, blocks: Iterator[bytes], options: ColumnOptions, workspace: Workspace, *, is_items_file: bool
) -> Table:
    """Write the regular copy of `blocks`, which hold whole lines, and open it as a table."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_JSON_LINE_BYTES))
    head = b""
    while len(head) < _TAIL_BYTES and (block := next(blocks, b"")):
        head += block
    layout = find_layout(head.decode(), options)
    check_width(path, len(layout.names))
    body = b"".join(head.split(b"\n", layout.skip)[layout.skip :])
    lines = body[: 4 * _TAIL_BYTES].decode(errors="ignore").split("\n")[:-1][:_SAMPLE_LINES]
    checks = RowChecks(
        layout.names, [_split(line, layout.separator) for line in lines], options, is_items_file
    )
    repairer, scratch = RowRepairer(layout, checks), workspace.scratch_file()
    with scratch.open("wb") as copy:
        largest_block = max(map(copy.write, _regular_blocks(body, blocks, layout, repairer)))
    line_bytes = max(4 * MAX_LINE_BYTES, largest_block + 1)

    columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(len(layout.names)))
    query = f"""
        SELECT *, false AS broken, false AS continues FROM read_csv(
            {path_literal(scratch)}, auto_detect = false, header = false, columns = {{{columns}}},
            delim = {literal(layout.separator)}, quote = '"', escape = '"', new_line = '\\n',
            max_line_size = {line_bytes}, buffer_size = {2 * line_bytes},
            parallel = {not repairer.has_multiline_cells}, hive_partitioning = false)"""
    return Table(
        path,
        "csv",
        layout.names,
        query,
        header_line=layout.skip if layout.has_header else None,
        first_line=layout.skip + 1,
        skipped_rows=dict(repairer.skipped_rows),
        scratch=scratch,
        line_width=len(layout.names),
        short_rows=repairer.short_rows,
        shifted_rows=repairer.shifted_rows,
    )


def _regular_blocks(
    held: bytes, blocks: Iterator[bytes], layout: Layout, repairer: RowRepairer
) -> Iterator[bytes]:
    for block in blocks:
        if len(block) < _TAIL_BYTES:
            held += block
        elif (rows := _count_if_regular(held, layout)) and len(held) <= rows * LONG_TEXT:
            repairer.row += rows
            yield held
            held = block
        else:
            repaired, unfinished = repairer.repair(held, is_last=False)
            yield repaired
            held = unfinished + block
    yield repairer.repair(held, is_last=True)[0]


def _count_if_regular(block: bytes, layout: Layout) -> int:
    """The number of lines if each is one row of the right width, with quotes around whole cells; else 0."""
    separator, width = layout.separator.encode(), len(layout.names)
    if width == 1 or separator == b" ":
        return 0
    is_mark = np.zeros(256, np.bool_)
    is_mark[list(separator + b'"\n')] = True
    marks = block.translate(None, bytes(np.flatnonzero(~is_mark).tolist()))
    rows = marks.count(b"\n")
    if b'"' in marks:
        text = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(text == ord('"'))
        if not (is_mark[text[quotes[::2] - 1]].all() and is_mark[text[quotes[1::2] + 1]].all()):
            return 0
        marks = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    return rows if marks == (separator * (width - 1) + b"\n") * rows else 0
