"""One model version, loaded: from a batch of questions to their replies."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.catalogue import LiveCatalogue, blank_entry
from ..data.filters import Filter
from ..model.bundle import Bundle
from ..model.contexts.stored import Contexts
from ..model.engines.protocol import Engine
from ..model.features import Encoding, ItemFeatures
from ..model.ranking import insights
from ..model.ranking.pipeline import Ranker
from ..model.ranking.rules import Selection, seen_items
from ..model.ranking.session_input import Trail, TrailBatch
from ..model.ranking.signals.contexts import ContextRanker
from ..model.ranking.signals.neighbours import click_shares
from ..model.ranking.signals.popularity import Popular
from .schemas.requests import Options
from .stores.clicks import Click

WARM_UP_ROUNDS = 4  # on a GPU, the last one captures the CUDA graphs of a lone request
TRIAL_SESSIONS = 256
INTENT_OPTIONS = Options(k=200, exclude_seen="none")


@dataclass(slots=True)
class Question:
    options: Options
    session_id: str | None = None
    clicks: Sequence[Click] = ()
    among: Sequence[str] | None = None  # the caller's own items, to put in order
    degraded: bool = False
    hides_clicks: bool = False  # the reply must name none of the clicks

    def __post_init__(self) -> None:
        # Whatever was asked, or two replies would differ by the last click, the cart and the purchases.
        if self.hides_clicks:
            self.options = self.options.model_copy(update={"exclude_seen": "all"})


class Recommender:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.manifest = bundle.manifest
        self.catalogue = LiveCatalogue(bundle, engine)
        self.edit_cursor = 0  # how far the catalogue has followed the store's edits
        self._engine = engine
        self._ranker, self._popular = Ranker(engine), Popular(self.catalogue)
        contexts = Contexts.load(bundle.path) or Contexts.empty()
        self._contexts = ContextRanker(contexts, self.catalogue, self._popular)

    def warm_up(self) -> None:
        """Pack the item table and run every graph, so that no visitor waits for that."""
        placed = np.flatnonzero(self.catalogue.is_placed)
        if len(placed):
            self._engine.prepare(self._trial_sessions(placed), self.catalogue.eligible(Filter()))
        clicks = [Click(None, self.catalogue.ids[row]) for row in placed[:3]]
        asked = Options(), Options(strategy="context")
        for _ in range(WARM_UP_ROUNDS):
            self.answer([*(Question(options, clicks=clicks) for options in asked), Question(Options())])

    def _trial_sessions(self, rows: np.ndarray) -> np.ndarray:
        """Vectors of sessions of one to three unrelated clicks, which are harder to search for than real ones."""
        drawn = np.random.default_rng(0).choice(rows, (TRIAL_SESSIONS, 3)).tolist()
        sessions = (some[: 1 + number % 3] for number, some in enumerate(drawn))
        trails = [self._trail([Click(None, self.catalogue.ids[row]) for row in some]) for some in sessions]
        batch = TrailBatch.of(trails, self.catalogue)
        return self._engine.encode(batch.keys, batch.items).vector

    def _trail(self, clicks: Sequence[Click]) -> Trail:
        return Trail.of(clicks, self.catalogue, self.manifest.model.max_clicks)

    def _select(self, question: Question) -> Selection:
        rows, among = self.catalogue.rows, None
        if question.among is not None:
            among = np.array([rows[item_id] for item_id in question.among if item_id in rows], np.intp)
        return Selection(self.catalogue, question.options, question.clicks, among)

    def _rank(self, trails: Sequence[Trail], selections: Sequence[Selection]) -> tuple[TrailBatch, Encoding]:
        batch = TrailBatch.of(trails, self.catalogue)
        encoding = self._engine.encode(batch.keys, batch.items)
        self._ranker.fill(selections, *batch.with_bonuses(encoding, self.manifest.model.neighbour_weight))
        return batch, encoding

    def answer(self, questions: Sequence[Question]) -> list[dict[str, Any]]:
        selections = [self._select(question) for question in questions]
        trails = {
            index: trail
            for index, question in enumerate(questions)
            if question.options.strategy == "pasbr"
            and not question.options.context
            and (trail := self._trail(question.clicks)).is_placed
        }
        because = {}
        if trails:
            batch, encoding = self._rank(list(trails.values()), [selections[index] for index in trails])
            for place, (index, trail) in enumerate(trails.items()):
                if questions[index].options.explain and not questions[index].hides_clicks:
                    because[index] = self._reasons(trail, selections[index], batch, encoding, place)
        replies = []
        for index, (question, selection) in enumerate(zip(questions, selections, strict=True)):
            options = question.options
            if index in trails:
                reply = self._reply(question, selection, "pasbr", because.get(index, ()))
            elif options.strategy == "context" or options.context:
                answer = self._contexts.fill(selection, options, question.clicks)
                if question.hides_clicks:  # every pattern and reason starts from a click
                    answer = answer._replace(fields=answer.fields | {"contexts": []}, because=[])
                reply = self._reply(question, selection, answer.strategy, answer.because) | answer.fields
            else:
                self._popular.fill(selection, question.clicks if options.strategy == "pasbr" else ())
                reply = self._reply(question, selection, "popular", ())
            replies.append(reply)
        return replies

    def _reasons(
        self, trail: Trail, selection: Selection, batch: TrailBatch, encoding: Encoding, place: int
    ) -> list[list[dict[str, Any]]]:
        config, length = self.manifest.model, len(trail.rows)
        clicked = self._engine.embed(
            ItemFeatures(*(each[batch.keys[place, :length]] for each in batch.items))
        )
        if config.architecture == "default":
            clicked[:, -1] = 0  # the trend, which says nothing of likeness
        picks = np.array([row for row, _, _ in selection.picks], np.intp)
        likeness = self._engine.item_vectors(picks) @ clicked.T * np.linalg.norm(encoding.vector[place, :-1])
        bonuses = (picks[:, None] == batch.bonuses.rows[place]) @ batch.bonuses.values[place]
        shares = click_shares(self.catalogue.neighbours, np.array(trail.rows), picks)
        attention = encoding.attention[place, :length]
        pulls = likeness * attention + config.neighbour_weight * bonuses[:, None] * shares
        return insights.reasons(trail.item_ids, pulls, attention)

    def _reply(
        self, question: Question, selection: Selection, strategy: str, because: Sequence[list[dict[str, Any]]]
    ) -> dict[str, Any]:
        entry = self.catalogue.entry
        items = [dict(entry(row), score=score, price_fit=fit) for row, score, fit in selection.picks]
        if question.among is not None:
            score = round(items[-1]["score"] - 1, 4) if items else 0.0
            unknown = self._unknown(question, question.among)[: selection.missing]
            items += [dict(blank_entry(item_id), score=score) for item_id in unknown]
        if question.options.explain:
            for index, item in enumerate(items):
                item["because"] = because[index] if index < len(because) else []
        return {
            "session_id": question.session_id,
            "recommendation_id": secrets.token_hex(12),
            "model_version": self.manifest.version,
            "strategy": strategy,
            "degraded": question.degraded,
            "items": items,
        }

    def _unknown(self, question: Question, item_ids: Sequence[str]) -> list[str]:
        """The items that the catalogue lacks, if an item with no category, price or tag passes the filters."""
        options = question.options
        if options.category or options.tag or options.min_price is not None or options.max_price is not None:
            return []
        left_out = seen_items(question.clicks, options.exclude_seen).union(options.exclude)
        return [
            item
            for item in dict.fromkeys(item_ids)
            if item not in self.catalogue.rows and item not in left_out
        ]

    def describe(self, session_id: str, clicks: Sequence[Click]) -> dict[str, Any]:
        """A session as the shop sees it."""
        catalogue, trail = self.catalogue, self._trail(clicks)
        intent, tolerance = [], []
        if trail.rows:
            selection = self._select(Question(INTENT_OPTIONS))
            _, encoding = self._rank([trail], [selection])
            intent = insights.intent(selection.picks, catalogue) if trail.is_placed else []
            tolerance = insights.price_tolerance(encoding.tolerance[0], encoding.visited[0], catalogue)
        return {
            "session_id": session_id,
            "model_version": self.manifest.version,
            "length": len(clicks),
            "clicks": [insights.click_record(click, catalogue) for click in clicks],
            "intent": intent,
            "price_tolerance": tolerance,
            "contexts": self._contexts.describe(clicks),
        }
