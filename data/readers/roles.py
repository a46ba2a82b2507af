"""Which column fills which role."""

from ...common.errors import PasbrError
from .choices import Choices
from .ids import refuse_rounded_ids
from .names import plain, spellings
from .table import Table

# A role's columns, from 0. Only a time has several: a date and a time of day, or a year, a month and a day.
Roles = dict[str, tuple[int, ...]]

_ID_ROLES = ("session", "user", "basket", "item", "category", "group")
_TITLE_LENGTH = 200


def find_roles(table: Table, choices: Choices) -> Roles:
    roles = {role: _given(table, role, choices) for role in choices.usual if role in choices.given}
    taken = {column for columns in roles.values() for column in columns}
    free = {
        column: spellings(name)
        for column, name in enumerate(table.names)
        if column not in taken and not _is_prose(table, column)
    }
    for role, ranks in choices.usual.items():
        if role in roles:
            continue
        candidates = (found for rank in ranks if (found := [n for n, names in free.items() if names & rank]))
        best = next(candidates, [])
        if len(best) > 1:
            options = " or ".join(choices.option(role, _handle(table, column)) for column in best)
            raise columns_error(table, f"has {len(best)} columns that could be the {role}. Add {options}")
        roles[role] = tuple(best)
    if not roles["item"]:
        raise missing_role(table, "item", choices)
    roles = {role: roles[role] for role in choices.usual if roles[role]}
    for role in _ID_ROLES:
        for column in roles.get(role, ()):
            refuse_rounded_ids(table.filled(column), f"The column {table.names[column]!r} of {table.path}")
    return roles


def find_dimensions(table: Table, choices: Choices) -> list[int]:
    matches = {name: matching_columns(table, name) for name in choices.dimensions}
    for name, columns in matches.items():
        if len(columns) != 1:
            raise columns_error(
                table, f"has {len(columns) or 'no'} columns that --dimension {name!r} could mean"
            )
    return [columns[0] for columns in matches.values()]


def role_names(table: Table, roles: Roles) -> dict[str, str]:
    return {role: "+".join(table.names[column] for column in columns) for role, columns in roles.items()}


def named_column(table: Table, name: str) -> int | None:
    return next((column for column, found in enumerate(table.names) if name in spellings(found)), None)


def missing_role(table: Table, role: str, choices: Choices, otherwise: str = "") -> PasbrError:
    option = choices.option(role, "NAME" if table.has_header else "NUMBER")
    return columns_error(table, f"has no column for the {role}. Add {option}{otherwise}")


def columns_error(table: Table, problem: str) -> PasbrError:
    if table.has_header:
        listing = "Its columns are: " + ", ".join(
            f"{n + 1} {name[:60]!r}" for n, name in enumerate(table.names)
        )
    else:
        firsts = (f"{n + 1} {''.join(cells[:1])[:40]!r}" for n, cells in enumerate(table.sample))
        listing = "It has no header. Its first row is: " + ", ".join(firsts)
    return PasbrError(f"{table.path} {problem}.\n{listing}.")


def matching_columns(table: Table, text: str) -> list[int]:
    """The columns that the user can mean: by exact name, else by number, else by a loosely spelled name."""
    names = list(enumerate(table.names))
    return (
        [column for column, name in names if name == text]
        or [column for column, _ in names if str(column + 1) == text.strip()]
        or [column for column, name in names if plain(text) and plain(name) == plain(text)]
        or [column for column, name in names if plain(text) and plain(name.rpartition(".")[2]) == plain(text)]
    )


def _given(table: Table, role: str, choices: Choices) -> tuple[int, ...]:
    text = choices.given[role]
    matches = [matching_columns(table, text)]
    if not matches[0] and plain(text) in ("", "none"):
        return ()
    if not matches[0] and role == "time":
        matches = [matching_columns(table, part) for part in text.split("+")]
    if not all(matches):
        raise columns_error(table, f"has no column {text!r}, which {choices.option(role, text)} names")
    if any(len(columns) > 1 for columns in matches):
        raise columns_error(
            table, f"has several columns {text!r}. Give the number: {choices.option(role, 'NUMBER')}"
        )
    return tuple(columns[0] for columns in matches)


def _is_prose(table: Table, column: int) -> bool:
    """A short description is a title; a long one is not."""
    is_description = "description" in spellings(table.names[column])
    return is_description and any(len(cell) > _TITLE_LENGTH for cell in table.sample[column])


def _handle(table: Table, column: int) -> str:
    name = table.names[column]
    return name if table.names.count(name) == 1 else str(column + 1)
