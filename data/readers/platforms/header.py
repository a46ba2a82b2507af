"""Recognition of a platform by a file's header."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..names import normalise

# A condition on a row: one of these columns has one of its words, which are without case or punctuation.
Rule = Mapping[str, Sequence[str]]
FILLED, EMPTY = "*", ""  # stand for any text and for none, among a rule's words

_SCHEMA_VERSION = re.compile(r"^((?:contexts|unstruct_event)_\w+?)(?:_\d+)+\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Platform:
    name: str
    # A file is this platform's if it has all the columns of one entry. A final `*` matches any ending.
    headers: tuple[tuple[str, ...], ...]
    # Each role's columns, separated by `|`. The first that is filled in a row gives its value.
    columns: Mapping[str, str]


P = TypeVar("P", bound=Platform)


def unversioned(name: str) -> str:
    """Snowplow ends a column's name with the version of its schema."""
    return _SCHEMA_VERSION.sub(r"\1", name)


class Header:
    """Finds columns in any letter case and punctuation, and without a hint such as `(0/1)` or the prefix `g:`."""

    def __init__(self, names: Sequence[str]) -> None:
        self._columns: dict[str, int] = {}
        names = [unversioned(unicodedata.normalize("NFKC", name).removeprefix("g:")) for name in names]
        for spellings in (names, [re.sub(r"\s*\([^()]*\)$", "", name) for name in names]):
            for column, name in enumerate(spellings):
                self._columns.setdefault(normalise(name), column)

    def find(self, names: str) -> tuple[int, ...]:
        """The columns that the file has of `a|b|c`, in that order."""
        found: list[int] = []
        for name in filter(None, names.split("|")):
            key = normalise(name)
            if name.endswith("*"):
                found += [column for other, column in self._columns.items() if other.startswith(key)]
            elif key in self._columns:
                found.append(self._columns[key])
        return tuple(dict.fromkeys(found))

    def rule(self, rule: Rule) -> dict[int, Sequence[str]]:
        return {column: words for names, words in rule.items() for column in self.find(names)}

    def recognise(self, platforms: Iterable[P]) -> P | None:
        fitting = (each for each in platforms if any(all(map(self.find, names)) for names in each.headers))
        return next(fitting, None)
