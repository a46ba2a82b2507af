"""CSV and TSV.

DuckDB is fast, but it does not number the lines of the rows that it returns, and one stray quote can make it
lose rows without a word. So it is given a regular copy that has one row for each line of the file. Regular
blocks are copied as they are; the others are mended.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .choices import Choices
from .layout import Layout, find_layout
from .limits import MAX_LINE_BYTES
from .mending import Mender
from .table import Table, check_width
from .workspace import Workspace, literal, path_literal

_TAIL_BYTES = 1 << 16  # a shorter block joins the one before, so that a footer is seen with the rows above it


def open_delimited(
    path: Path, blocks: Iterator[bytes], choices: Choices, workspace: Workspace, *, short_rows_ok: bool
) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    head = b""
    while len(head) < _TAIL_BYTES and (block := next(blocks, b"")):
        head += block
    layout = find_layout(head.decode(), choices)
    check_width(path, len(layout.names))
    body = b"".join(head.split(b"\n", layout.skip)[layout.skip :])
    mender, scratch = Mender(layout, short_rows_ok), workspace.scratch_file()
    with scratch.open("wb") as copy:
        copy.writelines(_regular_blocks(body, blocks, layout, mender))

    columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(len(layout.names)))
    query = f"""
        SELECT *, false AS broken, false AS continues FROM read_csv(
            {path_literal(scratch)}, auto_detect = false, header = false, columns = {{{columns}}},
            delim = {literal(layout.separator)}, quote = '"', escape = '"', new_line = '\\n',
            max_line_size = {4 * MAX_LINE_BYTES}, buffer_size = {8 * MAX_LINE_BYTES},
            parallel = {not mender.has_multiline_cells}, hive_partitioning = false)"""
    return Table(
        path,
        "csv",
        layout.names,
        query,
        header_line=layout.skip if layout.has_header else None,
        first_line=layout.skip + 1,
        set_aside=dict(mender.set_aside),
        scratch=scratch,
    )


def _regular_blocks(held: bytes, blocks: Iterator[bytes], layout: Layout, mender: Mender) -> Iterator[bytes]:
    for block in blocks:
        if len(block) < _TAIL_BYTES:
            held += block
        elif rows := _count_if_regular(held, layout):
            mender.row += rows
            yield held
            held = block
        else:
            mended, unfinished = mender.mend(held, is_last=False)
            yield mended
            held = unfinished + block
    yield mender.mend(held, is_last=True)[0]


def _count_if_regular(block: bytes, layout: Layout) -> int:
    """The number of lines if each is one row of the right width, with quotes around whole cells; else 0."""
    separator, width = layout.separator.encode(), len(layout.names)
    if width == 1 or separator == b" ":
        return 0
    is_mark = np.zeros(256, np.bool_)
    is_mark[list(separator + b'"\n')] = True
    marks = block.translate(None, bytes(np.flatnonzero(~is_mark).tolist()))
    rows = marks.count(b"\n")
    if b'"' in marks:
        text = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(text == ord('"'))
        if not (is_mark[text[quotes[::2] - 1]].all() and is_mark[text[quotes[1::2] + 1]].all()):
            return 0
        marks = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    return rows if marks == (separator * (width - 1) + b"\n") * rows else 0
