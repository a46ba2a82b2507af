"""Names for category ids, where a file has both."""

import re
from collections import Counter
from collections.abc import Iterable

from ..items import MAX_NAME_LENGTH
from .fields import upper_levels
from .values import clean_labels

_DOTTED_PATH = re.compile(r"[a-z_]+(\.[a-z_]+)+")


def category_names(ids: Iterable[str | None], cells: Iterable[str | None]) -> dict[str, str]:
    """From pairs of an id and its name, the category that each id stands for.

    Ids that share a name stay apart as levels below it, so that a filter on the name passes them all.
    """
    pairs = list(dict.fromkeys(zip(ids, cells, strict=True)))
    labels = clean_labels([cell or "" for _, cell in pairs])
    names = {id: _as_path(name) for (id, _), name in zip(pairs, labels, strict=True) if id and name}
    uses = Counter(names.values())
    paths = {id: name if uses[name] == 1 else f"{name} > {id}" for id, name in names.items()}
    return {id: path for id, path in paths.items() if len(path) <= MAX_NAME_LENGTH}


def _as_path(name: str) -> str:
    return upper_levels(name.replace(".", " > ") if _DOTTED_PATH.fullmatch(name) else name)
