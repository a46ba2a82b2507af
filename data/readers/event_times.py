"""Each row's time, once the whole log has settled the order of day and month."""

import re

from ...common.errors import PasbrError
from .events import Events
from .reasons import Reason
from .times import plausible


def settle_time(events: Events) -> str | None:
    """SQL for the time, or None in a log without times. Rows that cannot be put in order are dropped."""
    if not events.has("time"):
        if events.has("position"):
            events.ledger.drop(events.array("position IS NULL"), Reason.BAD_POSITION)
        return None
    time = f'coalesce("time", {_date_order(events)})' if events.has("day_first") else '"time"'
    if events.has("day_first"):
        _refuse_year_first(events, time)
    events.ledger.drop(events.array(f"({plausible(time)}) IS NOT TRUE"), Reason.BAD_TIME)
    return f"coalesce({time}, 0)"


def _date_order(events: Events) -> str:
    if order := events.choices.given.get("date_order"):
        return {"dmy": "day_first", "mdy": "month_first"}[order]
    only_day_first = events.array("day_first IS NOT NULL AND month_first IS NULL")
    only_month_first = events.array("day_first IS NULL AND month_first IS NOT NULL")
    either = events.array("(day_first <> month_first) IS TRUE")
    if only_day_first.any() and only_month_first.any():
        raise PasbrError(
            f"{events.ledger.locate(only_day_first)} has the day before the month, but "
            f"{events.ledger.locate(only_month_first)} has the month first. Write all dates as 2024-01-31."
        )
    if either.any() and not only_day_first.any() and not only_month_first.any():
        readings = "SELECT [strftime(make_timestamp(t), '%-d %B %Y') FOR t IN [day_first, month_first]]"
        day_first, month_first = events.workspace.value(
            f"{readings} FROM events WHERE rowid = {either.argmax()}"
        )
        raise PasbrError(
            f"{events.ledger.locate(either)} has a date that could be {day_first} or {month_first}, and "
            "no other date settles it. Add --column date_order=dmy or --column date_order=mdy."
        )
    return "month_first" if only_month_first.any() else "day_first"


def _refuse_year_first(events: Events, time: str) -> None:
    """Read with the year last, 24-01-15 and 24-01-16 would be one day of two years."""
    file = events.staging.files[0]
    cell = next(iter(file.table.filled(file.roles.columns["time"][0])), "")
    if re.match(r"\d\d[./-]\d\d[./-]\d\d\b", cell):
        years, days = (f"count(DISTINCT {part}(make_timestamp({time})))" for part in ("year", "day"))
        if events.workspace.value(f"SELECT {years} > {days} FROM events"):
            raise PasbrError(
                f"{file.table.path} has dates such as {cell!r} that seem to start with the year. "
                "Write all dates as 2024-01-31."
            )
