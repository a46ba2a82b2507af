"""Click-through, conversion and revenue, from the workers' counts of replies and the archived clicks."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from ...home.archive import Archive, open_archive
from ...home.impressions import DAY_SECONDS, Arm, read_impressions
from ...home.registry import Home
from ..maintenance.ownership import bring_home_up_to_date
from ..settings import ServiceSettings
from .credit import HEAD_LENGTH, TAG_LENGTH, was_shown
from .impressions import BUCKETS
from .purchases import ORDER_LINES, first_trusted_purchase

Z = 1.96  # for 95% intervals
ROWS_AT_ONCE = 10_000

# Each click that claims credit, with the order lines that its session then bought of the item or of a variant of it.
CLAIMS = f"""
    SELECT click.recommendation_id, click.session_id, click.item_id, [click.batch, click.place],
        list((line.key, coalesce(line.amount, 0))) FILTER (line.key IS NOT NULL)
    FROM (
        FROM clicks WHERE regexp_full_match(recommendation_id, '[0-9a-f]{{{HEAD_LENGTH}}}[A-Za-z0-9_-]*')
            AND type <> 'remove_from_cart' AND received >= $since
    ) click LEFT JOIN ({ORDER_LINES}) line
        ON line.session_id = click.session_id AND (line.batch, line.place) >= (click.batch, click.place)
        AND (line.item_id = click.item_id OR line.item_group = click.item_group)
    GROUP BY ALL ORDER BY 1"""


def rate(hits: np.ndarray, replies: np.ndarray) -> dict[str, Any]:
    """Hits per reply in percent, from both counts for each hash bucket of sessions.

    The interval is Wilson's, for as many independent replies as would vary as much as the buckets do.
    """
    total, buckets = replies.sum(), np.count_nonzero(replies)
    share = hits.sum() / total
    if buckets < 2:
        return {"percent": round(float(100 * share), 3), "interval": None}
    variance = ((hits - share * replies) ** 2).sum() / total**2 * buckets / (buckets - 1)
    # Where nothing varies, the buckets are all that is known to be independent.
    size = min(total, share * (1 - share) / variance) if variance > 1e-20 else buckets
    middle = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
    margin = Z * np.sqrt(share * (1 - share) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    bounds = 100 * np.clip([middle - margin, middle + margin], 0, 1)
    return {"percent": round(float(100 * share), 3), "interval": bounds.round(3).tolist()}


def _credited_clicks(
    archive: Archive, keys: Mapping[str, str | None], since: float
) -> Iterator[tuple[Any, ...]]:
    """The claims that hold, by recommendation id: that id, the click's order in the archive, and the lines bought."""
    first = first_trusted_purchase(archive)
    # From the start of that day, so that earlier days keep their figures.
    trusted_from = math.inf if first is None else first - first % DAY_SECONDS
    claims = archive.query(CLAIMS, since=since, trusted_from=trusted_from)
    while rows := claims.fetchmany(ROWS_AT_ONCE):
        for reply_id, session_id, item_id, order, lines in rows:
            tag = reply_id[:TAG_LENGTH]
            if tag in keys and was_shown(keys[tag], reply_id, session_id, item_id):
                yield reply_id, order, lines or ()


def _row(arm: Arm, counts: np.ndarray, revenue: float) -> dict[str, Any]:
    # Unsigned ids can be made up, and a killed worker loses its last counts, but a reply is clicked once at most.
    replies, clicked, converted = np.minimum(counts, counts[0])
    return arm._asdict() | {
        "replies": int(replies.sum()),
        "clicked": int(clicked.sum()),
        "converted": int(converted.sum()),
        "revenue": round(revenue, 4),
        "click_through": rate(clicked, replies),
        "conversion": rate(converted, replies),
    }


def online_results(home: Home, days: int | None = None) -> list[dict[str, Any]]:
    """One row for each experiment, live version, placement and version, over the last `days` calendar days in UTC."""
    since = (time.time() // DAY_SECONDS - (days - 1)) * DAY_SECONDS if days else 0
    arms: dict[str, Arm] = {}
    keys: dict[str, str | None] = {}
    # For each bucket: replies, those that were clicked, and those that converted.
    counts: defaultdict[Arm, np.ndarray] = defaultdict(lambda: np.zeros((3, BUCKETS), np.int64))
    for arm, (tag, replies, key) in read_impressions(home, since):
        arms[tag], keys[tag] = arm, key
        counts[arm][0] += replies
    # Last-click attribution, so that no order line counts for two placements.
    last_clicks: dict[int, tuple[list[float], Arm, float]] = {}
    with open_archive(home) as archive:
        for reply_id, clicks in groupby(_credited_clicks(archive, keys, since), itemgetter(0)):
            arm, bucket = arms[reply_id[:TAG_LENGTH]], int(reply_id[TAG_LENGTH : TAG_LENGTH + 2], 16)
            bought = [(order, *line) for _, order, lines in clicks for line in lines]
            counts[arm][1, bucket] += 1
            counts[arm][2, bucket] += bool(bought)
            for order, line, amount in bought:
                if line not in last_clicks or order > last_clicks[line][0]:
                    last_clicks[line] = order, arm, amount
    revenue: defaultdict[Arm, float] = defaultdict(float)
    for _, arm, amount in last_clicks.values():
        revenue[arm] += amount
    in_order = sorted(
        counts,
        key=lambda arm: (arm.experiment or "", arm.live_version or "", arm.placement or "", arm.version),
    )
    return [_row(arm, counts[arm], revenue[arm]) for arm in in_order]


def current_results(settings: ServiceSettings, days: int | None) -> list[dict[str, Any]]:
    """With the clicks that are still in the store."""
    return online_results(bring_home_up_to_date(settings).home, days)
