"""What the user said with `--column`, on top of the usual names."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass

from ...common.errors import PasbrError
from ..log import EVENT_TYPES
from .names import CATALOGUE_NAMES, LOG_NAMES, Ranks, plain, spellings

_ITEMS_PREFIX = "items."
_TYPE_PREFIX = "type."
_SETTINGS = {"date_order": ("dmy", "mdy"), "decimal": ("point", "comma"), "encoding": ()}


@dataclass(frozen=True)
class Choices:
    """How to read one kind of file."""

    usual: Mapping[str, Ranks]
    given: Mapping[str, str]  # role or setting to the user's text
    prefix: str = ""  # what stands before a role in `--column`, for messages
    dimensions: tuple[str, ...] = ()  # the columns named with `--dimension`

    def __post_init__(self) -> None:
        for key, value in self.given.items():
            is_type = key.startswith(_TYPE_PREFIX)
            if key not in self.usual and key not in _SETTINGS and not is_type:
                keys = ", ".join([*self.usual, *_SETTINGS])
                raise PasbrError(f"--column does not know {self.prefix + key!r}. It takes: {keys}.")
            allowed = (*EVENT_TYPES, "ignore") if is_type else _SETTINGS.get(key)
            if allowed and value not in allowed:
                raise PasbrError(f"--column {key} is {' or '.join(allowed)}, but got {value!r}.")
        try:
            codecs.getincrementaldecoder(encoding := self.given.get("encoding", "utf-8"))
            "".encode(encoding)
        except (LookupError, ValueError) as error:
            raise PasbrError(f"There is no text encoding {self.given['encoding']!r}.") from error

    def event_type(self, cell: str) -> str | None:
        """What the user said that a value of the type column means."""
        types = (pair for pair in self.given.items() if pair[0].startswith(_TYPE_PREFIX))
        return next(
            (value for key, value in types if plain(key.removeprefix(_TYPE_PREFIX)) == plain(cell)), None
        )

    def option(self, key: str, value: str) -> str:
        """The option to type, for messages."""
        quoted = value if value.replace("_", "").replace(".", "").isalnum() else f'"{value}"'
        return f"--column {self.prefix}{key}={quoted}"

    def could_fill(self, role: str, name: str) -> bool:
        if role in self.given and not self.given[role].isdecimal():
            wanted = plain(self.given[role])
            return wanted not in ("", "none") and wanted in {*spellings(name), plain(name.split(".")[-1])}
        return any(spellings(name) & rank for rank in self.usual[role])

    def knows(self, name: str) -> bool:
        is_dimension = plain(name) in map(plain, self.dimensions)
        return is_dimension or any(self.could_fill(role, name) for role in self.usual)


def split_choices(columns: Mapping[str, str]) -> tuple[Choices, Choices]:
    """The choices for the log, and those for its items file: `items.ROLE`, and roles that no log has."""
    for_items = {
        key.removeprefix(_ITEMS_PREFIX): value
        for key, value in columns.items()
        if key.startswith(_ITEMS_PREFIX) or (key in CATALOGUE_NAMES and key not in LOG_NAMES)
    }
    for_log = {
        key: value
        for key, value in columns.items()
        if not key.startswith(_ITEMS_PREFIX) and (key in LOG_NAMES or key not in CATALOGUE_NAMES)
    }
    return Choices(LOG_NAMES, for_log), Choices(CATALOGUE_NAMES, for_items, _ITEMS_PREFIX)
