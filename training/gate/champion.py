"""The champion: the live model as it would serve a candidate's items, and which sessions it has already seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.row_files import rows_or_zeros
from ...data.edits import Edits
from ...data.items import DEFAULTS, LISTED, ItemTable
from ...data.log import Log, Sessions
from ...data.orders import PURCHASE, for_learning
from ...home.archive import open_archive
from ...home.registry import Home
from ...home.training_logs import TrainingLogs
from ...model.bundle import Bundle, Record
from ...model.network.trained import TrainedModel, TrainingItems
from ...model.ranking.pipeline import Pipeline
from ...model.ranking.signals.neighbours import Neighbours
from ..fit.runs import split_newest
from ..kept_log import read_kept_log
from .rules import MIN_COMPARED_SESSIONS, records_of


@dataclass(frozen=True)
class Champion:
    version: str
    model: TrainedModel
    records: Mapping[str, Record]
    known: Log  # the newest sessions that it was trained on
    is_unseen: NDArray[np.bool_]  # for each of the candidate's held-out sessions
    # The candidate's sessions: the ordinary traffic, and what came after it.
    older: Sessions
    newer: Sessions
    records_ignore_groups: bool
    hands_on_head: bool = False  # the candidate's learned head started from its own

    def as_recorded(self, model: TrainedModel) -> TrainedModel:
        """Any model under the rule that the records were measured by, so that it can be held to them."""
        table = model.items.table
        if not (self.records_ignore_groups and any(table.column("group"))):
            return model
        ungrouped = replace(table, fields=table.fields | {"group": [None] * len(table)})
        return replace(model, items=TrainingItems(ungrouped, follows_paths=model.config.learned_head))

    def serving(self, items: ItemTable, neighbour_weight: float | None = None) -> Pipeline:
        """With these items in place of its own, so that both models choose among the same."""
        model, ids = self.model, self.model.items.table.ids
        if neighbour_weight:
            model = replace(model, weights={**model.weights, Neighbours.name: neighbour_weight})
        gone = {item_id: {LISTED: (False, np.inf)} for item_id in ids if item_id not in items.rows}
        fields = {field: items.column(field) for field in DEFAULTS}
        newest = ItemTable(items.ids, fields, times={field: np.full(len(items), np.inf) for field in fields})
        return model.pipeline([Edits.of(gone), Edits.of_table(newest)])


def _fingerprints(sessions: Sessions) -> NDArray[np.uint64]:
    """Equal for sessions that have the same items in the same order, but for that of their purchases."""
    if not len(sessions):
        return np.zeros(0, np.uint64)
    positions = np.arange(len(sessions.items)) - np.repeat(sessions.offsets[:-1], sessions.lengths)
    if sessions.types is not None:
        positions[sessions.types == PURCHASE] = 0
    factors = np.random.default_rng(0).integers(2**63, size=sessions.lengths.max(), dtype=np.uint64)
    return np.add.reduceat(factors[positions] * (sessions.items + 2).astype(np.uint64), sessions.offsets[:-1])


def _served_keys(home: Home, since: float, until: float) -> np.ndarray:
    query = "SELECT DISTINCT md5_number_upper(session_id) AS key FROM clicks WHERE batch > $a AND batch <= $b"
    with open_archive(home) as archive:
        return np.asarray(archive.query(query, a=since, b=until).fetchnumpy()["key"])


def champion_for_log(home: Home, live: Bundle, log: Log, items: TrainingItems, held_out: int) -> Champion:
    """For a log given to `pasbr train`, of which the validation run left out the newest `held_out` sessions."""
    manifest, model = live.manifest, TrainedModel.load(live)
    lineage, first = manifest.lineage, len(log.sessions) - held_out
    newest = log.sessions.between(first, len(log.sessions))
    records = lineage.records if lineage else records_of(manifest.metrics)
    champion = partial(
        Champion,
        manifest.version,
        model,
        records,
        records_ignore_groups=lineage.records_ignore_groups if lineage else live.is_format_1,
    )
    if lineage is None or lineage.log not in TrainingLogs(home).names():
        # Without its log, it may have seen any session.
        none = newest.between(0, 0)
        return champion(Log(none, log.items), np.zeros(held_out, bool), none, none)

    earlier, rows = read_kept_log(home, lineage.log, live.items), items.catalogue.rows(live.items.ids)
    earlier = replace(earlier, sessions=for_learning(earlier))
    is_seen = np.isin(
        _fingerprints(newest), _fingerprints(replace(earlier.sessions, items=rows[earlier.sessions.items]))
    )
    if log.session_keys is not None and held_out:
        keys = log.session_keys[log.sessions.offsets[first:-1]]
        has_id = np.isin(keys, _served_keys(home, lineage.since, lineage.until))
        if earlier.session_keys is not None:
            has_id |= np.isin(keys, earlier.session_keys)
        # Exports that each number their sessions from 1 share ids by chance. An item that is new gives that away.
        is_learned = rows_or_zeros(model.is_trained, model.items.catalogue.rows(log.items.ids))[newest.items]
        is_seen |= has_id & np.logical_and.reduceat(is_learned, newest.offsets[:-1])

    known = Log(split_newest(earlier.sessions)[1], earlier.items)
    # A log with next to nothing new has no burst at its end, and the recorded figures judge it.
    older = log.sessions.between(0, first if np.count_nonzero(~is_seen) >= MIN_COMPARED_SESSIONS else 0)
    return champion(known, ~is_seen, older, newest)
