"""Indexing returning customers' histories for the workers, from the log's copy and from verified clicks.

Served clicks are a log-structured merge of two files: a large one, and a small one of what has come since.
"""

import time
from pathlib import Path

import numpy as np

from ...data.events import INTEREST_TYPES
from ...data.histories import Histories
from ...data.log import Sessions
from ...data.orders import PURCHASE, event_types, shop_times, whole_sessions
from ...home import derived
from ...home.archive import Archive, open_archive
from ...home.derived import HistoryPaths, StoredHistories, read_histories, write_histories
from ...home.registry import Home
from ...home.training_logs import TrainingLogs
from ...model.bundle import Lineage, read_manifest
from .archiver import retention_seconds

MAX_EVENTS, MAX_ITEMS = 20_000_000, 1_000_000  # the newest, and the commonest
MERGED_EVENTS, MERGE_SECONDS = 100_000, 3600  # either makes the small file part of the large one

_VERIFIED = f"""
    CREATE OR REPLACE TABLE verified AS FROM (
        SELECT md5_number_upper(user_id) AS user, received, item_id, type = 'purchase' AS is_purchase, batch, place
        FROM clicks WHERE verified AND batch > $after AND list_contains({list(INTEREST_TYPES)}, type)
        ORDER BY batch DESC, place DESC LIMIT {MAX_EVENTS}
    )"""
_IDS = "SELECT DISTINCT item_id FROM verified ORDER BY 1"
_EVENTS = """SELECT "user", received, (dense_rank() OVER (ORDER BY item_id) - 1)::INTEGER, is_purchase
    FROM verified ORDER BY batch, place"""

Named = tuple[Histories, list[str]]  # with the ids of its items


def _logged(home: Home, lineage: Lineage) -> Histories:
    copies, none = TrainingLogs(home), np.zeros(0, np.uint64)
    arrays = (
        copies.read(lineage.log, if_it_has="event.customer_keys") if lineage.log in copies.names() else {}
    )
    if not arrays:
        return Histories.of(none, np.zeros(0), none, None)
    sessions = Sessions(arrays["event.items"], arrays["offsets"])
    times = shop_times(arrays.get("event.times"), len(sessions.items), lineage.logged)
    types = event_types(arrays.get("event.types"), arrays.get("event.baskets"))
    customers = whole_sessions(arrays["event.customer_keys"], sessions)
    return Histories.of(customers, times, sessions.items, types).bounded()


def _served(archive: Archive, after: float) -> Named:
    database = archive.query_newest(_VERIFIED, after, MAX_EVENTS, "verified", after=after)
    ids = [item_id for (item_id,) in database.execute(_IDS).fetchall()]
    users, times, items, is_purchase = map(np.asarray, database.execute(_EVENTS).fetchnumpy().values())
    return Histories.of(users, times, items, is_purchase * PURCHASE).bounded(), ids


def _merged(older: Named, newer: Named, cutoff: float) -> Named:
    """Without what has expired, and within the limits."""
    numbers = {item_id: number for number, item_id in enumerate(dict.fromkeys([*older[1], *newer[1]]))}
    renumbered = newer[0]._replace(items=np.array([*map(numbers.get, newer[1])], np.int32)[newer[0].items])
    users, times, items, is_purchase = (
        np.r_[old[::-1], new[::-1]] for old, new in zip(older[0], renumbered, strict=True)
    )
    is_kept = times >= max(cutoff, np.sort(times)[-MAX_EVENTS:][:1].max(initial=0))
    counts = np.bincount(items[is_kept], minlength=len(numbers))
    used = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_ITEMS, np.count_nonzero(counts))])
    is_kept &= np.isin(items, used)
    ids = list(numbers)
    histories = Histories.of(users * is_kept, times, used.searchsorted(items), is_purchase * PURCHASE)
    return histories.bounded(), [ids[number] for number in used.tolist()]


class HistoryIndexer:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._done: dict[Path, float] = {}  # the newest batch in each small file

    def index(self) -> None:
        # Before anything is read: files that an erasure overtakes then get names that no worker looks for.
        home, releases = self._home, self._home.releases()
        manifests = (read_manifest(home.models / each) for each in derived.served_versions(home, releases))
        wanted = {
            derived.history_paths(home, releases, each.lineage): each.lineage
            for each in manifests
            if each.lineage
        }
        derived.keep_only(home, "histories", [path for paths in wanted for path in paths])
        for paths, lineage in wanted.items():
            if not paths.logged.exists():
                write_histories(paths.logged, StoredHistories(_logged(home, lineage)), [])
            self._index_served(paths, lineage.since)

    def _index_served(self, paths: HistoryPaths, since: float) -> None:
        has_large = paths.served.exists()
        is_due = not has_large or time.time() > paths.served.stat().st_mtime + MERGE_SECONDS
        large, ids = read_histories(paths.served) if has_large else (None, [])
        with open_archive(self._home) as archive:
            until = max(archive.newest_batch(), since)
            if self._done.get(paths.recent) == until and not is_due:
                return
            recent = _served(archive, large.until if large else since)
        retention = retention_seconds(self._home)
        if is_due or len(recent[0].users) >= MERGED_EVENTS:
            none = Histories(*(each[:0] for each in recent[0]))
            histories, ids = _merged(
                (large.histories if large else none, ids), recent, time.time() - retention
            )
            write_histories(paths.served, StoredHistories(histories, until, retention), ids)
            paths.recent.unlink(missing_ok=True)
        elif len(recent[0].users):
            write_histories(paths.recent, StoredHistories(recent[0], until, retention), recent[1])
        self._done[paths.recent] = until
