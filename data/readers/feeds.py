"""An items file as a log without sessions, for a shop that has no clicks yet."""

from collections.abc import Mapping

from ..log import Log, Sessions
from .items import parse_items
from .sources import Location


def read_feed(location: Location, *, columns: Mapping[str, str] | None = None) -> Log:
    parsed = parse_items(location, columns=columns)
    summary = parsed.document | {"events": 0, "sessions": 0, "items": len(parsed.items)}
    return Log(Sessions.none(), parsed.items, summary)
