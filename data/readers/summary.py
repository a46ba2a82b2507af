"""The summary of a read. It is stored in a model's manifest, so it names no visitor and no folder."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from ..events import INTEREST_TYPES
from ..items import LISTED
from ..log import Log
from .columns import role_names, source_columns, unused_columns
from .events import RejectedRows
from .items import ParsedItems, sample_items
from .names import normalise
from .staging import StagedFile
from .table import Reason

_LISTED = 100  # files, and notes
_SAMPLE_SESSIONS, _SAMPLE_EVENTS = 3, 8
_EARLIEST_LIKELY = datetime(1995, 1, 1, tzinfo=UTC).timestamp()


def summarise(log: Log, rejected: RejectedRows, items_file: ParsedItems | None) -> dict[str, Any]:
    dropped, roles, notes = rejected.dropped(), rejected.files[0].roles, rejected.notes.copy()
    files = [_file(file, rejected) for file in rejected.files]
    is_clicked = np.zeros(len(log.items), np.bool_)
    is_clicked[log.sessions.items] = True
    clicked = np.flatnonzero(is_clicked).tolist()

    def share_known(field: str) -> float:
        values = log.items.column(field)
        return round(sum(values[row] is not None for row in clicked) / len(clicked), 4)

    span, types, file_summary = None, None, None
    if log.times is not None:
        span = {"first": _iso(log.times.min()), "last": _iso(log.times.max())}
        if log.times.max() < _EARLIEST_LIKELY:
            notes.append(
                "The times are too small to be dates, and are taken as seconds from some start. If they are "
                "durations, add --column time=none."
            )
    notes += _category_warnings(log.items.fields.get("category", []))
    if log.types is not None:
        types = {name: int(np.count_nonzero(log.types == code)) for code, name in enumerate(INTEREST_TYPES)}
    if items_file:
        unlisted = [log.items.ids[row] for row in clicked if not log.items.fields[LISTED][row]]
        file_summary = items_file.summary | {
            "unlisted": len(unlisted),
            "joined": len(clicked) - len(unlisted),
        }
        notes += items_file.notes
        if unlisted:
            notes.append(
                f"{len(unlisted):,} of the {len(clicked):,} clicked items, such as {unlisted[0]!r}, are not "
                "in the items file. They are learned from but never recommended."
            )
    return {
        "events": len(log.sessions.items),
        "sessions": len(log.sessions),
        "items": len(clicked),
        "columns": {role: name for file in reversed(files) for role, name in file["columns"].items()},
        "platform": ", ".join(dict.fromkeys(filter(None, (file["platform"] for file in files)))) or None,
        "unused_columns": list(dict.fromkeys(name for file in rejected.files for name in _unused(file))),
        "dropped": {reason.key: count for reason, count in dropped.items()},
        "rows": sum(file["rows"] for file in files),
        "examples": {reason.key: rejected.examples(reason) for reason in dropped},
        "sessions_by": "session and user" if roles.per_user else roles.sessions_by,
        "single_click_sessions": int(np.count_nonzero(log.sessions.lengths == 1)),
        "time_span": span,
        "types": types,
        "share_priced": share_known("price"),
        "share_categorised": share_known("category"),
        "file_count": len(files),
        "files": files[:_LISTED],
        "catalogue": file_summary,
        "notes": list(dict.fromkeys(notes))[-_LISTED:],
    }


def with_samples(log: Log) -> dict[str, Any]:
    """The summary to show, with a few sessions and items as they were read. It holds clicks, so it is not stored."""
    lengths, offsets = log.sessions.lengths, log.sessions.offsets
    numbers = np.flatnonzero(lengths > 1) if (lengths > 1).any() else np.arange(len(lengths))
    sessions = []
    for number in numbers[np.unique(np.linspace(0, len(numbers) - 1, _SAMPLE_SESSIONS).astype(int))].tolist():
        shown = range(offsets[number], offsets[number + 1])[:_SAMPLE_EVENTS]
        events = [
            {
                "item_id": log.items.ids[log.sessions.items[index]],
                "type": INTEREST_TYPES[0 if log.types is None else log.types[index]],
            }
            for index in shown
        ]
        start = None if log.times is None else _iso(log.times[shown[0]])
        sessions.append({"start": start, "length": int(lengths[number]), "events": events})
    items = [] if log.summary["catalogue"] else sample_items(log.items)
    return log.summary | {"sample_sessions": sessions, "sample_items": items}


def _unused(file: StagedFile) -> list[str]:
    roles = file.roles
    return unused_columns(
        file.table, {*source_columns(file.table, roles.columns), *roles.dimensions, *roles.other_users}
    )


def _file(file: StagedFile, rejected: RejectedRows) -> dict[str, Any]:
    return {
        "file": file.table.path.name,
        "format": file.table.format,
        "platform": file.roles.platform and file.roles.platform.name,
        "header_line": file.table.header_line,
        "rows": file.rows.stop - file.rows.start - rejected.count(Reason.EMPTY, file.rows),
        "columns": role_names(file.table, file.roles.columns),
    }


def _category_warnings(categories: list[str | None]) -> list[str]:
    spelling: dict[str, str] = {}
    for category in sorted(filter(None, set(categories))):
        if not any(map(str.isalpha, category)):
            continue
        if (other := spelling.setdefault(normalise(category), category)) != category:
            return [f"Categories such as {other!r} and {category!r} look alike, but are kept apart."]
    return []


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
