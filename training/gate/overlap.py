"""What the live model has already seen of a log that is given to `pasbr train`."""

import numpy as np
from numpy.typing import NDArray

from ...data.log import Log, Sessions
from ...home.archive import open_archive
from ...home.registry import Home
from ...home.training_logs import TrainingLogs
from ...model.bundle import Bundle
from ...model.network.trained import TrainedModel
from ...model.vocabulary import Catalogue
from ..fit.validation import split_newest
from ..kept_log import read_kept_log
from .champion import Rival
from .judging import Incumbent
from .rules import MIN_COMPARED_SESSIONS, records_of


def _fingerprints(sessions: Sessions) -> NDArray[np.uint64]:
    """Equal for sessions that have the same items in the same order."""
    if not len(sessions):
        return np.zeros(0, np.uint64)
    positions = np.arange(len(sessions.items)) - np.repeat(sessions.offsets[:-1], sessions.lengths)
    factors = np.random.default_rng(0).integers(2**63, size=sessions.lengths.max(), dtype=np.uint64)
    return np.add.reduceat(factors[positions] * (sessions.items + 2).astype(np.uint64), sessions.offsets[:-1])


def _served_keys(home: Home, since: float, until: float) -> np.ndarray:
    query = "SELECT DISTINCT md5_number_upper(session_id) AS key FROM clicks WHERE batch > $a AND batch <= $b"
    with open_archive(home) as archive:
        return np.asarray(archive.query(query, a=since, b=until).fetchnumpy()["key"])


def incumbent_for(home: Home, live: Bundle, log: Log, catalogue: Catalogue, held_out: int) -> Incumbent:
    """`held_out` is the number of the log's newest sessions that the candidate's validation run left out."""
    manifest, rival = live.manifest, Rival(TrainedModel.load(live), catalogue)
    lineage, first = manifest.lineage, len(log.sessions) - held_out
    newest = log.sessions.between(first, len(log.sessions))
    if lineage is None or lineage.log not in TrainingLogs(home).names():
        # Without its log, it may have seen any session.
        records = lineage.records if lineage else records_of(manifest.metrics)
        none = newest.between(0, 0)
        return Incumbent(
            manifest.version, rival, records, Log(none, log.items), np.zeros(held_out, bool), none, none
        )

    earlier = read_kept_log(home, lineage.log, live.catalogue.items)
    sessions = Sessions(rival.rows[earlier.sessions.items], earlier.sessions.offsets)
    is_seen = np.isin(_fingerprints(newest), _fingerprints(sessions))
    if log.session_keys is not None and held_out:
        keys = log.session_keys[log.sessions.offsets[first:-1]]
        has_id = np.isin(keys, _served_keys(home, lineage.since, lineage.until))
        if earlier.session_keys is not None:
            has_id |= np.isin(keys, earlier.session_keys)
        # Exports that each number their sessions from 1 share ids by chance. An item that is new gives that away.
        is_learned = rival.moved(np.asarray(rival.live.own.any(axis=1)))[newest.items]
        is_seen |= has_id & np.logical_and.reduceat(is_learned, newest.offsets[:-1])

    known = Log(split_newest(earlier.sessions)[1], earlier.items)
    # A log with next to nothing new has no burst at its end, and the recorded figures judge it.
    older = log.sessions.between(0, first if np.count_nonzero(~is_seen) >= MIN_COMPARED_SESSIONS else 0)
    return Incumbent(manifest.version, rival, lineage.records, known, ~is_seen, older, newest)
