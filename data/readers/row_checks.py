"""Tests on a single line of CSV, against its header and its first rows: is it a footer, or has it lost a cell?"""

import re

from .names import ColumnOptions

_TOTALS = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|total général|sum|summe|gesamt\w*|итого|合计|合計)"
    r"(:| \(.*\)|:? [\d,.]+( \w+)?)?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"\W+|.*: .*|\S+ \S+ .+")
_AMOUNT = re.compile(r"\W{0,3}\d[\d.,]*( ?[A-Z]{3}|\W{0,3})")
_PADDING = " \t\n\0\x1a"


class RowChecks:
    def __init__(
        self, names: list[str], rows: list[list[str]], options: ColumnOptions, is_items_file: bool
    ) -> None:
        self.is_items_file = is_items_file
        self._pads = "short_rows" in options.given
        self._width = len(names)

        def columns(*roles: str) -> set[int]:
            return {
                n for n, name in enumerate(names) if any(options.matches_role(role, name) for role in roles)
            }

        self._ids, self._labels = columns(options.key_role), columns("brand", "category", "title")
        self.prose = columns("description") if is_items_file else set[int]()
        whole = [row for row in rows if len(row) == len(names)]
        self._keeps_empty_ends = any(row[0] and not row[-1] for row in whole if names[-1])
        # For each column: {True} if it has only amounts, and {False} if it has none.
        self._kinds = [{_is_amount(row[n]) for row in whole if row[n]} for n in range(len(names))]

    def is_footer(self, cells: list[str]) -> bool:
        """For one of the last lines, which is not empty. A brand or an item may be called Total too."""
        filled = {n: text for n, cell in enumerate(cells) if (text := cell.strip(_PADDING))}
        first, *others = filled
        if not _TOTALS.fullmatch(filled[first]):
            return first == 0 and not others and self._width > 1 and bool(_FOOTNOTE.fullmatch(filled[first]))
        if self.is_items_file and any(filled[n][0].isalpha() for n in self._labels & {*others}):
            return False
        return (
            first in self._ids
            or self._ids.isdisjoint(others)
            or not (self.is_items_file or first in self._labels)
        )

    def may_be_shifted(self, cells: list[str]) -> bool:
        """Whether a row that is too short may lack another cell than its last ones.

        It may if the file's other rows keep their empty last cells, or if a cell suits the next column and not
        its own.
        """
        if self._pads or len(cells) == 1:
            return False
        kinds = ((n, _is_amount(text)) for n, cell in enumerate(cells) if (text := cell.strip(_PADDING)))
        return self._keeps_empty_ends or any(
            self._kinds[n] == {not kind} and self._kinds[n + 1] == {kind} for n, kind in kinds
        )


def _is_amount(cell: str) -> bool:
    return _AMOUNT.fullmatch(cell) is not None
