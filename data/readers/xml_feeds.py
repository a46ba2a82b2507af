"""RSS and Atom feeds, parsed as a stream: each item is a row, and its child elements are the columns."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lxml.etree as etree
import orjson

from ...common.errors import PasbrError
from ..items import MAX_ITEMS, as_description
from .table import LONG_TEXT, MAX_JSON_LINE_BYTES, Table, check_width
from .workspace import Workspace, path_literal

_ITEMS = ("{*}item", "{*}entry")
_FORMATS_OWN = ("http://www.w3.org/2005/Atom", "http://purl.org/rss/1.0/")
_MARKED_UP = (
    "title",
    "description",
    "summary",
    "content",
)  # others with children, such as shipping, are skipped


def is_xml(head: bytes) -> bool:
    return re.match(rb"\s*<(\?xml|!--|!DOCTYPE|[\w:]+(\s+[\w:]+=|>\s*<))", head, re.IGNORECASE) is not None


def open_xml(path: Path, blocks: Iterator[bytes], workspace: Workspace) -> Table:
    scratch, columns = workspace.scratch_file(), dict[str, str]()
    with scratch.open("wb") as copy:
        for count, item in enumerate(_items(path, blocks), 1):
            cells = _cells(path, item).items()
            line = orjson.dumps({columns.setdefault(name, f"c{len(columns)}"): text for name, text in cells})
            check_width(path, len(columns))
            if count > MAX_ITEMS:
                raise PasbrError(f"{path} has more than the limit of {MAX_ITEMS:,} items.")
            if len(line) >= MAX_JSON_LINE_BYTES:
                limit = MAX_JSON_LINE_BYTES >> 20
                raise PasbrError(
                    f"{path}, line {item.sourceline}, has an item past the limit of {limit} MiB."
                )
            copy.write(line + b"\n")
    if not columns:
        raise PasbrError(f"{path} is XML, but has no <item> or <entry> of an RSS or Atom feed.")
    types = ", ".join(f"{cell}: 'VARCHAR'" for cell in columns.values())
    query = f"""
        SELECT *, false AS broken, false AS continues FROM read_json(
            {path_literal(scratch)}, format = 'newline_delimited', records = true, columns = {{{types}}},
            maximum_object_size = {MAX_JSON_LINE_BYTES}, hive_partitioning = false)"""
    return Table(path, "xml", list(columns), query, unit="item", scratch=scratch)


def _items(path: Path, blocks: Iterator[bytes]) -> Iterator[Any]:
    """Each item's element, which is freed afterwards. No entity is expanded, and nothing is fetched."""
    # The blocks are UTF-8 by now, whatever the declaration says.
    parser = etree.XMLPullParser(
        tag=_ITEMS, encoding="utf-8", resolve_entities=False, remove_comments=True, remove_pis=True
    )
    head = next(blocks)
    start = head.lstrip()  # a shop's script often prints a blank line before the declaration
    try:
        parser.feed(start)
        for block in blocks:
            yield from _finished(parser)
            parser.feed(block)
        parser.close()
        yield from _finished(parser)
    except etree.XMLSyntaxError as error:
        line = max(error.lineno or 1, 1) + head.count(b"\n", 0, len(head) - len(start))
        cause = re.sub(r",? line \d+, column \d+", "", error.msg).strip()
        raise PasbrError(f"{path}, line {line}, is not well-formed XML, or is cut off: {cause}.") from error


def _finished(parser: Any) -> Iterator[Any]:
    for _, item in parser.read_events():
        if next(item.iterancestors(*_ITEMS), None) is None:
            yield item
            item.clear()
            while item.getprevious() is not None:
                del item.getparent()[0]


def _cells(path: Path, item: Any) -> dict[str, str]:
    """Of a repeated element the first counts. One of an extension, such as `g:id`, wins over the format's own."""
    if (entity := next(item.iter(etree.Entity), None)) is not None:
        raise PasbrError(
            f"{path}, line {item.sourceline}, has the entity {entity.text[:40]}, and entities are not expanded. "
            "Write its text in its place."
        )
    own: dict[str, str] = {}
    extensions: dict[str, str] = {}
    for child in item:
        namespace, _, name = child.tag.rpartition("}")
        text = child.text
        if len(child):
            text = " ".join(child.itertext()) if name in _MARKED_UP else None
        elif name == "link" and not text and child.get("rel", "alternate") == "alternate":
            text = child.get("href")
        cells = extensions if namespace and namespace[1:] not in _FORMATS_OWN else own
        if text and (text := text.strip()):
            is_long = len(text) > LONG_TEXT and name in _MARKED_UP
            cells.setdefault(name, as_description(text) if is_long else text)
        else:
            own.setdefault(name, "")
    return own | extensions
