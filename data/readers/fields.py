"""Parsers for the cells of an items file, by the kind of their field and the habits of their platform."""

import html
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import FIELDS, MAX_NAME_LENGTH, MAX_TAGS, MAX_TEXT_LENGTH, Kind, category_path
from .names import ColumnOptions, normalise
from .platforms.products import ProductExport
from .values import Locate, clean_ids, clean_labels, read_prices

# An export puts an apostrophe before text that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"'+[=+\-@\t]")
_LIMITS: dict[Kind, int] = {"name": MAX_NAME_LENGTH, "text": MAX_TEXT_LENGTH}
_ENTITY = re.compile(r"&#?\w{2,8};")
_COUNT = re.compile(r"(?P<minus>[-−(])?(?P<digits>\d[\d.,' ]{0,20})([eE]\+?\d+)?(?P<last_minus>[-)])?")
_YES = """true t yes y x on instock available active preorder backorder onbackorder limitedavailability
    availablefororder buildtoorder wahr ja vrai oui verdadero sí"""
_NO = """false f no n off outofstock soldout unavailable notavailable inactive discontinued markassold
    pending falsch nein faux non falso"""
_FLAGS: dict[str, bool] = {word: words is _YES for words in (_YES, _NO) for word in words.split()}


@dataclass(frozen=True)
class FieldReader:
    """Parses the columns of an items file, each by the kind that `FIELDS` declares for it."""

    options: ColumnOptions
    typed: bool
    locate: Locate
    notes: list[str]

    def distinct(self, cells: list[str]) -> tuple[list[str], NDArray[np.intp], Locate]:
        """Dictionary-encode a column: its distinct cells, each row's index into them, and where each is."""
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        indices = np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
        return list(codes), indices, lambda code: self.locate(int((indices == code).argmax()))

    def read(self, role: str, cells: list[str], platform: ProductExport | None = None) -> list[Any]:
        """One value for each cell. Each distinct cell is parsed once."""
        distinct = list(dict.fromkeys(cells))
        values = self._parse(role, distinct, lambda code: self.locate(cells.index(distinct[code])), platform)
        if len(distinct) == len(cells):
            return values
        return list(map(dict(zip(distinct, values, strict=True)).__getitem__, cells))

    def _parse(
        self, role: str, cells: list[str], locate: Locate, platform: ProductExport | None
    ) -> list[Any]:
        kind = "name" if role == "item" else FIELDS[role].kind
        if kind == "price":
            return without_nan(read_prices(role, cells, self.options, self.typed, locate, self.notes).values)
        parse = _PARSERS[kind]
        texts = clean_ids(cells) if role == "item" else clean_labels(cells)
        texts = [
            text[1:] if text and text[0] == "'" and _FORMULA_GUARD.match(text) else text for text in texts
        ]
        if role == "tags" and self.options.given.get("tag_separator") == "comma":
            texts = [text and text.replace(",", "|") for text in texts]
        if platform and role in _REWRITES:
            texts = [text and (_REWRITES[role](platform, text) or None) for text in texts]
        if platform and role == "tags" and any(text and text.count("|") >= MAX_TAGS for text in texts):
            self.notes.append(f"Items with over {MAX_TAGS} tags keep their first {MAX_TAGS}.")
            texts = [text and "|".join(text.split("|")[:MAX_TAGS]) for text in texts]
        if role == "brand":  # it is not worth refusing the file for
            texts = [text and text[:MAX_NAME_LENGTH] for text in texts]
        if role == "category":
            texts = [text and upper_levels(text) for text in texts]
        if kind in _LIMITS and max(map(len, filter(None, texts)), default=0) <= _LIMITS[kind]:
            return texts  # without a call for each cell
        values: list[Any] = []
        try:
            for text in texts:
                values.append(parse(role, text))
        except ValueError as error:
            without = (
                "" if role == "item" else f" To skip the column, add {self.options.option(role, 'none')}."
            )
            raise PasbrError(f"{locate(len(values))} {error}.{without}") from error
        return values


def without_nan(values: list[float]) -> list[float | None]:
    return [value if value == value else None for value in values]


def upper_levels(category: str) -> str:
    """A path that is past the limit loses its lowest levels."""
    if len(category) <= MAX_NAME_LENGTH:
        return category
    return category[: MAX_NAME_LENGTH + 1].rpartition(">")[0].strip() or category


def rule_words(cell: str) -> set[str]:
    """The words of a platform's rule that this cell counts as."""
    flag = _truth(text := cell.strip().lstrip("'"))
    if flag is False:
        return {"false"}
    return {normalise(re.sub(r"[.,]0+([eE]\+?0+)?$", "", text)), *(["true"] if flag else [])}


def _truth(text: str) -> bool | None:
    """For a word that says yes or no, 0 and 1, or a count of stock."""
    if count := _COUNT.fullmatch(unicodedata.normalize("NFKC", text)):
        return not (count["minus"] or count["last_minus"]) and count["digits"].strip("0.,' ") != ""
    return _FLAGS.get(normalise(text.rpartition("schema.org/")[2]))


def _limited(limit: int, role: str, text: str | None) -> str | None:
    if text and len(text) > limit:
        raise ValueError(f"has a value for {role} longer than the limit of {limit:,} characters")
    return text


def _flag(role: str, text: str | None) -> bool | None:
    if not text:
        return None
    if (flag := _truth(text)) is None:
        raise ValueError(f"has {text[:60]!r} for {role}, which is neither true nor false")
    return flag


def _tags(role: str, text: str | None) -> tuple[str, ...]:
    tags = tuple(dict.fromkeys(filter(None, map(str.strip, (text or "").split("|")))))
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_NAME_LENGTH for tag in tags):
        raise ValueError(f"is past the limit of {MAX_TAGS} {role} of {MAX_NAME_LENGTH} characters each")
    return tags


# Prices are not here, since a column of them is parsed as a whole.
_PARSERS: dict[Kind, Callable[[str, str | None], Any]] = {
    **{kind: partial(_limited, limit) for kind, limit in _LIMITS.items()},
    "prose": lambda _, text: text,  # it was reduced as it was fetched
    "flag": _flag,
    "tags": _tags,
}


def _split(text: str, separator: str) -> list[str]:
    """At each separator that no backslash escapes."""
    parts = re.split(rf"(?<!\\){re.escape(separator)}", text) if separator else [text]
    return [name for part in parts if (name := part.replace("\\" + separator, separator or "\\").strip())]


def _unescaped(_: ProductExport, text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _category(platform: ProductExport, text: str) -> str:
    """The deepest of the cell's paths, and the first of equally deep ones."""
    paths = []
    for name in _split(_unescaped(platform, text), platform.list_separator):
        separator = next((each for each in platform.level_separators if each in name), "")
        levels = category_path(">".join(_split(name, separator)))
        paths.append(levels[1:] if levels and levels[0] in platform.no_categories else levels)
    return " > ".join(max(paths, key=len, default=()))


def _image(platform: ProductExport, text: str) -> str:
    if text == "no_selection":  # Magento's word for none
        return ""
    if platform.list_separator:  # which an address may hold too
        text = re.split(rf"{platform.list_separator}(?=\s|https?:|[^/]*$)", text, maxsplit=1)[0].strip()
    return platform.image_folder + text.lstrip("/") if platform.image_folder and "//" not in text else text


# From a platform's way to write a field to ours.
_REWRITES: dict[str, Callable[[ProductExport, str], str]] = {
    "title": _unescaped,
    "brand": _unescaped,
    "category": _category,
    "tags": lambda platform, text: "|".join(_split(_unescaped(platform, text), ",")),
    "image": _image,
}
