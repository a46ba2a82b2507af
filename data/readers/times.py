"""SQL that reads times as epoch microseconds. A time without a zone is taken as UTC."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from .table import Table
from .values import refuse_rounded_ids
from .workspace import literal, trimmed

SECOND = 1_000_000
DAY = 86_400 * SECOND
_LATEST = int(datetime(2200, 1, 1, tzinfo=UTC).timestamp()) * SECOND

_DAY_AND_MONTH = r"^(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)\b"
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_COMPACT_DATE = r"(199\d|20[0-3]\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?"
SPREADSHEET_EPOCH = 25_569  # 1970-01-01, in days since 1899-12-30
_TWELVE_HOUR = (" %I:%M:%S %p", " %I:%M %p", " %I:%M:%S.%f %p", " %I:%M:%S %p%z")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %H:%M:%S%z", *_TWELVE_HOUR)
_NAMED_DATES = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y", "%a %b %d %Y")
_SUMMER_ZONES = {
    "CEST": "+02",
    "EEST": "+03",
    "BST": "+01",
    "EDT": "-04",
    "CDT": "-05",
    "MDT": "-06",
    "PDT": "-07",
}


@dataclass(frozen=True)
class TimeSql:
    """Each gives NULL for a cell that it cannot read. The last two read dates such as 01/02/2024."""

    certain: str
    day_first: str = "NULL"
    month_first: str = "NULL"


def time_text(columns: tuple[int, ...]) -> str:
    """SQL that joins the columns of a time into one text."""
    cells = [f"c{column}" for column in columns]
    if len(cells) >= 3:
        cells[:3] = [" || '-' || ".join(f"trim({cell})" for cell in cells[:3])]
    if len(cells) == 2:
        # A spreadsheet may add midnight to a date.
        cells[0] = f"regexp_replace(trim({cells[0]}), '[ T]0?0:00(:00)?$', '')"
    return trimmed("(" + " || ' ' || ".join(cells) + ")")


def time_sql(table: Table, columns: tuple[int, ...], cell: str) -> TimeSql:
    """Build the parsers for `cell`, the SQL name of this file's `time_text`, from a sample of it."""
    sample = table.filled(columns[0])
    short = (text for text in sample if len(text) < 12)
    refuse_rounded_ids(short, f"The column {table.names[columns[0]]!r} of {table.path}")
    certain = f"""CASE
        WHEN regexp_matches({cell}, '^\\d{{4}}[-/.]\\d\\d?[-/.]') THEN {_iso(cell)}
        WHEN regexp_full_match({cell}, '\\d+([.,]\\d+)?([eE]\\+?\\d+)?') THEN {_number(cell, sample)}
        WHEN regexp_matches({cell}, '^\\d{{8}}[ T]') THEN {_compact_with_clock(cell)}
        WHEN regexp_matches({cell}, '[A-Za-z]{{3}}') THEN {_named_month(cell)} END"""
    example = next((match for text in sample if (match := re.match(_DAY_AND_MONTH, text))), None)
    if example is None:
        return TimeSql(certain)
    # The file's usual form is read directly, which is ten times quicker than rewriting each cell.
    mark, year = example.string[example.end(1)], "%Y" if len(example[3]) == 4 else "%y"
    clocks = [clock for clock in _CLOCKS if _fits(example.string[example.end() :], clock)] or [""]
    dmy, mdy = (
        _parse(cell, [mark.join([*parts, year]) + clocks[0]]) for parts in (("%d", "%m"), ("%m", "%d"))
    )
    # `%Y` also takes a year of two digits, and puts it in the first century.
    dmy, mdy = (f"nullif(greatest({time}, -1), -1)" for time in (dmy, mdy))
    day_first, month_first = _reordered(cell, r"\3-\2-\1"), _reordered(cell, r"\3-\1-\2")
    return TimeSql(
        certain,
        f"coalesce({dmy}, CASE WHEN {mdy} IS NULL THEN {day_first} END)",
        f"coalesce({mdy}, CASE WHEN {dmy} IS NULL THEN {month_first} END)",
    )


def _fits(text: str, form: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.strptime(text, form))
    return False


def plausible(time: str) -> str:
    """An SQL condition that rules out stand-ins such as 0001-01-01 and 9999-12-31."""
    return f"{time} BETWEEN 0 AND {_LATEST}"


def _parse(text: str, formats: list[str]) -> str:
    return f"epoch_us(try_strptime({text}, [{', '.join(map(literal, formats))}]))"


def _tidy(text: str) -> str:
    """Rewrites zones and fractions to the forms that DuckDB reads."""
    for name, offset in _SUMMER_ZONES.items():
        text = f"replace({text}, ' {name}', '{offset}')"
    text = rf"regexp_replace({text}, ' ?(?:GMT|UTC)?([+-]\d\d:?(?:\d\d)?)(?: \(.*\))?$', '\1')"
    text = rf"regexp_replace({text}, '(:\d\d),(\d)', '\1.\2')"
    return rf"regexp_replace({text}, ' (?:GMT|UTC)$|[, \x{{a0}}\x{{202f}}]+', ' ', 'g')"


def _iso(text: str) -> str:
    # A cast to plain TIMESTAMP would drop the zone without applying it.
    tidy = _tidy(rf"regexp_replace({text}, '^(\d+)[/.](\d+)[/.]', '\1-\2-')")
    as_is, tidied = (f"epoch_us(try_cast({form} AS TIMESTAMPTZ))" for form in (text, tidy))
    twelve_hour = ["%Y-%m-%d" + clock for clock in _TWELVE_HOUR]
    common = _parse(text, ["%Y-%m-%d %H:%M:%S %z", twelve_hour[0]])
    return f"coalesce({as_is}, {common}, {tidied}, {_parse(tidy, twelve_hour)})"


def _reordered(cell: str, order: str) -> str:
    full_year = rf"regexp_replace({cell}, '^(\d+[./-] ?\d+[./-] ?)(\d\d)\b', '\120\2')"
    iso = _iso(f"regexp_replace({full_year}, '{_DAY_AND_MONTH}', '{order}')")
    return f"CASE WHEN regexp_matches({cell}, '{_DAY_AND_MONTH}') THEN {iso} END"


def _named_month(cell: str) -> str:
    spaced = _tidy(rf"regexp_replace({cell}, '^(\d+)[-/]([A-Za-z]+)[-/](\d+):?', '\1 \2 \3 ')")
    return _parse(f"trim({spaced})", [date + clock for date in _NAMED_DATES for clock in _CLOCKS])


def _compact_with_clock(cell: str) -> str:
    return _iso(
        rf"regexp_replace(regexp_replace({cell}, '^(....)(..)(..)', '\1-\2-\3'), 'T(\d\d)(\d\d)', 'T\1:\2:')"
    )


def _number(cell: str, sample: list[str]) -> str:
    numbers = [text for text in sample if re.fullmatch(r"[\d.,]+", text)]
    if numbers and all(re.fullmatch(_COMPACT_DATE, text) for text in numbers):
        return _parse(cell, [_COMPACT[len(numbers[0])]])
    number = f"try_cast(replace({cell}, ',', '.') AS DOUBLE)"
    if numbers and all(re.fullmatch(r"[34]\d{4}([.,]\d+)?", text) for text in numbers):
        return f"try_cast(round(({number} - {SPREADSHEET_EPOCH}) * {DAY}, -3) AS BIGINT)"
    # Seconds, milliseconds, microseconds or nanoseconds: no two overlap between 1973 and 5138.
    scale = f"""CASE WHEN {number} < 1e11 THEN 1e6 WHEN {number} < 1e14 THEN 1e3
        WHEN {number} < 1e17 THEN 1 ELSE 1e-3 END"""
    return f"try_cast({number} * {scale} AS BIGINT)"
