"""One model version, loaded: from a batch of requests, through the ranking pipeline, to their replies."""

import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from ..data.catalogue import Catalogue, blank_entry
from ..data.edits import Edits
from ..data.events import Event
from ..home.registry import Home
from ..model.bundle import Bundle
from ..model.engines.protocol import Engine
from ..model.ranking.batch import Query
from ..model.ranking.insights import session_insights
from ..model.ranking.pipeline import Pipeline
from ..model.ranking.rules import seen_items
from ..model.ranking.session_input import as_shown
from .following import EditFollower
from .shopper_request import ShopperRequest


class Recommender:
    def __init__(self, bundle: Bundle, engine: Engine, edits: Iterable[Edits] = ()) -> None:
        self.bundle, self.manifest = bundle, bundle.manifest
        self.catalogue = Catalogue(bundle.packed_items, edits)
        self.pipeline = Pipeline(bundle, engine, self.catalogue)
        self.edits = EditFollower(self.pipeline)

    async def follow_files(self, home: Home, *, with_journal: bool = False) -> None:
        await self.edits.follow_files(home, with_journal=with_journal)

    def recommend(self, requests: Sequence[ShopperRequest]) -> list[dict[str, Any]]:
        return list(map(self._reply, requests, self.pipeline.recommend(requests)))

    def _reply(self, request: ShopperRequest, query: Query) -> dict[str, Any]:
        entry, because, details = self.catalogue.entry, query.because, query.details
        items = [dict(entry(row), score=score, price_fit=fit) for row, score, fit in query.rules.picks]
        if request.among is not None:
            score = round(items[-1]["score"] - 1, 4) if items else 0.0
            unknown = self._unknown(request, request.among)[: query.rules.missing]
            items += [dict(blank_entry(item_id), score=score) for item_id in unknown]
        if request.hides_clicks:  # every reason and pattern starts from a click
            because, details = [], details | {"contexts": []} if "contexts" in details else details
        if request.options.explain:
            for index, item in enumerate(items):
                item["because"] = because[index] if index < len(because) else []
        return {
            "session_id": request.session_id,
            "recommendation_id": secrets.token_hex(12),
            "model_version": self.manifest.version,
            "strategy": query.strategy,
            "degraded": request.degraded,
            "items": items,
            **details,
        }

    def _unknown(self, request: ShopperRequest, item_ids: Sequence[str]) -> list[str]:
        """The items that the catalogue lacks, if an item with no category, price or tag passes the filters."""
        options = request.options
        if options.category or options.tag or options.min_price is not None or options.max_price is not None:
            return []
        left_out = seen_items(request.events, options.exclude_seen).union(options.exclude)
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
