"""Column mapping: which column has which role, from its name and a sample of its cells."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from ...common.errors import PasbrError
from ..items import FIELDS
from .names import (
    CATEGORY_IDS,
    CATEGORY_NAMES,
    CUSTOMERS,
    DATES,
    EXTRA_ROLES,
    LOG_ALIASES,
    PAGES,
    PER_USER_SESSIONS,
    ColumnOptions,
    EventKind,
    event_kind,
    name_variants,
    normalise,
)
from .platforms.events import LogExport
from .table import Table
from .values import NULL_USER_IDS, refuse_rounded_ids

# A role's columns, from 0. A time may have several, such as a date and a time of day, and so may
# a role of a platform's items file.
Roles = dict[str, tuple[int, ...]]

_ID_ROLES = ("session", "user", "basket", "item")

SessionsBy = Literal["session", "basket", "user"]

_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?", re.IGNORECASE)
_TIMESTAMP = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{2,4}\b.*|1[3-9]\d{8}(\d{3}){0,2}")
_MIN_SHARE = 0.9
_MAX_TYPES = 100
_VIEWS = (EventKind.VIEW, EventKind.LIST_CLICK)


def find_roles(table: Table, options: ColumnOptions, known: Roles, *, by_alias: bool = True) -> Roles:
    """Map roles to columns: by the user's options, then as `known` from a platform, then by the best alias."""
    roles = {role: _given(table, role, options) for role in options.aliases if role in options.given}
    roles = known | roles
    taken = source_columns(table, roles)
    if "title" not in roles:  # a description may have to give it
        taken -= set(known.get("description", ())[:1])
    free = {n: name_variants(name) for n, name in table.own_columns if n not in taken and by_alias}
    for role, ranks in options.aliases.items():
        if role in roles:
            continue
        candidates = (found for rank in ranks if (found := [n for n in free if free[n] & rank]))
        best = next(candidates, [])
        if len(best) > 1:
            hints = " or ".join(options.option(role, _name_or_number(table, column)) for column in best)
            problem = f"has {len(best)} columns that could be the {role}. Add {hints}"
            if role not in EXTRA_ROLES and (role == "item" or not known):
                raise columns_error(table, problem)
            table.notes.append(f"{table.path.name} {problem}.")
            best = []
        roles[role] = tuple(best)
        if role == "title" and best and best[0] in known.get("description", ()):
            roles[role] = known["description"]
    for role in ("regular_price", "sale_price"):
        if (
            role in roles and roles[role] == roles["price"]
        ):  # the only price there is, is what the shopper pays
            roles[role] = ()
    if not roles[options.key_role]:
        raise missing_role(table, options.key_role, options)
    roles = {role: roles[role] for role in (*options.aliases, *known) if roles[role]}
    names = (name for name, field in FIELDS.items() if field.kind == "name" and name not in EXTRA_ROLES)
    for role in (*_ID_ROLES, *names):
        for column in roles.get(role, ()):
            refuse_rounded_ids(table.filled(column), f"The column {table.names[column]!r} of {table.path}")
    if "category" in roles and "category" not in (*options.given, *known):
        roles |= _category_name(table, roles, options)
    return roles


def _category_name(table: Table, roles: Roles, options: ColumnOptions) -> Roles:
    """Beside category ids, the column that names them. A code does if it is made of words."""
    ids, used = table.names[roles["category"][0]], source_columns(table, roles)
    free = {n: name_variants(name) for n, name in table.own_columns if n not in used}
    found = [n for n in free if free[n] & CATEGORY_NAMES] or [
        n for n in free if "categorycode" in free[n] and _share(table, n, r"\D*") >= _MIN_SHARE
    ]
    if not found or not name_variants(ids) & CATEGORY_IDS:
        return {}
    table.notes.append(
        f"The categories of {ids!r} go by their names in {table.names[found[0]]!r}. "
        f"To keep the ids, add {options.option('category', ids)}."
    )
    return {"category_name": (found[0],)}


def find_dimensions(table: Table, options: ColumnOptions) -> list[int]:
    matches = {name: matching_columns(table, name) for name in options.dimensions}
    for name, columns in matches.items():
        if len(columns) != 1:
            raise columns_error(
                table, f"has {len(columns) or 'no'} columns that --dimension {name!r} could mean"
            )
    return [columns[0] for columns in matches.values()]


def role_names(table: Table, roles: Roles, joint: str = "+") -> dict[str, str]:
    return {role: joint.join(table.names[column] for column in columns) for role, columns in roles.items()}


def source_columns(table: Table, roles: Roles) -> set[int]:
    """The file's own columns that these roles read."""
    return {source for columns in roles.values() for n in columns for source in table.derived.get(n, (n,))}


def unused_columns(table: Table, used: Collection[int]) -> list[str]:
    return [name for column, name in table.own_columns if name and column not in used]


def named_column(table: Table, name: str) -> int | None:
    return next((column for column, found in table.own_columns if name in name_variants(found)), None)


def missing_role(table: Table, role: str, options: ColumnOptions, otherwise: str = "") -> PasbrError:
    option = options.option(role, "NAME" if table.has_header else "NUMBER")
    return columns_error(table, f"has no column for the {role}. Add {option}{otherwise}")


def columns_error(table: Table, problem: str) -> PasbrError:
    if table.has_header:
        listing = "Its columns are: " + ", ".join(f"{n + 1} {name[:60]!r}" for n, name in table.own_columns)
    else:
        firsts = (f"{n + 1} {''.join(cells[:1])[:40]!r}" for n, cells in enumerate(table.sample))
        listing = "It has no header. Its first row is: " + ", ".join(firsts)
    return PasbrError(f"{table.path} {problem}.\n{listing}.")


def matching_columns(table: Table, text: str) -> list[int]:
    """The columns that the user can mean: by exact name, else by number, else by a loosely spelled name."""
    names = table.own_columns
    return (
        [column for column, name in names if name == text]
        or [column for column, _ in names if str(column + 1) == text.strip()]
        or [column for column, name in names if normalise(text) and normalise(name) == normalise(text)]
        or [
            column
            for column, name in names
            if normalise(text) and normalise(name.rpartition(".")[2]) == normalise(text)
        ]
    )


def _given(table: Table, role: str, options: ColumnOptions) -> tuple[int, ...]:
    text = options.given[role]
    matches = [matching_columns(table, text)]
    if not matches[0] and normalise(text) in ("", "none"):
        return ()
    if not matches[0] and role == "time":
        matches = [matching_columns(table, part) for part in text.split("+")]
    if not all(matches):
        raise columns_error(table, f"has no column {text!r}, which {options.option(role, text)} names")
    if any(len(columns) > 1 for columns in matches):
        raise columns_error(
            table, f"has several columns {text!r}. Give the number: {options.option(role, 'NUMBER')}"
        )
    return tuple(columns[0] for columns in matches)


def has_stand_in_titles(roles: Roles) -> bool:
    return "title" in roles and roles["title"] == roles.get("description")


def _name_or_number(table: Table, column: int) -> str:
    name = table.names[column]
    return name if table.names.count(name) == 1 else str(column + 1)


@dataclass(frozen=True)
class LogRoles:
    columns: Roles
    sessions_by: SessionsBy  # the role whose ids tell sessions apart
    per_user: bool  # a session id is unique only together with its user
    dimensions: list[int]
    other_users: list[int]  # further columns that name the visitor, by which they can be erased too
    platform: LogExport | None
    has_pages: bool  # some rows are about pages, and need not name an item


def customer_column(table: Table, roles: LogRoles) -> int | None:
    """The column with the shop's own id for a customer. A cookie's id could equal somebody else's."""
    users = [
        column
        for column in (*roles.columns.get("user", ()), *roles.other_users)
        if column not in table.derived
    ]
    users += source_columns(table, {"user": roles.columns["user"]}) if "user" in roles.columns else ()
    found = (column for names in CUSTOMERS for column in users if name_variants(table.names[column]) & names)
    return next(found, None)


def find_log_roles(
    table: Table, options: ColumnOptions, platform: LogExport | None = None, known: Roles | None = None
) -> LogRoles:
    """Map a log's roles, using the cells where names are not enough, and choose what defines a session."""
    known = known or {}
    roles = find_roles(
        table, options, known, by_alias=not (platform and platform.is_orders and "item" in known)
    )
    if "type" not in roles and "type" not in options.given:
        roles |= _type_by_values(table, roles)
    if "time" not in options.given and (time := _time_columns(table, roles)):
        roles["time"] = time
    if "time" not in roles and "time" not in options.given:
        _note_unused_time(table, options)
    # `order` is the order of the clicks where it numbers every row of a session; elsewhere it is a purchase.
    order = named_column(table, "order")
    if order is not None and (order,) not in roles.values():
        is_position = "session" in roles and _share(table, order, r"\d+(\.0)?") >= _MIN_SHARE
        role = "position" if is_position else "basket"
        if role not in options.given:
            roles.setdefault(role, (order,))

    names = name_variants(table.names[roles["session"][0]]) if "session" in roles else frozenset()
    per_user = bool(names & PER_USER_SESSIONS)
    if per_user and "user" not in roles and "user" not in options.given:
        raise columns_error(
            table,
            "has session ids that are unique only together with their user. "
            f"Add {options.option('user', 'NAME')}, or {options.option('user', 'none')} to use them alone",
        )
    per_user |= bool(platform and platform.sessions_per_user and "session" in known)
    if "visitid" in names and "user" in roles:  # in Universal Analytics alone, it is the visit's start time
        per_user = "fullvisitorid" in name_variants(table.names[roles["user"][0]])
    user_names = frozenset().union(*LOG_ALIASES["user"])
    other_users = [
        column
        for column, name in table.own_columns
        if name_variants(name) & user_names and (column,) != roles.get("user")
    ]
    sessions_by = _sessions_by(table, roles, options, is_tracked=bool(platform and not platform.is_orders))
    has_pages = platform is not None or any(name_variants(name) & PAGES for name in table.names)
    dimensions = find_dimensions(table, options)
    return LogRoles(
        roles, sessions_by, per_user and "user" in roles, dimensions, other_users, platform, has_pages
    )


def _type_by_values(table: Table, roles: Roles) -> Roles:
    """A column of any name is the type if it holds views beside other known event types, and little else."""
    found = []
    used = source_columns(table, roles)
    for column, name in table.own_columns:
        cells = Counter(table.filled(column)) if column not in used else Counter()
        if len(cells) > _MAX_TYPES:
            continue
        kinds = Counter[EventKind]()
        for cell, count in cells.items():
            kinds[event_kind(cell)] += count
        unknown = kinds.pop(EventKind.UNKNOWN, 0)
        # Words such as `search`, `detail` and `cart` alone may as well name pages.
        has_views = any(event_kind(cell) in _VIEWS and re.search("(?i)view|click", cell) for cell in cells)
        if not has_views or len(kinds) < 2 or unknown > kinds.total() or name_variants(name) & PAGES:
            continue
        if kinds.total() >= _MIN_SHARE * cells.total():
            found.append(column)
        else:
            table.notes.append(
                f"The column {name!r} looks like the event type. To use it, add --column type={column + 1}."
            )
    if len(found) > 1:
        hints = " or ".join(f"--column type={column + 1}" for column in found)
        raise columns_error(table, f"has {len(found)} columns that could be the type. Add {hints}")
    return {"type": tuple(found)} if found else {}


def _sessions_by(table: Table, roles: Roles, options: ColumnOptions, *, is_tracked: bool) -> SessionsBy:
    if "session" in roles:
        return "session"
    can_cut = "user" in roles and "time" in roles
    if "basket" in roles and not (
        is_tracked and can_cut
    ):  # a tracker may write a file for each type of event
        # A click log names the order on its purchases alone; a list of orders names it on every row.
        cells = table.sample[roles["basket"][0]]
        if not can_cut or sum(cell.lower() not in NULL_USER_IDS for cell in cells) >= _MIN_SHARE * len(cells):
            return "basket"
    if can_cut:
        return "user"
    missing = " and ".join(options.option(role, "NAME") for role in ("user", "time") if role not in roles)
    raise missing_role(table, "session", options, f", or {missing} to cut each user's events into sessions")


def _time_columns(table: Table, roles: Roles) -> tuple[int, ...]:
    parts = (named_column(table, part) for part in ("year", "month", "day"))
    date = tuple(column for column in parts if column is not None)
    if len(date) < 3:
        date = tuple(column for column, name in enumerate(table.names) if name_variants(name) & DATES)[:1]
        date = date if "time" in roles else ()
    if "time" not in roles:
        return date
    is_clock = _share(table, roles["time"][0], _CLOCK) > 0.5
    return (*date, *roles["time"]) if is_clock and date != roles["time"] else roles["time"]


def _note_unused_time(table: Table, options: ColumnOptions) -> None:
    for column, name in enumerate(table.names):
        if _share(table, column, _TIMESTAMP) >= _MIN_SHARE:
            table.notes.append(
                f"The column {name!r} looks like a time. To sort by it, add {options.option('time', name)}."
            )


def _share(table: Table, column: int, pattern: str | re.Pattern[str]) -> float:
    """The share of the sampled cells that match `pattern`."""
    cells = table.sample[column]
    return sum(re.fullmatch(pattern, cell) is not None for cell in cells) / max(len(cells), 1)
