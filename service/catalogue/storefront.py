"""The catalogue as the page shows it: all of it to the operator, and the synthetic shop to a demo's visitor."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.catalogue import LiveCatalogue
from ...data.items import ItemTable
from ...home.registry import Home
from ...model.bundle import Bundle
from ...model.ranking.session_input import Trail
from ..recommender import Recommender
from ..stores.clicks import Click

MAX_LISTED_NAMES = 200
MAX_PRICE_MARKS = 60
# An item with other values in these than the demo gave it may be a real shop's, under the same id.
IDENTITY = ("title", "category", "image", "url", "group", "tags")


def _generated_items(recommender: Recommender, home: Home) -> ItemTable | None:
    """The demo's catalogue as it was generated. Retraining keeps its rows, but takes in the shop's edits."""
    manifest = recommender.manifest
    if not manifest.demo:
        return None
    if not (manifest.lineage and manifest.lineage.parent):
        return recommender.catalogue.trained.items
    for first in home.manifests():
        if (
            first.demo
            and first.lineage
            and not first.lineage.parent
            and first.lineage.log == manifest.lineage.log
        ):
            return Bundle(home.models / first.version, first).catalogue.items
    return None  # it was pruned


@dataclass(frozen=True)
class Storefront:
    recommender: Recommender
    visible: np.ndarray  # a mask over the catalogue's rows; nothing is said of the others

    @classmethod
    def whole(cls, recommender: Recommender) -> "Storefront":
        catalogue = recommender.catalogue
        return cls(recommender, np.arange(len(catalogue.offered)) < len(catalogue.ids))

    @classmethod
    def synthetic(cls, recommender: Recommender, home: Home) -> "Storefront | None":
        """A shop may load its own catalogue while a demo model is still live. None of that is visible."""
        catalogue, items = recommender.catalogue, _generated_items(recommender, home)
        if items is None:
            return None
        visible = catalogue.offered & (np.arange(len(catalogue.offered)) < len(items))
        for field in IDENTITY:
            pairs = zip(items.column(field), catalogue.columns[field], strict=False)
            visible[: len(items)] &= [trained == live for trained, live in pairs]
        return cls(recommender, visible)

    @property
    def _catalogue(self) -> LiveCatalogue:
        return self.recommender.catalogue

    def _rows(self, categories: Sequence[Any] = ()) -> np.ndarray:
        """What is on sale. The catalogue may have grown since the mask was made."""
        mask = self.visible & self._catalogue.offered[: len(self.visible)]
        if categories:
            mask &= self._catalogue.categories.having_any(categories)[: len(mask)]
        return np.flatnonzero(mask)

    def _shows(self, item_id: str) -> bool:
        return item_id in self._catalogue.rows and bool(self.visible[self._catalogue.rows[item_id]])

    def outline(self) -> dict[str, Any]:
        rows, columns = self._rows(), self._catalogue.columns
        is_priced = ~np.isnan(self._catalogue.prices[rows])
        categories = Counter(filter(None, map(columns["category"].__getitem__, rows.tolist())))
        tags = Counter(tag for row in rows.tolist() for tag in columns["tags"][row])
        return {
            "items": len(rows),
            "has_prices": bool(is_priced.any()),
            "categories": [name for name, _ in categories.most_common(MAX_LISTED_NAMES)],
            "tags": [name for name, _ in tags.most_common(MAX_LISTED_NAMES)],
        }

    def search(self, words: str, categories: Sequence[str], offset: int, limit: int) -> dict[str, Any]:
        """The items whose id, title and category hold all the words between them, the most popular first."""
        catalogue, rows = self._catalogue, self._rows(categories)
        ids, titles, names = catalogue.ids, catalogue.columns["title"], catalogue.columns["category"]
        found = rows[np.argsort(-catalogue.popularity[rows], kind="stable")].tolist()
        for word in set(words.casefold().split()):
            found = [
                row
                for row in found
                if word in f"{ids[row]} {titles[row] or ''} {names[row] or ''}".casefold()
            ]
        return {
            "total": len(found),
            "items": [catalogue.record(row) for row in found[offset : offset + limit]],
        }

    def _price_marks(self, category: str | None) -> list[float]:
        """Evenly spaced in rank, from the category's lowest price to its highest."""
        prices = self._catalogue.prices[self._rows([category])]
        prices = np.sort(prices[~np.isnan(prices)])
        places = np.linspace(0, len(prices) - 1, min(len(prices), MAX_PRICE_MARKS))
        return prices[places.round().astype(np.intp)].tolist()

    def insights(self, item_ids: Sequence[str]) -> dict[str, Any]:
        """What the model makes of the caller's own clicks. No stored session is read."""
        catalogue, clicks = self._catalogue, [Click(None, each) for each in item_ids if self._shows(each)]
        session = self.recommender.describe("", clicks)
        return {
            "trail": Trail.of(clicks, catalogue, self.recommender.manifest.model.max_clicks).item_ids,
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
        rows, titles = self._catalogue.rows, self._catalogue.columns["title"]
        return [[titles[rows[item_id]] or item_id for item_id in element] for element in elements]
