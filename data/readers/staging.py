"""Staging: the files of a log are loaded into one narrow DuckDB table, `events`, row for row."""

import string
from dataclasses import dataclass

from ...common.errors import PasbrError
from ..items import MAX_NAME_LENGTH
from .columns import LogRoles, customer_column, has_stand_in_titles, source_columns
from .names import LOGGED_FIELDS, normalise
from .table import Reason, Table
from .times import TimeSql, time_sql, time_text
from .values import NULL_SESSION_IDS, NULL_USER_IDS
from .workspace import Workspace, literal, trimmed

MAX_ROWS = 2_000_000_000  # row numbers are 32-bit
TEXT_ROLES = (
    "item",
    "type",
    "quantity",
    "currency",
    "usd_price",
    "cancelled",
    "category_name",
    *LOGGED_FIELDS,
)

# Values of `defect` that stop the read. The others are a `Reason`.
_ID_TOO_LONG, _OTHER_HEADER = 100, 101
FATAL_DEFECTS = {
    _ID_TOO_LONG: f"has a session, user or basket id longer than the limit of {MAX_NAME_LENGTH} characters.",
    _OTHER_HEADER: "is a second header, with the columns in another order. Split the file there.",
}

# The other columns are text.
_TYPES = {
    "defect": "TINYINT",
    "continues": "BOOLEAN",
    "fingerprint": "UBIGINT",
    **dict.fromkeys(("session", "user", "other_user", "customer", "basket"), "UBIGINT"),
    **dict.fromkeys(("time", "day_first", "month_first"), "BIGINT"),
    "position": "DOUBLE",
}


@dataclass(frozen=True)
class StagedFile:
    table: Table
    roles: LogRoles
    rows: slice  # of `events`


class Staging:
    """The table `events`, and which of its rows came from which file."""

    def __init__(self, workspace: Workspace, stable_hashes: bool) -> None:
        self.stable_hashes = stable_hashes
        self.files: list[StagedFile] = []
        self.notes: list[str] = []
        self.columns = {"defect"}  # only those that some file has, so that the table stays narrow
        self._workspace = workspace
        workspace.db.execute("CREATE TABLE events (defect TINYINT)")

    @property
    def rows(self) -> int:
        return self.files[-1].rows.stop if self.files else 0

    def add(self, table: Table, roles: LogRoles) -> None:
        if self.files:
            _check_alike(self.files[0], table, roles)
        columns, query = _select(table, roles, self.stable_hashes)
        for column in columns:
            if column not in self.columns:
                kind = _TYPES.get(column.rstrip(string.digits), "VARCHAR")
                self._workspace.db.execute(f'ALTER TABLE events ADD "{column}" {kind}')
                self.columns.add(column)
        end = self.rows + self._workspace.value(f"INSERT INTO events BY NAME {query}")
        if end > MAX_ROWS:
            raise PasbrError(f"The log has more than the limit of {MAX_ROWS:,} rows.")
        self.files.append(StagedFile(table, roles, slice(self.rows, end)))
        self.notes += table.notes
        if table.scratch:
            table.scratch.unlink()


def _check_alike(first: StagedFile, table: Table, roles: LogRoles) -> None:
    pair = f"{first.table.path} and {table.path} cannot be read as one log"
    if roles.sessions_by != first.roles.sessions_by:
        raise PasbrError(
            f"{pair}: one has sessions by {first.roles.sessions_by}, the other by {roles.sessions_by}."
        )
    if ("time" in roles.columns) != ("time" in first.roles.columns):
        raise PasbrError(f"{pair}: only one has times. Add --column time=none to go by row order.")


def _select(table: Table, roles: LogRoles, stable_hashes: bool) -> tuple[list[str], str]:
    """The columns of `events` that the file fills, and the query that gives them."""
    cell = {role: f"c{columns[0]}" for role, columns in roles.columns.items()}
    ids = {role: cell[role] for role in ("session", "user", "basket") if role in cell}
    parsed = {
        f'"{role}"': _hash_or_null(
            f"{role}_text", NULL_SESSION_IDS if role == "session" else NULL_USER_IDS, stable_hashes
        )
        for role in ids
    }
    texts = [f"{trimmed(text)} AS {role}_text" for role, text in ids.items()]
    columns = [*ids]
    if "position" in cell:
        parsed["position"] = f"try_cast({cell['position']} AS DOUBLE)"
        columns.append("position")
    selected = {column: f'"{column}"' for column in columns}
    selected |= {role: cell[role] for role in TEXT_ROLES if role in cell}
    if has_stand_in_titles(roles.columns):
        del selected["title"]
    selected |= {f"dimension{n}": f"c{column}" for n, column in enumerate(roles.dimensions)}

    for n, column in enumerate(roles.other_users if stable_hashes else ()):
        texts.append(f"{trimmed(f'c{column}')} AS other_user{n}_text")
        selected[f"other_user{n}"] = _hash_or_null(f"other_user{n}_text", NULL_USER_IDS, stable=True)
    if stable_hashes and (customer := customer_column(table, roles)) is not None:
        texts.append(f"{trimmed(f'c{customer}')} AS customer_text")
        selected["customer"] = _hash_or_null("customer_text", NULL_USER_IDS, stable=True)
    if time := roles.columns.get("time"):
        texts.append(f"{time_text(time)} AS time_text")
        times = _time_columns(time_sql(table, time, "time_text"))
        parsed |= {f'"{column}"': sql for column, sql in times.items()}
        selected |= {column: f'"{column}"' for column in times}
        # Cells are taken in the order of their names, so that files with reordered columns compare alike.
        used = source_columns(table, {role: roles.columns[role] for role in ("time", *ids)})
        rest = sorted((normalise(name), f"c{n}") for n, name in table.own_columns if n not in used)
        parts = [
            *(f'"{column}"' for column in (*ids, *times)),
            id_hash(cell["item"]),
            *(sql for _, sql in rest),
        ]
        selected["fingerprint"] = f"hash({', '.join(parts)})"

    selected["defect"] = _defect(table, roles, [f"{role}_text" for role in ids])
    if table.has_lists:
        selected["continues"] = "continues"

    query = f"SELECT *, {', '.join(texts)} FROM ({table.query})"
    query = f"SELECT *, {', '.join(f'{sql} AS {name}' for name, sql in parsed.items())} FROM ({query})"
    listing = ", ".join(f'{sql} AS "{name}"' for name, sql in selected.items())
    return list(selected), f"SELECT {listing} FROM ({query})"


def _defect(table: Table, roles: LogRoles, ids: list[str]) -> str:
    """SQL for the `Reason` or fatal defect that a row shows by itself; 0 for none."""
    too_long = " OR ".join(f"length({id}) > {MAX_NAME_LENGTH}" for id in ids)
    # Files that were joined end to end bring their headers along, and their byte order marks.
    names = ", ".join(
        literal(mark + name) for _, name in table.own_columns if name for mark in ("", "\ufeff")
    )
    columns = [roles.columns[role][0] for role in ("item", roles.sessions_by)]
    is_header = " AND ".join(f"{trimmed(f'c{column}')} IN ({names})" for column in columns)
    is_same = " AND ".join(
        f"trim(c{n}, ' \ufeff') = {literal(table.names[n])}"
        for n in sorted(source_columns(table, roles.columns))
    )
    return f"""CASE
        WHEN broken THEN {Reason.MALFORMED.value}
        WHEN {table.is_empty_row} THEN {Reason.EMPTY.value}
        WHEN {table.has_header} AND {is_header} THEN if({is_same}, {Reason.REPEATED_HEADER.value}, {_OTHER_HEADER})
        WHEN {too_long} THEN {_ID_TOO_LONG}
        ELSE 0 END"""


def _time_columns(sql: TimeSql) -> dict[str, str]:
    columns = {"time": sql.certain, "day_first": sql.day_first, "month_first": sql.month_first}
    return {column: expression for column, expression in columns.items() if expression != "NULL"}


def id_hash(text: str, stable: bool = False) -> str:
    """SQL that hashes an id to 64 bits. A stable hash is slower, and the same in every release of DuckDB."""
    if stable:
        return f"md5_number_upper({text})"
    # DuckDB's hash alone gives one value to many ids that differ only in every eighth byte, such as
    # 20240101-0000001 and 20240102-0000002. In a shifted copy those bytes fall elsewhere.
    return f"hash({text}, '....' || {text})"


def _hash_or_null(text: str, missing: frozenset[str], stable: bool) -> str:
    words = ", ".join(map(literal, sorted(missing)))
    is_missing = f"strlen({text}) <= {max(map(len, missing))} AND lower({text}) IN ({words})"
    return f"CASE WHEN {text} IS NULL OR ({is_missing}) THEN NULL ELSE {id_hash(text, stable)} END"
