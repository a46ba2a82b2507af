"""Click-through and conversion, from the workers' counts of replies and the archived clicks."""

import time
from collections import defaultdict
from typing import Any

import numpy as np

from ...home.archive import open_archive
from ...home.impressions import Arm, read_impressions
from ...home.registry import Home
from ..maintenance.ownership import bring_home_up_to_date
from ..settings import ServiceSettings
from .impressions import BUCKETS, ID_LENGTH, TAG_LENGTH

Z = 1.96  # for 95% intervals

# A reply converts when a session that clicked one of its items goes on to buy that item.
CREDITS = f"""
    WITH credited AS (
        SELECT recommendation_id AS id, session_id, item_id, batch, place FROM clicks
        WHERE regexp_full_match(recommendation_id, '[0-9a-f]{{{ID_LENGTH}}}') AND type <> 'remove_from_cart'
    ), replies AS (
        SELECT id, bool_or(bought.item_id IS NOT NULL) AS converted
        FROM credited LEFT JOIN (FROM clicks WHERE type = 'purchase') bought
            ON bought.session_id = credited.session_id AND bought.item_id = credited.item_id
            AND (bought.batch, bought.place) >= (credited.batch, credited.place)
        GROUP BY id
    )
    SELECT id[:{TAG_LENGTH}], id[{TAG_LENGTH + 1}:{TAG_LENGTH + 2}], count(*), count(*) FILTER (converted)
    FROM replies GROUP BY ALL"""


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


def online_results(home: Home, days: int | None = None) -> list[dict[str, Any]]:
    """One row for each experiment, placement and version, over the last `days` calendar days in UTC."""
    arms: dict[str, Arm] = {}
    # For each bucket: replies, those that were clicked, and those that converted.
    counts: defaultdict[Arm, np.ndarray] = defaultdict(lambda: np.zeros((3, BUCKETS), np.int64))
    for arm, (tag, replies) in read_impressions(home, time.time() - (days - 1) * 86400 if days else 0):
        arms[tag] = arm
        counts[arm][0] += replies
    with open_archive(home) as archive:
        credits = archive.query(CREDITS).fetchall()
    for tag, bucket, *credited in credits:
        if tag in arms:
            counts[arms[tag]][1:, int(bucket, 16)] += credited
    rows = []
    for arm in sorted(counts, key=lambda arm: (arm.experiment or "", arm.placement or "", arm.version)):
        # A page can make up ids, but a reply is clicked once at most.
        replies, clicked, converted = np.minimum(counts[arm], counts[arm][0])
        totals = {
            "replies": int(replies.sum()),
            "clicked": int(clicked.sum()),
            "converted": int(converted.sum()),
        }
        rates = {"click_through": rate(clicked, replies), "conversion": rate(converted, replies)}
        rows.append(arm._asdict() | totals | rates)
    return rows


def current_results(settings: ServiceSettings, days: int | None) -> list[dict[str, Any]]:
    """With the clicks that are still in the store."""
    return online_results(bring_home_up_to_date(settings).home, days)
