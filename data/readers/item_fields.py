"""The values of an items file, one column at a time."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...common.errors import PasbrError
from ..items import MAX_NAME_LENGTH, MAX_TAGS, MAX_TEXT_LENGTH
from .amounts import read_prices
from .choices import Choices
from .ids import clean_ids, clean_labels
from .names import plain

Locate = Callable[[int], str]

# An export puts an apostrophe before text that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"'+[=+\-@\t]")
_YES = """true t yes y x on instock available active preorder backorder onbackorder limitedavailability
    wahr ja vrai oui verdadero sí"""
_NO = """false f no n off outofstock soldout unavailable notavailable inactive discontinued
    falsch nein faux non falso"""
_AVAILABLE: dict[str, bool] = {word: words is _YES for words in (_YES, _NO) for word in words.split()}


@dataclass(frozen=True)
class FieldReader:
    choices: Choices
    typed: bool
    locate: Locate
    notes: list[str]

    def read(self, role: str, cells: list[str]) -> list[Any]:
        """One value for each cell. Each distinct cell is parsed once."""
        distinct = list(dict.fromkeys(cells))
        values = self._parse(role, distinct, lambda code: self.locate(cells.index(distinct[code])))
        if len(distinct) == len(cells):
            return values
        return list(map(dict(zip(distinct, values, strict=True)).__getitem__, cells))

    def _parse(self, role: str, cells: list[str], locate: Locate) -> list[Any]:
        if role == "price":
            return read_prices(cells, self.choices, self.typed, locate, self.notes)
        cleaned = clean_ids(cells) if role == "item" else clean_labels(cells)
        texts = [text[1:] if text and _FORMULA_GUARD.match(text) else text for text in cleaned]
        parse = {"available": _available, "tags": _tags}.get(role)
        limit = MAX_TEXT_LENGTH if role in ("title", "image", "url") else MAX_NAME_LENGTH
        values: list[Any] = []
        try:
            for text in texts:
                if text and not parse and len(text) > limit:
                    raise ValueError(f"has a value for {role} longer than the limit of {limit:,} characters")
                values.append(parse(text or "") if parse else text)
        except ValueError as error:
            without = (
                "" if role == "item" else f" To skip the column, add {self.choices.option(role, 'none')}."
            )
            raise PasbrError(f"{locate(len(values))} {error}.{without}") from error
        return values


def _available(text: str) -> bool | None:
    if re.fullmatch(r"-?\d{1,12}(\.\d+)?", text):  # 0 and 1, or a count of stock
        return float(text) > 0
    if text and plain(text) not in _AVAILABLE:
        raise ValueError(f"has {text[:60]!r} for available, which is neither true nor false")
    return _AVAILABLE.get(plain(text))


def _tags(text: str) -> tuple[str, ...]:
    tags = tuple(dict.fromkeys(filter(None, map(str.strip, text.split("|")))))
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_NAME_LENGTH for tag in tags):
        raise ValueError(f"is past the limit of {MAX_TAGS} tags of {MAX_NAME_LENGTH} characters each")
    return tags
