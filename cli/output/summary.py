"""A read's summary for people."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...data.readers.table import DESCRIPTIONS, Reason

_SHOWN_LENGTH, _SHOWN_COLUMNS = 70, 60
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
    if grid.row_count:
        console.print(grid)


def _lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if "files" in summary:
        yield from _log_lines(summary)
    if catalogue := summary.get("catalogue"):
        yield from _catalogue_lines(catalogue)
        if "joined" in catalogue:
            whose, count = (
                ("log's", summary["items"]) if "files" in summary else ("service's", catalogue["live_items"])
            )
            yield "Joined", f"{catalogue['file']} has {catalogue['joined']:,} of the {whose} {count:,} items"
    for note in summary["notes"]:
        yield "Note", note


def _catalogue_lines(catalogue: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    counts = f"{catalogue['items']:,} items, {catalogue['available']:,} on sale"
    yield "Catalogue", f"{catalogue['file']}: {counts}"
    yield from _column_lines(catalogue)
    yield from _item_lines(catalogue["sample"])


def _column_lines(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if summary["platform"]:
        yield "Platform", summary["platform"]
    yield "Columns", _mapping(summary["columns"])
    if unused := summary["unused_columns"]:
        more = f" and {len(unused) - _SHOWN_COLUMNS} more" if len(unused) > _SHOWN_COLUMNS else ""
        yield "Not used", ", ".join(map(_shown, unused[:_SHOWN_COLUMNS])) + more


def _session(session: Mapping[str, Any]) -> str:
    events = [
        each["item_id"] + ("" if each["type"] == "view" else f" ({each['type']})")
        for each in session["events"]
    ]
    more = f", and {session['length'] - len(events):,} more" if session["length"] > len(events) else ""
    return (f"{session['start']}: " if session["start"] else "") + ", ".join(events) + more


def _item_lines(items: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    for item in items:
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
    yield from _column_lines(summary)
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
    for session in summary.get("sample_sessions", ()):
        yield "Session", _session(session)
    yield from _item_lines(summary.get("sample_items", ()))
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
