"""Parsing of cells: ids, labels, prices and quantities.

Ids stay text, so `007`, `7` and `NA` are three items. Amounts are as people write them: `$9.99`, `12,50 €`.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ...common.errors import PasbrError
from ..items import MAX_PRICE
from .names import ColumnOptions

Locate = Callable[[int], str]  # from a cell's index to its file and line, for messages

# What exports and buggy pages write for a missing value, in lower case. The sets differ because
# `NA` can be a real item or session id, but not a user's or an order's.
NULL_IDS = frozenset({"", "\\n", "(not set)"})
NULL_SESSION_IDS = NULL_IDS | {"null", "undefined", "none", "nan", "-1"}
NULL_USER_IDS = NULL_SESSION_IDS | {"na", "n/a", "#n/a", "-", "guest", "anonymous", "unknown"}

_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.\s]\d{3})+")
_WHOLE_FLOAT = re.compile(r"\d+\.0")
_EXCEL_TEXT = re.compile(r'="(.*)"')
_RECORD = re.compile(r"""\[?\s*\{\s*["']""")
GUARDED_ID = re.compile(r"'[\d=+\-@]")  # against a spreadsheet, which would make it a number or a formula
SQL_NULL = "NULL"
_PADDING = " \t\n\xa0\0"

_WORDS = "kr|zł|kč|ft|rs|rp|fr|lei|руб|грн|eur|euros?|usd|gbp|pcs?|r|円|元"
_UNIT = rf"(?:[A-Z]{{0,3}}[$€£¥₹₽₩₺₪₫฿₴₱₦]|[A-Z]{{3}}|(?i:{_WORDS}))\.?"
_AMOUNT = re.compile(
    rf"(?P<sign>[-(]?) ?(?P<before>{_UNIT})? ?(?P<inner_sign>[-+]?)(?P<digits>[.,]?\d[\d.,' ]*?)"
    rf"(?P<exponent>[eE][-+]?\d+)?(?:[.,]--?)? ?(?P<after>{_UNIT})?(?P<last_sign>[-)]?)"
)
_PLAIN = re.compile(r"[0-9]{1,20}\.[0-9][0-9]?")  # most prices, which skip the full pattern
# The digits of a number with each decimal mark. Indian grouping has pairs: 1,29,999.
_FORMS = {
    "point": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d\d)*([,' ]\d{3})+)(\.\d*)?"),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}
_MARKS = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
_UNKNOWN = NULL_USER_IDS - {"-1"} | {"inf", "-inf", "+inf", "infinity", "-infinity"}


def refuse_rounded_ids(cells: Iterable[str], where: str) -> None:
    if rounded := next(filter(_ROUNDED.fullmatch, cells), None):
        raise PasbrError(
            f"{where} has values such as {rounded}: long numbers that a spreadsheet or a float has "
            "rounded, so that different ones look the same. Export it again with this column as text."
        )


def refuse_nested_ids(cells: Iterable[str], where: str) -> None:
    if nested := next(filter(_RECORD.match, cells), None):
        raise PasbrError(
            f"{where} has values such as {nested[:60]!r}: whole records that are not valid JSON, or that stand "
            "among plain ids. Export the ids in a column of their own."
        )


def clean_ids(cells: list[str]) -> list[str]:
    """Strip padding and spreadsheet artefacts. A missing id becomes ""."""
    ids = stripped_ids(cells)
    return [id[:-2] for id in ids] if are_whole_floats(ids) else ids


def stripped_ids(cells: Iterable[str]) -> list[str]:
    return [id if (id := cell.strip(_PADDING))[:1] not in "\\(=" else _unwrapped(id) for cell in cells]


def are_whole_floats(ids: Iterable[str]) -> bool:
    """A data frame writes a column of whole numbers that has gaps as 7.0, while the shop's pages send 7."""
    return all(_WHOLE_FLOAT.fullmatch(id) for id in ids if id)


def _unwrapped(id: str) -> str:
    return "" if id.lower() in NULL_IDS else _EXCEL_TEXT.sub(r"\1", id) if id[0] == "=" else id


def clean_labels(cells: list[str]) -> list[str | None]:
    """Clean categories, titles and the like as ids are, and normalise them to NFC. Missing is None."""
    labels = clean_ids(cells)
    return [None if label in ("", SQL_NULL) else unicodedata.normalize("NFC", label) for label in labels]


def id_warnings(ids: list[str]) -> list[str]:
    """Warn of ids that are kept as they are, though they may not be what the shop's pages send."""
    notes = []
    if odd := [id for id in ids if 2 < len(id) < 10 and id.lower() in NULL_USER_IDS]:
        notes.append(f"{odd[0]!r} is read as an item id. If it stands for no item, empty those cells.")
    if 2 * len(grouped := list(filter(_GROUPED.fullmatch, ids))) > len(ids):
        notes.append(
            f"Item ids such as {grouped[0]!r} look like formatted numbers, and keep their separators."
        )
    return notes


@dataclass(frozen=True)
class Amounts:
    values: list[float]  # NaN where there is none
    unreadable: list[int]  # the indices of cells that hold something else
    units: list[str]  # each cell's currency sign or code, or ""
    mark: str | None  # the decimal mark, if the cells show it


def read_amounts(cells: list[str], options: ColumnOptions, typed: bool, locate: Locate) -> Amounts:
    """Parse a column of numbers, inferring from all its cells whether `1,299` is 1299 or 1.299."""
    units = [""] * len(cells)
    parses = [_parses(cell, units, index) for index, cell in enumerate(cells)]
    marks = {mark for by_mark in parses if len(by_mark) == 1 for mark in by_mark}
    if not marks and (typed or {"$", "£", "¥"}.intersection(units)):
        marks = {"point"}
    mark = options.given.get("decimal") or (marks.pop() if len(marks) == 1 else None)

    values, unreadable = [], []
    for index, by_mark in enumerate(parses):
        if len(set(by_mark.values())) > 1 and mark is None:
            raise PasbrError(
                f"{locate(index)} has {cells[index]!r}, which could be {by_mark['point']:g} or "
                f"{by_mark['comma']:g}. Name the decimal mark: {options.option('decimal', 'point')} or "
                f"{options.option('decimal', 'comma')}."
            )
        values.append(by_mark.get(mark or "", next(iter(by_mark.values()), math.nan)))
        if not by_mark and cells[index].strip().lower() not in _UNKNOWN:
            unreadable.append(index)
    return Amounts(values, unreadable, units, mark)


def read_prices(
    role: str, cells: list[str], options: ColumnOptions, typed: bool, locate: Locate, notes: list[str]
) -> Amounts:
    """Parse a column of prices. One that is missing, unreadable or out of range is NaN."""
    amounts = read_amounts(cells, options, typed, locate)
    if amounts.unreadable:
        first = amounts.unreadable[0]
        if len(amounts.unreadable) > 2 and 2 * len(amounts.unreadable) > sum(map(bool, cells)):
            raise PasbrError(
                f"{locate(first)} has the {role} {cells[first][:60]!r}, and most others are not numbers "
                f"either. Name the right column with {options.option(role, 'NAME')}, or use "
                f"{options.option(role, 'none')}."
            )
        notes.append(f"Prices that are not numbers, such as {cells[first][:60]!r}, are taken as unknown.")
    values = [value + 0.0 if 0 <= value <= MAX_PRICE else math.nan for value in amounts.values]
    return replace(amounts, values=values)


def _parses(cell: str, units: list[str], index: int) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it. Its unit goes into `units[index]`."""
    if _PLAIN.fullmatch(cell):
        return {"point": float(cell)}
    text = unicodedata.normalize("NFKC", cell).replace("’", "'").replace("−", "-").strip().lstrip("'")
    match = _AMOUNT.fullmatch(text) if len(text) < 64 else None
    if match is None:
        return {}
    units[index] = match["after"] or match["before"] or ""
    sign = -1 if match["sign"] or match["inner_sign"] == "-" or match["last_sign"] else 1
    digits, exponent = match["digits"].strip(), match["exponent"] or ""
    return {
        mark: sign * float(digits.translate(_MARKS[mark]) + exponent)
        for mark, form in _FORMS.items()
        # Thousands are never marked before an exponent.
        if form.fullmatch(digits)
        and not (exponent and digits.translate(_MARKS[mark]).isdigit() != digits.isdigit())
    }
