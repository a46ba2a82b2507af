"""A read's summary for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...data.readers.table import DESCRIPTIONS, Reason

_SHOWN_LENGTH = 70
_SESSIONS_BY = {"user": "user, cut after 30 idle minutes"}


def print_summary(summary: Mapping[str, Any], console: Console) -> None:
    """Of a log, or of an items file alone, which has only `catalogue` and `notes`."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in _lines(summary):
        # Control codes in a shop's text must not reach the terminal, nor letters that it cannot show.
        shown = "".join(letter if letter.isprintable() else " " for letter in text)
        grid.add_row(label, Text(shown.encode(console.encoding, "replace").decode(console.encoding)))
    console.print(grid)


def _lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if "files" in summary:
        yield from _log_lines(summary)
    if catalogue := summary.get("catalogue"):
        yield from _catalogue_lines(catalogue)
    for note in summary["notes"]:
        yield "Note", note


def _catalogue_lines(catalogue: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Catalogue", f"{catalogue['file']}: {catalogue['items']:,} items; {_mapping(catalogue['columns'])}"
    if unused := catalogue.get("unused_columns"):
        yield "Not used", ", ".join(unused)
    for item in catalogue.get("sample", ()):
        fields = {name: _shown(value) for name, value in item.items() if name != "item_id"}
        yield "Item", f"{item['item_id']}: {_mapping(fields)}" if fields else item["item_id"]


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    text = value if isinstance(value, str) else " | ".join(value)
    return text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "..."


def _log_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    names, more = ", ".join(file["file"] for file in summary["files"][:3]), summary["file_count"] - 3
    names += f" and {more:,} more" if more > 0 else ""
    line = summary["files"][0]["header_line"]
    header = ", no header" if line is None else f" below the header on line {line}" if line > 1 else ""
    yield "Log", f"{names}: {summary['rows']:,} rows{header}"
    yield "Columns", _mapping(summary["columns"])
    types = ", ".join(f"{count:,} {name}" for name, count in (summary["types"] or {}).items() if count)
    yield "Events", f"{summary['events']:,}" + (f" ({types})" if types else "")
    sessions_by = _SESSIONS_BY.get(summary["sessions_by"], summary["sessions_by"])
    yield (
        "Sessions",
        f"{summary['sessions']:,} by {sessions_by}; {summary['single_click_sessions']:,} have one event",
    )
    shares = f"{summary['share_priced']:.1%} have a price, {summary['share_categorised']:.1%} a category"
    yield "Items", f"{summary['items']:,}; {shares}"
    span = summary["time_span"]
    yield "Time", f"{span['first']} to {span['last']}" if span else "none; rows are taken as in time order"
    for key, count in summary["dropped"].items():
        positions = _positions(summary["examples"][key], with_file=summary["file_count"] > 1)
        more = ", ..." if count > len(summary["examples"][key]) else ""
        yield "Dropped", f"{count:,}: {DESCRIPTIONS[Reason[key.upper()]]} ({positions}{more})"
    if summary["single_click_sessions"] == summary["sessions"]:
        yield "Note", "Every session has only one click, so there is no next click to learn from."


def _mapping(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{role} = {name}" for role, name in columns.items())


def _positions(examples: list[dict[str, Any]], *, with_file: bool) -> str:
    positions = (
        f"{example['file'] + ' ' if with_file else ''}{unit} {number}"
        for example in examples
        for unit, number in example.items()
        if unit != "file"
    )
    return ", ".join(dict.fromkeys(positions))
