"""What a shopper pays now, from an items file's prices, surcharges, discounts and the dates of its sales."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import MAX_PRICE
from .currencies import currencies, is_foreign, several_currencies
from .fields import FieldReader
from .table import Table
from .times import DAY, SECOND, SPREADSHEET_EPOCH, time_sql
from .values import NULL_SESSION_IDS, read_amounts, read_prices
from .workspace import Workspace

Floats, Mask = NDArray[np.float64], NDArray[np.bool_]

_PRICES = ("price", "sale_price", "regular_price")
_PERIOD = re.compile(r"\s*/\s*(?=\d{4}-|null$|$)")
_FAR_FUTURE = 1e10  # seconds
_NO_DATE = re.compile(r"0000-00-00.*")


@dataclass(frozen=True)
class Prices:
    """One value for each row. NaN is none."""

    now: Floats
    regular: Floats | None  # None where the file says nothing of sales
    is_foreign: Mask  # not in the currency that the user chose


def read_sales(
    path: Path,
    cells: Mapping[str, list[str]],
    rules: Mapping[str, Mask],
    reader: FieldReader,
    workspace: Workspace,
) -> Prices:
    amounts, foreign = _amounts(path, cells, reader)
    none = np.full(len(foreign), np.nan)
    price = amounts.get("price", none)
    if "surcharge" in amounts:
        price = (price + np.nan_to_num(amounts["surcharge"])).round(6)
    if not amounts.keys() & {"sale_price", "discount", "percent_off"}:
        return Prices(price, amounts.get("regular_price"), foreign)

    discount, sale = amounts.get("discount", none), amounts.get("sale_price", none)
    percent = np.where(rules["discount_in_percent"], discount, amounts.get("percent_off", none))
    percent = np.where(rules["sale_price_in_percent"], 100 - sale, percent)
    sale = np.where(discount > 0, (price - discount).round(6), sale)
    sale = np.where(percent > 0, (price * (1 - percent / 100)).round(2), sale)
    # Exports write 0, or the price again, for no sale.
    is_reduced = (sale > 0) & ~(sale >= price)
    is_reduced &= _is_running(path, cells, is_reduced, reader, workspace)
    regular = np.where(is_reduced, price, amounts.get("regular_price", none))
    return Prices(np.where(is_reduced, sale, price), regular, foreign)


def _amounts(
    path: Path, cells: Mapping[str, list[str]], reader: FieldReader
) -> tuple[dict[str, Floats], Mask]:
    """Parse each column of numbers. Also returns the rows in a currency that was not chosen."""
    options, amounts = reader.options, {}
    marks = set(cells.get("currency", ()))
    foreign = np.zeros(len(cells["item"]), bool)
    if others := {mark for mark in marks if is_foreign(mark, options)}:
        foreign |= [cell in others for cell in cells["currency"]]
    for role in filter(cells.__contains__, (*_PRICES, "surcharge", "discount", "percent_off")):
        distinct, codes, locate = reader.distinct(cells[role])
        if role in _PRICES:
            column = read_prices(role, distinct, options, reader.typed, locate, reader.notes)
        else:
            column = read_amounts([cell.rstrip("% ") for cell in distinct], options, reader.typed, locate)
        values = np.array(column.values, np.float64)
        amounts[role] = np.where(abs(values) <= MAX_PRICE, values, np.nan)[codes]
        marks.update(column.units)
        if "only_currency" in options.given:
            foreign |= np.array([is_foreign(unit, options) for unit in column.units], bool)[codes]
        if column.mark:  # it settles a lone `1.299` in the next column
            options = replace(options, given={**options.given, "decimal": column.mark})
    if "only_currency" not in options.given and len(found := currencies(marks)) > 1:
        raise several_currencies(path, found, options)
    return amounts, foreign


def _is_running(
    path: Path, cells: Mapping[str, list[str]], has_sale: Mask, reader: FieldReader, workspace: Workspace
) -> Mask:
    """Whether each row's sale is on now. An end without a time of day includes that day."""
    rows = np.flatnonzero(has_sale).tolist()
    if "sale_period" in cells:
        periods = [[*_PERIOD.split(cells["sale_period"][row].strip(), 1), ""] for row in rows]
        texts = [period[end] for end in (0, 1) for period in periods]
    else:
        ends = (cells.get(role) for role in ("sale_from", "sale_until"))
        texts = [column[row].strip() if column else "" for column in ends for row in rows]
    texts = ["" if text.lower() in NULL_SESSION_IDS or _NO_DATE.match(text) else text for text in texts]
    if not any(texts):
        return has_sale

    def problem(index: int, cause: str) -> PasbrError:
        where = reader.locate(rows[index % len(rows)])
        return PasbrError(f"{where} has a sale with the date {texts[index][:60]!r}, {cause}.")

    readings, is_filled = _readings(path, texts, workspace), np.array(texts, object) != ""
    if order := reader.options.given.get("date_order"):
        readings = {order: readings[order]}
    fitting = [times for times in readings.values() if not (np.isnan(times) & is_filled).any()]
    if not fitting:
        unread = max((np.isnan(times) & is_filled for times in readings.values()), key=np.argmax)
        raise problem(int(unread.argmax()), "which cannot be read. Write all dates as 2024-01-31")

    is_day = np.array(
        ["T" not in text for text in texts[len(rows) :]]
    )  # a spreadsheet adds midnight to a day
    now, results = time.time() * SECOND, []
    for starts, ends in (times.reshape(2, -1) for times in fitting):
        ends = np.where((ends % DAY == 0) & is_day, ends + DAY, ends)
        results.append((~(starts > now) & ~(ends <= now), ends > now))
    (is_on, ends_later), other = results[0], results[-1][0]
    if (differs := is_on != other).any():
        first = int(differs.argmax())
        hints = " or ".join(reader.options.option("date_order", order) for order in readings)
        raise problem(
            first if texts[first] else first + len(rows), f"whose day and month can be swapped. Add {hints}"
        )
    if later := np.count_nonzero(ends_later | (fitting[0][: len(rows)] > now)):
        reader.notes.append(
            f"{path.name}: sales that start or end later ({later:,}) change no price until it is read again."
        )
    running = np.zeros_like(has_sale)
    running[rows] = is_on
    return running


def _castable(text: str) -> str:
    """A feed's times have a zone but no seconds, and a spreadsheet's day numbers may lie far in the future."""
    if re.fullmatch(r"\d{5,7}([.,]\d+)?", text):
        seconds = (float(text.replace(",", ".")) - SPREADSHEET_EPOCH) * DAY / SECOND
        return f"{datetime(1970, 1, 1) + timedelta(seconds=round(min(seconds, _FAR_FUTURE)))}"
    return re.sub(r"(T\d\d:\d\d)(?=[-+Z])", r"\1:00", text)


def _readings(path: Path, texts: list[str], workspace: Workspace) -> dict[str, Floats]:
    """Epoch microseconds, with the day first and with the month first. NaN for what is no date."""
    distinct = list(dict.fromkeys(filter(None, texts)))
    sql = time_sql(Table(path, "", ["sale dates"], "", sample=[distinct]), (0,), "text")
    found = workspace.db.execute(
        f"""SELECT coalesce(certain, {sql.day_first}), coalesce(certain, {sql.month_first})
        FROM (SELECT text, {sql.certain} AS certain FROM (SELECT unnest(?::VARCHAR[]) AS text))""",
        [list(map(_castable, distinct))],
    ).fetchall()
    times = dict(zip(distinct, found, strict=True)) | {"": (math.nan, math.nan)}
    return dict(zip(("dmy", "mdy"), np.array([times[text] for text in texts], np.float64).T, strict=True))
