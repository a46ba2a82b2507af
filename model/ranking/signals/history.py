"""What the session and the training log say of a candidate: repeats, ages and counts."""

import numpy as np

from ....data.counting import first_clicks, session_numbers
from ....data.items import ItemTable
from ....data.log import Sessions
from ...config import ModelConfig
from ..batch import Batch
from ..components import SignalGroup, Tables
from ..item_index import SESSIONS_TABLE

# Ages are shares of the log's events. Below this one, they are not told apart.
LEAST_AGE = 0.002
PRIOR_CLICKS = 3
MAX_DEVIATIONS = 4  # of `first_seen` from its median


class SessionHistory(SignalGroup):
    names = (
        "session_length",
        "is_last",
        "is_previous",
        "times_clicked",
        "recency",
        "last_was_repeat",
        "repeat_share",
    )

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        recent, lengths = batch.inputs.recent, batch.inputs.lengths[:, None]
        is_click = ((recent[:, :, None] == rows[:, None, :]) & (recent >= 0)[:, :, None]).astype(np.float32)
        times = is_click.sum(axis=1)
        distinct = (batch.inputs.rows >= 0).sum(axis=1, keepdims=True)
        return [
            np.log(lengths),
            is_click[:, 0],
            is_click[:, 1],
            np.log1p(times),
            (1 / np.arange(1, recent.shape[1] + 1, dtype=np.float32)) @ is_click,
            (recent[:, :1] == recent[:, 1:2]) & (recent[:, :1] >= 0),
            1 - distinct / lengths,
        ]


class ItemHistory(SignalGroup):
    """Of the candidate, and of the session's last click."""

    name = "item_history"
    _OF_AN_ITEM = "sessions", "first_seen", "last_seen", "reloaded", "revisited", "entry_share"
    names = (*_OF_AN_ITEM, *(f"last_click_{name}" for name in _OF_AN_ITEM))

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        clicked, count = sessions.items, len(items)
        clicks, is_first = np.bincount(clicked, minlength=count), first_clicks(sessions)
        is_reload = (np.diff(clicked, prepend=-1) == 0) & ~is_first
        is_entry = np.diff(session_numbers(sessions), prepend=-1) != 0
        ages, oldest, newest = (
            np.linspace(1, 0, len(clicked), dtype=np.float32),
            np.zeros(count),
            np.zeros(count),
        )
        oldest[clicked[::-1]], newest[clicked] = ages[::-1], ages

        def lift(is_such: np.ndarray) -> np.ndarray:
            """The log of an item's smoothed share of such clicks over the whole log's."""
            usual = (is_such.sum() + 1) / (len(clicked) + 1)
            such = np.bincount(clicked[is_such], minlength=count)
            return np.log((such + PRIOR_CLICKS * usual) / (clicks + PRIOR_CLICKS) / usual)

        counts = np.bincount(clicked[is_first], minlength=count)
        columns = np.log1p(counts), np.log1p(oldest / LEAST_AGE), np.log1p(newest / LEAST_AGE)
        lifts = map(lift, (is_reload, ~is_first & ~is_reload, is_entry))
        table, is_seen = np.column_stack([*columns, *lifts]).astype(np.float32), counts > 0
        # Centred, so that an unseen item's zeros are a usual item's values and not far outside what a head knows.
        if is_seen.any():
            table[is_seen] -= np.median(table[is_seen], axis=0)
            # Nor may a head extrapolate to the one new item of a shop whose others are all old.
            limits = MAX_DEVIATIONS * table[is_seen, 1].std()
            table[:, 1] = table[:, 1].clip(-limits, limits)
        return {ItemHistory.name: table * is_seen[:, None], SESSIONS_TABLE: counts.astype(np.int32)}

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        return [
            *self.table[rows].transpose(2, 0, 1),
            *self.table[batch.inputs.recent[:, :1]].transpose(2, 0, 1),
        ]
