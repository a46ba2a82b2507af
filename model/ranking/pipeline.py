"""The ranking pipeline: sources name candidates, signals describe them, a head scores them and rules pick.

The service, `pasbr evaluate` and the gate all run this. A candidate that scores above the upper bound on what the
sources left out is in its exact place. Where those do not fill a reply, the sources are asked for more. A learned
head then scores the linear head's best again, and as many of them are picked as were in or near their exact place.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...data.catalogue import Catalogue
from ...data.edits import Edits
from ...data.events import views
from ...data.filters import Filter
from ...data.merchandising import Rule
from ...data.merging import ROWS_AT_ONCE
from ..engines.protocol import FIRST_CANDIDATES, Engine
from ..features import Reranker, Scores
from .batch import Batch, Query
from .blending import blend, limit, unlimited
from .boosts import boosted_candidates
from .components import Candidates, Component, Source, SparseSignal
from .exploration import Exploration
from .head import BOOST, Columns, Head, LearnedHead
from .item_index import ItemIndex, Model
from .live_items import LiveItems
from .picking import Scored, pick
from .pins import moves_own_items, place_pins, reserve_pins
from .request import Options, RankingRequest
from .shortlists import shortlist
from .signals.live import LiveHead, live_lifts
from .steering import Steering
from .strategies import NETWORK, READINGS, SEGMENTED, STRATEGIES, Stage

AnyComponent = TypeVar("AnyComponent", bound=Component)

GROWTH = 4
# A shortlist need not be exact. Without this margin, equal vectors would have every one of them scored.
SHORTLIST_MARGIN = 1.0
CANDIDATES_AT_ONCE = 2**16
TRIAL_SESSIONS = 256
WARM_UP_ROUNDS = 4  # on a GPU, the last one captures the CUDA graphs of a lone request


class _Built(NamedTuple):
    sources: list[Source]
    head: Head
    learned: LearnedHead | None
    live: LiveHead | None


def _union(sources: Sequence[Source | None], found: Sequence[Candidates]) -> tuple[np.ndarray, Columns]:
    """The sources' rows side by side, with -1 for a repeat, and the columns of the sparse signals among them."""
    rows = np.concatenate([each.rows for each in found], axis=1) if len(found) > 1 else found[0].rows
    columns, start = {}, 0
    for source, candidates in zip(sources, found, strict=True):
        own = slice(start, start + candidates.rows.shape[1])
        is_same = rows[:, :start, None] == candidates.rows[:, None, :] if start else None
        if isinstance(source, SparseSignal) and candidates.values is not None:
            column = columns[source.name] = np.zeros(rows.shape, candidates.values.dtype)
            column[:, own] = candidates.values
            if is_same is not None and is_same.any():
                column[:, :start] = (is_same @ candidates.values[:, :, None])[:, :, 0]
        if is_same is not None:
            rows[:, own][is_same.any(axis=1)] = -1
        start = own.stop
    return rows, columns


class Pipeline:
    def __init__(self, model: Model, engine: Engine, catalogue: Catalogue) -> None:
        self.catalogue, self.index = catalogue, ItemIndex(model, engine, catalogue)
        self._components: dict[type, Any] = {}
        self._stages: dict[int, _Built] = {}
        for stage in (stage for stages in STRATEGIES.values() for stage in stages):
            self._stages[id(stage)] = self._build(stage)
        self.exploration = self.component(Exploration)
        self._refresh(np.arange(len(catalogue)))

    def component(self, kind: type[AnyComponent]) -> AnyComponent:
        if kind not in self._components:
            self._components[kind] = kind(self.index)
        return self._components[kind]

    def _build(self, stage: Stage) -> _Built:
        """A model that was trained before a signal existed goes without it."""
        fitted = self.index.model.weights
        weights = {
            self.component(kind): fitted[kind.name] if weight is None else weight
            for kind, weight in stage.weights.items()
            if weight is not None or kind.name in fitted
        }
        sparse = [signal for signal in weights if isinstance(signal, SparseSignal)]
        head = Head(weights, stage.price_fit and self.component(stage.price_fit))
        model = self.index.model
        reranker = (
            model.order_heads.get(stage.head)
            if stage.head
            else Reranker(model.signals, self.index.engine.head)
        )
        read = reranker.signals if reranker else ()
        groups = [self.component(kind) for kind in stage.learned if any(name in read for name in kind.names)]
        naming = (each for each in groups if isinstance(each, Source) and stage.adds_candidates)
        sources = [*sparse, *map(self.component, stage.sources), *naming]
        live = stage.live and self.component(stage.live)
        sources += [live] if live else []
        sources.sort(key=lambda source: not source.is_shortlisted)
        return _Built(sources, head, LearnedHead(reranker, groups) if reranker and groups else None, live)

    def _refresh(self, changed: np.ndarray) -> None:
        changed = self.index.variants.refresh(changed)
        for first in range(0, len(changed), ROWS_AT_ONCE):
            rows = changed[first : first + ROWS_AT_ONCE]
            for component in self._components.values():
                component.refresh(rows)
            self.index.refresh(rows, self._stages[id(NETWORK)].head.item_bias(rows))

    def apply(self, edits: Edits, part: slice = slice(None)) -> None:
        """Merge edits into the catalogue, and follow what they change."""
        self._refresh(changed := self.catalogue.apply(edits, part))
        if self.index.steering and len(changed):
            self.index.steering.refresh(changed)

    def steer(self, rules: Mapping[str, Rule]) -> None:
        """Go by these merchandising rules from now on."""
        self.index.steering = Steering(self.catalogue, rules) if rules else None

    @contextmanager
    def trying(self, rules: Mapping[str, Rule]) -> Iterator[None]:
        """Go by other rules for the block, in which nothing else may use the pipeline."""
        before = self.index.steering
        try:
            self.steer(rules)
            yield
        finally:
            self.index.steering = before

    def follow(self, live: LiveItems | None) -> None:
        """Go by these live counts from now on; or by none, as the frozen model does."""
        before, self.index.live = self.index.live, live
        if counted := [each.rows for each in (before, live) if each]:
            rows = np.unique(np.concatenate(counted))
            for component in self._components.values():
                if component.reads_live_counts:
                    component.refresh(rows)

    def warm_up(self) -> None:
        """Tune the search and run every graph, so that no visitor waits for that."""
        catalogue, placed = self.catalogue, np.flatnonzero(self.index.is_placed & self.catalogue.known)
        if len(placed):
            # One to three unrelated clicks, which are harder to search for than real sessions.
            drawn = np.random.default_rng(0).choice(placed, (TRIAL_SESSIONS, 3)).tolist()
            sessions = (views(map(catalogue.id, rows[: 1 + number % 3])) for number, rows in enumerate(drawn))
            trial = self.batch([RankingRequest(Options(), events) for events in sessions])
            self.index.tune(trial.encoding, catalogue.eligible(Filter()))
        events = views(map(catalogue.id, placed[:3].tolist()))
        for _ in range(WARM_UP_ROUNDS):
            self.recommend([RankingRequest(Options(strategy=name), events) for name in STRATEGIES])

    def batch(self, requests: Sequence[RankingRequest]) -> Batch:
        return Batch([Query(request, self.index) for request in requests], self.index)

    def recommend(self, requests: Sequence[RankingRequest]) -> list[Query]:
        queries = [*map(self._query, requests)]
        if is_steered := self.index.steering is not None:
            reserve_pins(queries, self._rank)
        self._rank(queries)
        for request, query in zip(requests, queries, strict=True):
            if request.order_weight:
                blend(query)
            elif query.strategy == NETWORK.strategy and request.options.explore and request.among is None:
                self.exploration.place(query)
            if is_steered:
                place_pins(query)
            if query.request is not request:
                limit(query, request)
        return queries

    def _query(self, request: RankingRequest) -> Query:
        reading = READINGS.get(request.options.strategy, "both")
        query = Query(request, self.index, reading)
        return (
            Query(unlimited(request), self.index, reading)
            if request.order_weight or moves_own_items(query)
            else query
        )

    def _rank(self, queries: Sequence[Query]) -> None:
        by_strategy: defaultdict[str, list[Query]] = defaultdict(list)
        for query in queries:
            name = query.options.strategy
            by_strategy["context" if query.options.context and name in SEGMENTED else name].append(query)
        for name, all_of_them in by_strategy.items():
            waiting = [query for query in all_of_them if query.rules.missing]
            for stage in STRATEGIES[name]:
                if waiting and (chosen := [query for query in waiting if stage.prepare(query)]):
                    self.fill(stage, Batch(chosen, self.index))
                    done = {query for query in chosen if not query.rules.widen()} if stage.is_last else ()
                    waiting = [query for query in waiting if query.rules.missing and query not in done]
            for query in all_of_them:
                query.strategy = query.strategy or name

    def fill(self, stage: Stage, batch: Batch) -> None:
        """Give each query the best of the stage's items that its rules allow."""
        rules = [query.rules for query in batch.queries]
        earlier = [len(each.picks) for each in rules]
        waiting, size = list(range(len(batch))), FIRST_CANDIDATES
        while waiting:
            ready = [number for number in waiting if rules[number].least_candidates <= size]
            waiting = [number for number in waiting if rules[number].least_candidates > size]
            at_once = max(1, CANDIDATES_AT_ONCE // size)
            for first in range(0, len(ready), at_once):
                numbers = ready[first : first + at_once]
                some = batch.select(numbers)
                scored = self.score(stage, some, size)
                pick(some, scored)
                for number, has_more in zip(numbers, scored.has_more, strict=True):
                    if has_more and rules[number].missing:
                        rules[number].narrow()
                        waiting.append(number)
            waiting.sort()
            size *= GROWTH

        is_reranked = size > GROWTH * FIRST_CANDIDATES and (
            self._stages[id(stage)].learned or self.index.steering
        )
        for query, count in zip(batch.queries, earlier, strict=True):
            picks = query.rules.picks
            if is_reranked:  # a later round may find a better item
                picks[count:] = sorted(picks[count:], key=itemgetter(1), reverse=True)
            if not count and (picks or stage.is_last):
                query.strategy = stage.strategy
            elif 0 < count < len(picks):
                # Each stage has a scale of its own, and a reply's scores must still fall.
                shift = picks[count - 1][1] - 1 - picks[count][1]
                picks[count:] = [(row, round(score + shift, 4), fit) for row, score, fit in picks[count:]]
        if stage.explain:
            stage.explain(self, stage, batch)

    def score(self, stage: Stage, batch: Batch, size: int = FIRST_CANDIDATES) -> Scored:
        """One round of sources, signals and heads. Training fits the heads on this."""
        scored, live = self._frozen(stage, batch, size), self._stages[id(stage)].live
        total, price_fit = scored.scores
        if not live or self.index.live is None:
            return scored
        inputs = live.inputs(batch, scored.rows, total - scored.signals.get(BOOST, 0), self.index.live)
        lifted, firm = total + live_lifts(inputs, live.weights)
        return scored._replace(scores=Scores(lifted, price_fit), firm=firm, live_inputs=inputs)

    def _frozen(self, stage: Stage, batch: Batch, size: int) -> Scored:
        built, head, learned, _ = self._stages[id(stage)]
        sources, found = [], []
        for source in built:
            answers = boosted_candidates(source, batch, head, size)
            if isinstance(source, SparseSignal) or source.reaches_all or answers[0].rows.size:
                sources += [source] * len(answers)
                found += answers
        rows, known = _union(sources, found)
        rows = batch.only_eligible(rows)
        signals = head.signals(batch, rows, known)
        total, price_fit = head.score(batch, signals)
        total = np.where(rows >= 0, total, -np.inf)
        bounds = [each.upper_bounds[:, None] for each in found if each.upper_bounds is not None]
        bound = reduce(np.maximum, bounds) if bounds else -np.inf
        is_certain = total > (bound - SHORTLIST_MARGIN if learned else bound)
        certain = is_certain.sum(axis=1)
        has_more = [*map(any, zip(*(each.has_more or [False] * len(batch) for each in found), strict=True))]
        if learned is None:
            return Scored(rows, signals, Scores(total, price_fit), certain.tolist(), has_more)

        named = sum(
            each.rows.shape[1] for source, each in zip(sources, found, strict=True) if source.is_shortlisted
        )
        if cut := shortlist(batch, rows, total, is_certain, named, size):
            certain = cut.certain
            has_more = (cut.has_more | has_more).tolist()
            rows, price_fit = cut.rows, price_fit.take(cut.indices)
            signals = {name: column.take(cut.indices) for name, column in signals.items()}
        inputs = learned.inputs(batch, rows, signals)
        total = np.where(rows >= 0, learned.score(inputs) + price_fit + signals.get(BOOST, 0), -np.inf)
        return Scored(rows, signals, Scores(total, price_fit), certain.tolist(), has_more, inputs)

    def rescore(self, stage: Stage, batch: Batch, rows: np.ndarray) -> Scores[np.ndarray]:
        """The scores of given `[queries, candidates]` rows, whatever the filters and the search would find."""
        sources, head, learned, _ = self._stages[id(stage)]
        sparse = [source for source in sources if isinstance(source, SparseSignal)]
        found = [Candidates(rows), *(source.candidates(batch, head, FIRST_CANDIDATES) for source in sparse)]
        columns = _union([None, *sparse], found)[1]
        known = {name: column[:, : rows.shape[1]] * (rows >= 0) for name, column in columns.items()}
        signals = head.signals(batch, rows, known)
        total, price_fit = head.score(batch, signals)
        if learned:
            total = learned.score(learned.inputs(batch, rows, signals)) + price_fit
        return Scores(total, price_fit)
