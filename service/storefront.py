"""Searching and browsing the catalogue: all of it for the operator, the synthetic shop for a demo's visitor."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.catalogue import Catalogue
from ..data.edits import ID
from ..data.events import views
from ..data.items import FIELDS, ItemTable
from ..home.registry import Home
from ..model.bundle import Bundle
from ..model.contexts.outline import outline
from ..model.ranking.insights import session_insights
from ..model.ranking.signals.popularity import Popularity
from .recommender import Recommender

MAX_LISTED_NAMES = 200
MAX_PRICE_MARKS = 60
COMMUNITIES, PATTERNS = 12, 3
# An item with other values in these than the demo gave it may be a real shop's, under the same id.
IDENTITY = [name for name, field in FIELDS.items() if field.kind not in ("price", "flag")]
# A search yields to other requests between these. A thread would race with the edits that the event loop applies.
ROWS_AT_ONCE = 1024


async def matching(
    catalogue: Catalogue, rows: np.ndarray, words: Iterable[str], fields: Sequence[str]
) -> np.ndarray:
    """Substring search, in any letter case: the rows that hold each word in one of these fields."""
    wanted = {word.casefold() for word in words if word}
    if not wanted:
        return rows
    is_match = np.ones(len(rows), bool)
    for first in range(0, len(rows), ROWS_AT_ONCE):
        part = slice(first, first + ROWS_AT_ONCE)
        columns = [catalogue.values(field, rows[part]) for field in fields]
        texts = ["\n".join(filter(None, values)).casefold() for values in zip(*columns, strict=True)]
        for word in wanted:
            is_match[part] &= [word in text for text in texts]
            if not is_match[part].any():
                break
        await asyncio.sleep(0)
    return rows[is_match]


def _generated_items(live: Bundle, home: Home) -> ItemTable | None:
    """The demo's catalogue as it was generated. Retraining takes in the shop's edits."""
    lineage = live.manifest.lineage
    if not live.manifest.demo:
        return None
    if not (lineage and lineage.parent):
        return live.items
    for first in home.manifests():
        if first.demo and first.lineage and not first.lineage.parent and first.lineage.log == lineage.log:
            return Bundle(home.models / first.version, first).items
    return None  # it was pruned


@dataclass(frozen=True)
class Storefront:
    recommender: Recommender
    visible: np.ndarray  # a mask over the catalogue's rows; nothing is said of the others

    @classmethod
    def whole(cls, recommender: Recommender) -> "Storefront":
        return cls(recommender, recommender.catalogue.known)

    @classmethod
    def synthetic(cls, recommender: Recommender, home: Home) -> "Storefront | None":
        """The demo's own items alone, since a shop may load its catalogue while a demo model is still live."""
        catalogue, items = recommender.catalogue, _generated_items(recommender.bundle, home)
        if items is None:
            return None
        rows, visible = catalogue.rows(items.ids), np.zeros(catalogue.capacity, bool)
        visible[rows] = catalogue.offered[rows]
        for field in IDENTITY:
            pairs = zip(items.column(field), catalogue.values(field, rows), strict=True)
            visible[rows] &= [(trained or None) == (live or None) for trained, live in pairs]
        return cls(recommender, visible)

    @property
    def _catalogue(self) -> Catalogue:
        return self.recommender.catalogue

    def _rows(self, categories: Sequence[Any] = ()) -> np.ndarray:
        """The rows on sale. The catalogue may have grown since the mask was made."""
        mask = self.visible & self._catalogue.offered[: len(self.visible)]
        if categories:
            mask &= self._catalogue.categories.having_any(categories)[: len(mask)]
        return np.flatnonzero(mask)

    def _shows(self, item_id: str) -> bool:
        return bool(self.visible[self._catalogue.row(item_id)])

    def outline(self) -> dict[str, Any]:
        catalogue, rows = self._catalogue, self._rows()
        return {
            "items": len(rows),
            "has_prices": not np.isnan(catalogue.prices[rows]).all(),
            "categories": [
                name for name, _ in catalogue.categories.counts(rows).most_common(MAX_LISTED_NAMES)
            ],
            "tags": [name for name, _ in catalogue.tags.tag_counts(rows).most_common(MAX_LISTED_NAMES)],
        }

    async def search(self, words: str, categories: Sequence[str], offset: int, limit: int) -> dict[str, Any]:
        """The items whose id, title, category and brand hold all the words between them, by popularity."""
        rows = self._rows()
        if categories:
            rows = rows[self._catalogue.categories.within_any(categories)[rows]]
        rows = await matching(self._catalogue, rows, words.split(), (ID, "title", "category", "brand"))
        popularity = self.recommender.pipeline.component(Popularity).column
        page = rows[np.argsort(-popularity[rows], kind="stable")][offset : offset + limit]
        return {"total": len(rows), "items": self._catalogue.records(page)}

    def _price_marks(self, category: str | None) -> list[float]:
        """Evenly spaced in percentile, from the category's lowest price to its highest."""
        prices = self._catalogue.prices[self._rows([category])]
        prices = np.sort(prices[~np.isnan(prices)])
        indices = np.linspace(0, len(prices) - 1, min(len(prices), MAX_PRICE_MARKS))
        return prices[indices.round().astype(np.intp)].tolist()

    def insights(self, item_ids: Sequence[str]) -> dict[str, Any]:
        """Intent, price tolerance and contexts for the caller's own clicks. No stored session is read."""
        session = session_insights(self.recommender.pipeline, views(filter(self._shows, item_ids)))
        return {
            "trail": session["trail"],
            "intent": [each for each in session["intent"] if len(self._rows([each["category"]]))],
            "price_tolerance": [
                each | {"prices": self._price_marks(each["category"])} for each in session["price_tolerance"]
            ],
            "contexts": [
                each | {"titles": self._titles(each["elements"])}
                for each in session["contexts"]
                if all(self._shows(item_id) for element in each["elements"] for item_id in element)
            ],
        }

    def _titles(self, elements: Sequence[Sequence[str]]) -> list[list[str]]:
        value, row = self._catalogue.value, self._catalogue.row
        return [[value("title", row(item_id)) or item_id for item_id in element] for element in elements]

    async def heaviest_contexts(self) -> dict[str, Any]:
        """A short outline of the model's contexts, for the operator."""
        contexts, catalogue = self.recommender.bundle.contexts, self._catalogue
        listed: defaultdict[int | None, list[dict[str, Any]]] = defaultdict(list)
        for pattern in (await asyncio.to_thread(outline, contexts, None, COMMUNITIES, PATTERNS))["patterns"]:
            titles = self._titles([[*map(catalogue.id, element)] for element in pattern["elements"]])
            listed[pattern["community"]].append(
                {"id": pattern["id"], "titles": titles, "sequences": pattern["sequences"]}
            )
        return {
            "patterns": contexts.summary.get("patterns", 0),
            "sequences": contexts.summary.get("sequences", 0),
            "communities": [
                {"id": community, "patterns": patterns} for community, patterns in listed.items()
            ],
        }
