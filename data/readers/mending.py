"""Rewriting irregular lines of a delimited file: blank, ragged, cut off, or with line breaks in a cell."""

import csv
import io
import itertools
import re
from collections import defaultdict

from .layout import Layout
from .reasons import Reason
from .text import CUT_CHARACTER

_TOTALS = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|total général|sum|summe|gesamt\w*|итого|合计|合計)"
    r"(:| \(.*\)|:? [\d,.]+( \w+)?)?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"\W+|.*: .*|\S+ \S+ .+")
_FOOTER_LINES = 4
_OPEN_QUOTE = "unexpected end of data"


class Mender:
    """Gives one row for each line. A line that is not data becomes an empty row and is set aside."""

    def __init__(self, layout: Layout, short_rows_ok: bool) -> None:
        self.row = 0  # of the next block's first line
        self.set_aside: dict[Reason, list[int]] = defaultdict(list)
        self.has_multiline_cells = False
        self._separator = layout.separator
        self._width = len(layout.names)
        self._widest = self._width + layout.trailing
        self._named_width = max((n + 1 for n, name in enumerate(layout.names) if name), default=1)
        self._empty_row = '""' + layout.separator * (self._width - 1) + "\n"
        self._short_rows_ok = short_rows_ok
        self._has_short_rows = False

    def mend(self, block: bytes, *, is_last: bool) -> tuple[bytes, bytes]:
        """The block made regular, and the lines of a quoted cell that goes on in the next block."""
        lines = io.StringIO(block.decode()).readlines()
        footer = _footer_start(lines) if is_last else len(lines)
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self._separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
        separator, separators, at = self._separator, self._width - 1, 0
        while at < len(lines):
            line = lines[at]
            if at < footer and line.count(separator) == separators and '"' not in line and not line.isspace():
                out.write(line)
                at += 1
                continue
            cells, used = self._parse(lines, at, is_last)
            if not used:
                break
            reason = Reason.CUT_OFF if cells is None else self._judge(cells, lines, at, at + used > footer)
            if cells and reason == Reason.KEPT:
                writer.writerow([*cells, *[""] * self._width][: self._width])
                self.has_multiline_cells |= used > 1
            elif reason != Reason.EMPTY:
                self.set_aside[reason].append(self.row + at)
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
        if len(lines) < 3:
            return False
        rows = sum(line.count(self._separator) == self._width - 1 for line in lines)
        return rows >= 3 and rows > 0.8 * len(lines)

    def _judge(self, cells: list[str], lines: list[str], at: int, in_footer: bool) -> Reason:
        filled = [text for cell in cells if (text := cell.strip(" \t\n\0\x1a"))]
        if not filled:
            return Reason.EMPTY
        is_alone = len(filled) == 1 < self._width and filled[0] == cells[0].strip()
        if in_footer and (_TOTALS.fullmatch(filled[0]) or (is_alone and _FOOTNOTE.fullmatch(filled[0]))):
            return Reason.TOTALS
        is_short = len(cells) < self._named_width
        # One empty cell too many may mean that an unquoted separator has shifted the others.
        is_long = len(cells) > self._widest or any(map(str.strip, cells[self._width :]))
        if not lines[at].endswith("\n"):
            if lines[at].endswith(CUT_CHARACTER):
                return Reason.CUT_OFF
            if is_short and not (self._short_rows_ok and self._has_short_rows):
                return Reason.CUT_OFF
            if not self._short_rows_ok and self._stops_early(cells[-1], lines[-21:-1]):
                return Reason.CUT_OFF
        self._has_short_rows |= is_short
        return Reason.MALFORMED if is_long or (is_short and not self._short_rows_ok) else Reason.KEPT

    def _stops_early(self, cell: str, above: list[str]) -> bool:
        """Whether the last cell is shorter than the times or UUIDs above it, which all have one length."""
        cells = [line.rpartition(self._separator)[2].strip(' "\n') for line in above]
        lengths = {len(text) if re.search(r"\d", text) else 0 for text in cells}
        return len(cells) >= 10 and len(lengths) == 1 and min(lengths) >= 10 and 0 < len(cell) < min(lengths)


def _footer_start(lines: list[str]) -> int:
    filled = (number for number in reversed(range(len(lines))) if re.search(r"\w", lines[number]))
    return min(itertools.islice(filled, _FOOTER_LINES), default=0)
