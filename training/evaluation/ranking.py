"""Next-click evaluation: each prefix of a session goes through the ranking pipeline, as a shopper's would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Indexes
from ...common.errors import PasbrError
from ...data.counting import first_clicks, session_numbers
from ...data.events import INTEREST_TYPES, Event
from ...data.histories import Histories, history_at
from ...data.items import ItemTable
from ...data.live_counts import count_live
from ...data.log import Log, Sessions
from ...data.orders import for_learning
from ...model.ranking.live_items import LiveItems
from ...model.ranking.pipeline import Pipeline
from ...model.ranking.request import Options, RankingRequest
from .metrics import gains, mean_interval, metrics

TOP = 20
COMPARED = "hr@20", "mrr@20"
MISS = np.iinfo(np.int32).max
PREFIXES_AT_ONCE = 256
REPLAY_STEPS = 240
GUESTS_AMONG = 4  # so that guests lose nothing in a shop where most customers are known
MAX_PREFIX = 1_000  # as many events as the service keeps of a session
# Published figures let a model recommend the item that was just clicked. Shoppers get the default, which does not.
AS_PUBLISHED, AS_SERVED = Options(k=TOP, exclude_seen="none"), Options(k=TOP)


@dataclass(frozen=True)
class Samples:
    """Every prefix of some sessions with its next click. Prefix i is `clicks[begins[i] : ends[i] + 1]`."""

    clicks: NDArray[np.int32]  # the events that the model can read
    begins: Indexes
    ends: Indexes  # before `begins` where it can read none
    targets: Indexes
    sessions: Indexes  # each sample's session
    lengths: Indexes  # its prefix's length, before anything is left out
    is_repeat: NDArray[np.bool_]  # whether the target is in that whole prefix

    @classmethod
    def of(cls, sessions: Sessions, readable: NDArray[np.bool_], max_clicks: int) -> "Samples":
        items = sessions.items
        session_of = session_numbers(sessions)
        starts = sessions.offsets[session_of]
        events = np.flatnonzero(np.arange(len(items)) > starts)
        read_before = np.r_[0, readable[items].cumsum()]
        ends = read_before[events] - 1
        return cls(
            clicks=items[readable[items]],
            begins=np.maximum(read_before[starts[events]], ends + 1 - max_clicks),
            ends=ends,
            targets=items[events].astype(np.int64),
            sessions=session_of[events],
            lengths=events - starts[events],
            is_repeat=~first_clicks(sessions)[events],
        )

    def __len__(self) -> int:
        return len(self.targets)


@dataclass(frozen=True)
class Ranking:
    samples: Samples
    ranks: NDArray[np.int32]  # the target's place in the list, from 1; MISS where the list lacks it
    top: NDArray[np.int32]  # [samples, TOP] the lists, as rows of the recommender's catalogue, padded with -1

    @classmethod
    def of(cls, samples: Samples, top: NDArray[np.int32], targets: np.ndarray) -> "Ranking":
        is_hit = (top == targets[:, None]) & (top >= 0)
        return cls(
            samples, np.where(is_hit.any(axis=1), is_hit.argmax(axis=1) + 1, MISS).astype(np.int32), top
        )

    @classmethod
    def joined(cls, parts: Sequence["Ranking"]) -> "Ranking":
        """Of consecutive runs of sessions, each of which ends with a sample."""
        samples, clicks, sessions = [], 0, 0
        for own in (part.samples for part in parts):
            samples.append(
                replace(
                    own, begins=own.begins + clicks, ends=own.ends + clicks, sessions=own.sessions + sessions
                )
            )
            clicks, sessions = clicks + len(own.clicks), sessions + int(own.sessions.max(initial=-1)) + 1
        columns = (
            np.concatenate([getattr(each, field.name) for each in samples]) for field in fields(Samples)
        )
        ranks, top = (
            np.concatenate([part.ranks for part in parts]),
            np.concatenate([part.top for part in parts]),
        )
        return cls(Samples(*columns), ranks, top)


def prefix_requests(
    pipeline: Pipeline,
    sessions: Sessions,
    items: ItemTable,
    options: Options = AS_PUBLISHED,
    histories: Histories | None = None,
) -> Iterator[tuple[list[RankingRequest], np.ndarray]]:
    """Every sample in order, in batches, with each target's row in the pipeline's catalogue or -1.

    `sessions` are rows of `items`. A click on an item that the pipeline lacks carries what the log says of it.
    With `histories`, most sessions have their customer's, and the pipeline's rows must be those of `items`.
    """
    used, numbers = np.unique(sessions.items, return_inverse=True)
    ids, prices, categories = items.ids, items.column("price"), items.column("category")
    rows = pipeline.catalogue.rows([ids[each] for each in used.tolist()])
    views = [
        Event(None, ids[each])
        if row >= 0
        else Event(None, ids[each], price=prices[each], category=categories[each])
        for each, row in zip(used.tolist(), rows.tolist(), strict=True)
    ]
    events = [views[number] for number in numbers.tolist()]
    if sessions.types is not None:
        for index in np.flatnonzero(sessions.types).tolist():
            events[index] = events[index]._replace(type=INTEREST_TYPES[sessions.types[index]])
    starts = sessions.offsets[session_numbers(sessions)]
    targets = np.flatnonzero(np.arange(len(events)) > starts)
    for first in range(0, len(targets), PREFIXES_AT_ONCE):
        ends = targets[first : first + PREFIXES_AT_ONCE]
        spans = zip(np.maximum(starts[ends], ends - MAX_PREFIX).tolist(), ends.tolist(), strict=True)
        requests = [RankingRequest(options, events[start:end]) for start, end in spans]
        if histories:
            known = {
                start: history_at(histories, sessions, start) for start in np.unique(starts[ends]).tolist()
            }
            for request, start in zip(requests, starts[ends].tolist(), strict=True):
                request.history = known[start] if start % GUESTS_AMONG else None
        yield requests, rows[numbers[ends]]


def rank_sessions(
    pipeline: Pipeline, sessions: Sessions, items: ItemTable, options: Options = AS_PUBLISHED
) -> Ranking:
    top, rows = np.full((sessions.sample_count, TOP), -1, np.int32), pipeline.catalogue.rows(items.ids)
    lists = iter(top)
    for requests, _ in prefix_requests(pipeline, sessions, items, options):
        for query, found in zip(pipeline.recommend(requests), lists, strict=False):
            found[: len(query.rules.picks)] = [row for row, _, _ in query.rules.picks]
    samples = Samples.of(sessions, pipeline.index.is_readable[rows], pipeline.index.model.config.max_clicks)
    return Ranking.of(samples, top, rows[samples.targets])


def replayed(
    pipeline: Pipeline, sessions: Sessions, items: ItemTable, steps: int = REPLAY_STEPS
) -> Iterator[Sessions]:
    """Prequential replay: the sessions in order and in parts, each while the live counts hold those before it."""
    rows, samples = pipeline.catalogue.rows(items.ids), np.r_[0, (sessions.lengths - 1).cumsum()]
    # Each part ends with a sample.
    ends = np.unique(samples.searchsorted(np.linspace(0, samples[-1], steps + 1)))
    try:
        for first, end in pairwise(ends.tolist()):
            counts = count_live(sessions.between(0, first))
            pipeline.follow(counts and LiveItems(counts, rows[counts.items]))
            yield sessions.between(first, end)
    finally:
        pipeline.follow(None)


def rank_by_popularity(pipeline: Pipeline, samples: Samples) -> Ranking:
    """One list for everybody. The samples' items must be rows of the pipeline's catalogue."""
    (query,) = pipeline.recommend([RankingRequest(Options(k=TOP, strategy="popular"))])
    top = np.array([row for row, _, _ in query.rules.picks] + [-1] * query.rules.missing, np.int32)
    return Ranking.of(samples, np.broadcast_to(top, (len(samples), TOP)), samples.targets)


def _live_figures(pipeline: Pipeline, log: Log, frozen: Ranking) -> dict[str, Any]:
    """With the 95% interval of each gain over the frozen model."""
    parts = replayed(pipeline, log.sessions, log.items)
    live = Ranking.joined([rank_sessions(pipeline, part, log.items) for part in parts])
    new, old = gains(live.ranks), gains(frozen.ranks)
    intervals = {name: mean_interval(new[name] - old[name], frozen.samples.sessions) for name in COMPARED}
    rounded = {name: each and [round(end, 2) for end in each] for name, each in intervals.items()}
    return _figures(pipeline, log, live) | {"frozen": metrics(frozen.ranks), "gain": rounded}


def evaluate(pipeline: Pipeline, log: Log, *, live: bool = False) -> dict[str, Any]:
    """The figures that `pasbr evaluate` prints."""
    if not log.sessions.sample_count:
        raise PasbrError("No session in the log has two clicks, so there is no next click to predict.")
    log = replace(log, sessions=for_learning(log))
    frozen = rank_sessions(pipeline, log.sessions, log.items)
    return _live_figures(pipeline, log, frozen) if live else _figures(pipeline, log, frozen)


def _figures(pipeline: Pipeline, log: Log, ranking: Ranking) -> dict[str, Any]:
    is_repeat = ranking.samples.is_repeat
    was_seen = pipeline.index.is_trained[pipeline.catalogue.rows(log.items.ids)][ranking.samples.targets]
    kinds = {
        "new_to_the_session": ~is_repeat,
        "repeated": is_repeat,
        "seen_in_training": was_seen,
        "unseen_in_training": ~was_seen,
    }
    return metrics(ranking.ranks) | {
        "targets": {kind: metrics(ranking.ranks[each]) for kind, each in kinds.items()}
    }
