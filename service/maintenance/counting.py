"""Counting the archive's newest clicks for each version that is served. Workers follow the files that it writes."""

import time
from pathlib import Path

import numpy as np

from ...common.arrays import run_starts
from ...data.events import INTEREST_TYPES, MAX_SESSION_CLICKS
from ...data.live_counts import MAX_CLICKS, count_live
from ...data.log import Sessions
from ...home import derived
from ...home.archive import Archive, open_archive
from ...home.registry import Home
from ...model.bundle import read_manifest

RECOUNT_SECONDS = 60  # without new clicks, since the counts decay by the clock too

_NEWEST = f"""
    CREATE OR REPLACE TABLE newest AS FROM (
        SELECT hash(session_id) AS session, item_id, received, row_number() OVER (ORDER BY batch, place) AS number
        FROM (
            FROM clicks WHERE batch > $until AND received > $since AND list_contains({list(INTEREST_TYPES)}, type)
            ORDER BY batch DESC, place DESC LIMIT {MAX_CLICKS}
        )
    ) QUALIFY row_number() OVER (PARTITION BY session ORDER BY number) <= {MAX_SESSION_CLICKS};
    """
_IDS = "SELECT DISTINCT item_id FROM newest ORDER BY 1"
_EVENTS = """SELECT (dense_rank() OVER (ORDER BY item_id) - 1)::INTEGER AS item, received,
    max(number) OVER (PARTITION BY session) AS last FROM newest ORDER BY last, number"""

Clicks = tuple[np.ndarray, dict[str, np.ndarray]]  # the items' ids, and the events


def _read(archive: Archive, until: float, since: float) -> Clicks:
    """The clicks that were archived after `until`, and received after `since`."""
    events = archive.query_newest(_NEWEST, until, MAX_CLICKS, until=until, since=since)
    ids = events.execute(_IDS).fetchnumpy()["item_id"]
    return np.asarray(ids), {
        name: np.asarray(each) for name, each in events.execute(_EVENTS).fetchnumpy().items()
    }


def _write(path: Path, ids: np.ndarray, events: dict[str, np.ndarray]) -> None:
    offsets = np.r_[np.flatnonzero(run_starts(events["last"])), len(events["last"])]
    if counts := count_live(
        Sessions(events["item"], offsets), (time.time() - events["received"]).clip(min=0)
    ):
        derived.write_counts(path, counts, ids[counts.items].tolist())
    else:
        path.unlink(missing_ok=True)


class LiveCounter:
    """A version gets the clicks that it has not learned, so a restart or a swap counts none twice."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._done: dict[Path, tuple[float, float]] = {}  # the newest batch that each has, and when

    def count(self) -> None:
        # Before the clicks are read: counts that an erasure overtakes then get a name that no worker looks for.
        home, releases = self._home, self._home.releases()
        versions = [] if releases.pinned else derived.served_versions(home, releases)
        paths = {derived.counts_path(home, releases, version): version for version in versions}
        derived.keep_only(home, "counts", paths)
        self._done = {path: done for path, done in self._done.items() if path in paths}
        for path, version in paths.items():
            lineage = read_manifest(home.models / version).lineage
            until, logged = (lineage.until, lineage.logged) if lineage else (0, 0)
            with open_archive(home) as archive:
                batch, (known, when) = archive.newest_batch(), self._done.get(path, (0, 0))
                if batch <= until or (batch == known and time.monotonic() < when + RECOUNT_SECONDS):
                    continue
                clicks = _read(archive, until, max(logged, releases.counts_since))
            _write(path, *clicks)
            self._done[path] = batch, time.monotonic()
