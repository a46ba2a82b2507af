"""The roles of a log's columns where names alone do not settle them, and what its sessions are made from."""

import re
from dataclasses import dataclass
from typing import Literal

from .choices import Choices
from .ids import NOBODY
from .names import DATES, LOG_NAMES, PER_USER_SESSIONS, spellings
from .roles import Roles, columns_error, find_dimensions, find_roles, missing_role, named_column
from .table import Table

Basis = Literal["session", "basket", "user"]

_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?", re.IGNORECASE)
_MOMENT = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{2,4}\b.*|1[3-9]\d{8}(\d{3}){0,2}")
_MOSTLY = 0.9


@dataclass(frozen=True)
class LogRoles:
    columns: Roles
    basis: Basis  # the role whose ids tell sessions apart
    per_user: bool  # a session id is unique only together with its user
    dimensions: list[int]
    other_users: list[int]  # further columns that name the visitor, by which they can be erased too


def find_log_roles(table: Table, choices: Choices) -> LogRoles:
    roles = find_roles(table, choices)
    if "time" not in choices.given and (time := _time_columns(table, roles)):
        roles["time"] = time
    if "time" not in roles and "time" not in choices.given:
        _note_unused_time(table, choices)
    # `order` is the order of the clicks where it numbers every row of a session; elsewhere it is a purchase.
    order = named_column(table, "order")
    if order is not None and (order,) not in roles.values():
        is_position = "session" in roles and _share(table, order, r"\d+(\.0)?") >= _MOSTLY
        role = "position" if is_position else "basket"
        if role not in choices.given:
            roles.setdefault(role, (order,))

    names = spellings(table.names[roles["session"][0]]) if "session" in roles else frozenset()
    per_user = bool(names & PER_USER_SESSIONS)
    if per_user and "user" not in roles and "user" not in choices.given:
        raise columns_error(
            table,
            "has session ids that are unique only together with their user. "
            f"Add {choices.option('user', 'NAME')}, or {choices.option('user', 'none')} to use them alone",
        )
    if "visitid" in names and "user" in roles:  # in Universal Analytics alone, it is the visit's start time
        per_user = "fullvisitorid" in spellings(table.names[roles["user"][0]])
    user_names = frozenset().union(*LOG_NAMES["user"])
    other_users = [
        column
        for column, name in enumerate(table.names)
        if spellings(name) & user_names and (column,) != roles.get("user")
    ]
    basis = _basis(table, roles, choices)
    return LogRoles(roles, basis, per_user and "user" in roles, find_dimensions(table, choices), other_users)


def _basis(table: Table, roles: Roles, choices: Choices) -> Basis:
    if "session" in roles:
        return "session"
    can_cut = "user" in roles and "time" in roles
    if "basket" in roles:
        # A click log names the order on its purchases alone; a list of orders names it on every row.
        cells = table.sample[roles["basket"][0]]
        if not can_cut or sum(cell.lower() not in NOBODY for cell in cells) >= _MOSTLY * len(cells):
            return "basket"
    if can_cut:
        return "user"
    missing = " and ".join(choices.option(role, "NAME") for role in ("user", "time") if role not in roles)
    raise missing_role(table, "session", choices, f", or {missing} to cut each user's events into sessions")


def _time_columns(table: Table, roles: Roles) -> tuple[int, ...]:
    parts = (named_column(table, part) for part in ("year", "month", "day"))
    date = tuple(column for column in parts if column is not None)
    if len(date) < 3:
        date = tuple(column for column, name in enumerate(table.names) if spellings(name) & DATES)[:1]
        date = date if "time" in roles else ()
    if "time" not in roles:
        return date
    is_clock = _share(table, roles["time"][0], _CLOCK) > 0.5
    return (*date, *roles["time"]) if is_clock and date != roles["time"] else roles["time"]


def _note_unused_time(table: Table, choices: Choices) -> None:
    for column, name in enumerate(table.names):
        if _share(table, column, _MOMENT) >= _MOSTLY:
            table.notes.append(
                f"The column {name!r} looks like a time. To sort by it, add {choices.option('time', name)}."
            )


def _share(table: Table, column: int, pattern: str | re.Pattern[str]) -> float:
    cells = table.sample[column]
    return sum(re.fullmatch(pattern, cell) is not None for cell in cells) / max(len(cells), 1)
