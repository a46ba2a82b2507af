"""Archived clicks as sessions. Anyone can send clicks, so nothing in them is taken at its word."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...data.events import INTEREST_TYPES, MAX_SESSION_CLICKS
from ...data.items import ItemTable
from ...data.log import Log, Sessions
from ...home.archive import Archive
from ...model.bundle import Lineage
from .bursts import within_limits
from .growing import with_clicked, without_removed

MAX_CLICKS = 20_000_000  # the newest, which bounds memory
MAX_CLICKS_ON_AN_ITEM = 5  # of one session id
MAX_QUANTITY = 10
MAX_BACKDATING_SECONDS = 86400
IDLE_SECONDS = 30 * 60

_SELECT = f"""
    CREATE OR REPLACE TABLE served AS FROM (
        SELECT md5_number_upper(session_id) AS session, coalesce(md5_number_upper(user_id), 0) AS "user",
            item_id, (list_position({list(INTEREST_TYPES)}, type) - 1)::TINYINT AS type,
            coalesce(CASE WHEN verified THEN md5_number_upper(user_id) END, 0) AS customer,
            CASE WHEN newest.type = 'purchase' THEN md5_number_upper(session_id || ' ' || order_id) END AS "order",
            received, batch, place, trusted,
            least(greatest(time, received - {MAX_BACKDATING_SECONDS}), received) AS time,
            least(greatest(quantity, 1), {MAX_QUANTITY})::FLOAT AS quantity
        FROM (
            FROM clicks WHERE batch > $since AND batch <= $until
                AND list_contains({list(INTEREST_TYPES)}, type)
            ORDER BY batch DESC, place DESC LIMIT {MAX_CLICKS}
        ) AS newest
        QUALIFY row_number() OVER (PARTITION BY session_id, item_id ORDER BY batch, place) <= {MAX_CLICKS_ON_AN_ITEM}
    ) QUALIFY row_number() OVER (PARTITION BY session ORDER BY batch, place) <= {MAX_SESSION_CLICKS}"""
_ITEMS = "SELECT item_id, count(DISTINCT session) FILTER (trusted) FROM served GROUP BY 1 ORDER BY 1"
_EVENTS = """SELECT * EXCLUDE (item_id, trusted, "order"), dense_rank() OVER (ORDER BY item_id) - 1 AS item,
    CASE WHEN "order" IS NULL THEN -1 ELSE dense_rank() OVER (ORDER BY "order") END::INTEGER AS basket FROM served
    ORDER BY session, batch, place"""


@dataclass(frozen=True)
class Served:
    """First the sessions that the live model has seen, then those it has seen the start of, then the rest."""

    log: Log
    first_batches: NDArray[np.float64]  # for each session
    last_batches: NDArray[np.float64]


def read_served(
    archive: Archive, items: ItemTable, lineage: Lineage, until: float, logged: Log, oldest_deletion: float
) -> Served:
    """The log's items are `items`, grown where clicks may do that. Clicks on any other item are left out."""
    archive.query(_SELECT, since=lineage.since, until=until)
    sessions_by_item = dict(archive.query(_ITEMS).fetchall())
    events = {name: np.asarray(column) for name, column in archive.query(_EVENTS).fetchnumpy().items()}
    first_free_row = int(logged.sessions.items.max(initial=-1)) + 1
    items = without_removed(items, first_free_row, sessions_by_item, oldest_deletion)
    items = with_clicked(items, sessions_by_item)
    rows = {item_id: row for row, item_id in enumerate(items.ids)}
    events["item"] = np.array([rows.get(item_id, -1) for item_id in sessions_by_item], np.int32)[
        events["item"]
    ]
    is_kept = events["item"] >= 0
    if logged.session_keys is not None:
        # A log that the shop exported while the service ran has these sessions already.
        is_kept &= ~(np.isin(events["session"], logged.session_keys) & (events["received"] < lineage.logged))
    events = {name: column[is_kept] for name, column in events.items()}

    keys, received = events["session"], events["received"]
    is_start = np.ones(len(keys), bool)
    is_start[1:] = (keys[1:] != keys[:-1]) | (np.diff(received) > IDLE_SECONDS)
    offsets = np.r_[np.flatnonzero(is_start), len(keys)]
    ends = offsets[1:] - 1
    first, last = events["batch"][offsets[:-1]], events["batch"][ends]
    # By our own clock, so that no page can make its session the newest.
    order = np.lexsort((events["place"][ends], received[ends], first > lineage.until, last > lineage.until))
    first_basket = 0 if logged.baskets is None else logged.baskets.max(initial=0)
    log = Log(
        Sessions(events["item"], offsets),
        items,
        times=events["time"],
        types=events["type"],
        quantities=events["quantity"],
        baskets=np.where(events["basket"] < 0, -1, events["basket"] + first_basket).astype(np.int32),
        session_keys=keys,
        customer_keys=events["customer"].astype(np.uint64),
        user_keys=events["user"].astype(np.uint64),
    )
    # A crawler keeps no cookie, so each of its clicks is a session. A customer's one order line is for contexts.
    is_order = (events["type"][ends] == INTEREST_TYPES.index("purchase")) & (events["user"][ends] > 0)
    order = order[((log.sessions.lengths > 1) | is_order)[order]]
    order = order[
        within_limits(log.sessions.select(order), received[ends][order], logged.sessions, len(items))
    ]
    return Served(log.select(order), first[order], last[order])
