"""The training report's section on contexts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

from markupsafe import Markup

from ...data.items import ItemTable
from ...model.contexts.outline import as_trees, community_label, label, outline, pattern_label
from ...model.contexts.stored import Contexts
from ..templates import templates_in

COMMUNITIES, PATTERNS = 20, 3
# In the drawing's units.
CHAIN_END, MAX_BOX, INDENT, GAP, LETTER = 770, 190, 16, 20, 6.2


def _boxes(pattern: dict[str, Any], left: float) -> list[dict[str, Any]]:
    """A box for each item, with the sign that leads to it."""
    steps = [
        (item, "+" if index else "→") for element in pattern["elements"] for index, item in enumerate(element)
    ]
    room = min(MAX_BOX, (CHAIN_END - left) // len(steps))
    letters = int((room - GAP - 8) / LETTER)
    return [
        {
            "x": left + index * room,
            "width": room - GAP,
            "sign": sign,
            "lines": wrap(label(item), letters, max_lines=2, placeholder="…"),
        }
        for index, (item, sign) in enumerate(steps)
    ]


def _rows(nodes: Sequence[dict[str, Any]], depth: int = 0) -> Iterator[dict[str, Any]]:
    """A tree's lines from top to bottom. `below` says how many lines further down a line's parent is drawn from."""
    below = 1
    for node in nodes:
        row = {"x": depth * INDENT, "below": below if depth else 0}
        if "elements" in node:
            row |= {"label": pattern_label(node), "pattern": node, "boxes": _boxes(node, row["x"])}
            inner = node["longer"]
        else:
            row |= {"label": community_label(node), "pattern": None}
            inner = node["children"] + node["patterns"]
        rows = [row, *_rows(inner, depth + 1)]
        below += len(rows)
        yield from rows


def report_section(folder: Path, items: ItemTable) -> Markup:
    """For the contexts that `mine_into` has written into this folder."""
    contexts = Contexts.load(folder)
    assert contexts is not None
    document = outline(contexts, items, COMMUNITIES, PATTERNS)
    environment = templates_in(Path(__file__).parent)
    section = environment.get_template("section.html").render(
        summary=contexts.summary,
        trees=[list(_rows([tree])) for tree in as_trees(document)],
        heaviest=max((pattern["weight"] for pattern in document["patterns"]), default=0),
        chain_end=CHAIN_END,
        indent=INDENT,
        gap=GAP,
    )
    return Markup(section)
