"""One model version, loaded: from a batch of requests, through the ranking pipeline, to their replies."""

import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, repeat
from typing import Any

from ..data.catalogue import Catalogue, blank_entry
from ..data.edits import Edits
from ..data.events import Event
from ..home.registry import Home
from ..home.rules import RuleWatcher
from ..model.bundle import Bundle
from ..model.engines.protocol import Engine
from ..model.ranking.batch import Query
from ..model.ranking.insights import session_insights
from ..model.ranking.pins import moved_by
from ..model.ranking.pipeline import Pipeline
from ..model.ranking.rules import seen_items
from ..model.ranking.session_input import as_shown
from .following import EditFollower
from .live import CountFollower, HistoryFollower, ShowingCounter
from .shopper_request import ShopperRequest

CHOOSING_SHARE = 0.02  # of a worker's time, at most, for choosing the items to try out


class Recommender:
    def __init__(
        self,
        bundle: Bundle,
        engine: Engine,
        edits: Iterable[Edits] = (),
        showings: ShowingCounter | None = None,
        *,
        live_counts: bool = True,
    ) -> None:
        """Without `showings`, no new item is tried out."""
        self.bundle, self.manifest = bundle, bundle.manifest
        self.catalogue = Catalogue(bundle.packed_items, edits)
        self.pipeline = Pipeline(bundle, engine, self.catalogue)
        self.edits, self._counts = (
            EditFollower(self.pipeline),
            CountFollower(self.pipeline, self.manifest.version),
        )
        self._histories, self._rules = HistoryFollower(self.catalogue, self.manifest.lineage), RuleWatcher()
        self._showings, self._showings_revision, self._follows_counts = showings, -1, live_counts
        self._choice_due = 0.0

    def follow_rules(self, home: Home) -> None:
        if (rules := self._rules.changed(home)) is not None:
            self.pipeline.steer(rules)

    async def follow_files(self, home: Home, *, with_journal: bool = False) -> None:
        await self.edits.follow_files(home, with_journal=with_journal)
        releases = home.releases()
        if self._follows_counts:
            await self._counts.follow(home, releases)
        await self._histories.follow(home, releases)
        if showings := self._showings:
            with suppress(OSError):  # a full disk must not hold up a swap, and the counts wait
                await showings.exchange()
            self._choose_trials(showings)

    def _choose_trials(self, showings: ShowingCounter) -> None:
        """That reads the whole catalogue, so during a large feed it is done only now and then."""
        has_news = self.pipeline.exploration.is_outdated or showings.revision != self._showings_revision
        if has_news and (start := time.monotonic()) >= self._choice_due:
            self.pipeline.exploration.choose_pool(showings.totals())
            self._showings_revision = showings.revision
            self._choice_due = start + (time.monotonic() - start) / CHOOSING_SHARE

    def recommend(self, requests: Sequence[ShopperRequest]) -> list[dict[str, Any]]:
        for request in requests:
            if request.user_id:
                request.history = self._histories.of(request.user_id)
        return list(map(self._reply, requests, self.pipeline.recommend(requests)))

    def _items(self, request: ShopperRequest, query: Query) -> list[dict[str, Any]]:
        entry, picks = self.catalogue.entry, query.rules.picks
        items = [dict(entry(row), score=score, price_fit=fit) for row, score, fit in picks]
        if request.options.explain:
            # Every reason starts from a click.
            reasons = chain(() if request.hides_clicks else query.because, repeat([]))
            for (row, _, _), item, because in zip(picks, items, reasons, strict=False):
                item["because"] = [] if row in query.explored else because
        if query.explored or (request.names_rules and query.steering):
            for (row, _, _), item in zip(picks, items, strict=True):
                if row in query.explored and self._showings:
                    item["explored"] = True
                    self._showings.unsaved[item["item_id"]] += 1
                elif request.names_rules and (name := moved_by(query, row)):
                    item["rule"] = name
        return items if request.among is None else self._with_unknown(request, query, items, request.among)

    def _with_unknown(
        self, request: ShopperRequest, query: Query, items: list[dict[str, Any]], item_ids: Sequence[str]
    ) -> list[dict[str, Any]]:
        """They come last, unless the caller's own order counts."""
        places, blank = query.places, {"because": []} if request.options.explain else {}
        lowest = round(items[-1]["score"] - 1, 4) if items else 0.0
        for item_id in self._unknown(request, query, item_ids):
            index = (
                sum(places[each["item_id"]] <= places[item_id] for each in items) if places else len(items)
            )
            score = items[index]["score"] if index < len(items) else lowest
            items.insert(index, blank_entry(item_id) | blank | {"score": score})
        return items[: request.options.k]

    def _reply(self, request: ShopperRequest, query: Query) -> dict[str, Any]:
        details = query.details
        if request.hides_clicks and "contexts" in details:  # every pattern starts from a click
            details = details | {"contexts": []}
        return {
            "session_id": request.session_id,
            "recommendation_id": secrets.token_hex(12),
            "model_version": self.manifest.version,
            "strategy": query.strategy,
            "degraded": request.degraded,
            "items": self._items(request, query),
            **details,
        }

    def _unknown(self, request: ShopperRequest, query: Query, item_ids: Sequence[str]) -> list[str]:
        """The items that the catalogue lacks, if an item with no category, price or tag passes the filters."""
        options = request.options
        if (
            options.category
            or options.brand
            or options.tag
            or options.min_price is not None
            or options.max_price is not None
        ):
            return []
        left_out = seen_items(request.events, options.exclude_seen).union(options.exclude)
        if query.index.steering and query.steering:
            left_out |= query.index.steering.excluded_ids(query.steering)
        pairs = zip(item_ids, self.catalogue.rows(item_ids).tolist(), strict=True)
        return list(dict.fromkeys(item for item, row in pairs if row < 0 and item not in left_out))

    def _click_record(self, event: Event) -> dict[str, Any]:
        category, price = as_shown(event, self.catalogue)
        return {
            "item_id": event.item_id,
            "type": event.type,
            "timestamp": datetime.fromtimestamp(event.time, UTC),
            "known_item": self.catalogue.row(event.item_id) >= 0,
            "category": category,
            "price": price,
        }

    def describe(self, session_id: str, events: Sequence[Event]) -> dict[str, Any]:
        """A session's clicks, intent, price tolerance and contexts."""
        insights = session_insights(self.pipeline, events)
        del insights["trail"]
        return {
            "session_id": session_id,
            "model_version": self.manifest.version,
            "length": len(events),
            "clicks": list(map(self._click_record, events)),
            **insights,
        }
