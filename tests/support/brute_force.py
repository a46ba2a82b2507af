"""A random shop, and the reply that a brute-force filter and sort of its whole catalogue allows."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import strategies as st

from pasbr.data.edits import Edits
from pasbr.data.events import views
from pasbr.data.items import DEFAULTS, ItemTable
from pasbr.data.log import Sessions
from pasbr.model.features import CandidateFeatures
from pasbr.model.network.engine import as_tensors, load_network
from pasbr.model.network.tolerance import Tolerances
from pasbr.model.ranking.request import Options
from pasbr.model.ranking.signals.neighbours import Neighbours
from pasbr.service.shopper_request import ShopperRequest
from support.neighbours import plain_neighbours
from support.versions import with_other_items

WEIGHTS = {"trend": 0.7, "repeat": -0.9, "novelty": 0.4, "neighbours": 2.0}
TAGS = ["sugar", "sale", "rare"]


def random_fields(random, categories):
    return {
        "category": random.choice([*categories, None]),
        "price": None if random.random() < 0.1 else round(random.lognormal(3, 1), 2),
        "available": bool(random.random() < 0.9),
        "group": f"group-{random.integers(40)}" if random.random() < 0.3 else None,
        "tags": [tag for tag, chance in zip(TAGS, (0.4, 0.4, 0.02), strict=True) if random.random() < chance],
    }


class Shop:
    """A random catalogue under the demo's network and a linear head, with random edits, as plain dictionaries."""

    def __init__(self, demo, folder, random, size, weights=WEIGHTS):
        self.random, self.categories = random, demo.vocabulary.category_names[1:]
        self.items = {f"item-{row}": DEFAULTS | random_fields(random, self.categories) for row in range(size)}
        for item, category in zip(self.items.values(), self.categories, strict=False):
            item["category"] = category  # the network's tables have a row for each
        embeddings = demo.id_embeddings[random.integers(len(demo.items), size=size)]
        embeddings[:, :-1] += random.normal(0, 0.05, embeddings[:, :-1].shape).astype(np.float32)
        embeddings[20::10] = 0  # items that training never saw
        table = ItemTable(
            list(self.items), {field: [i[field] for i in self.items.values()] for field in DEFAULTS}
        )
        visits = Sessions(random.integers(size, size=900).astype(np.int32), np.arange(0, 901, 6))
        visits.items[::3] %= 12  # the items that sessions click
        self.embeddings, self.now = embeddings, 10.0
        self.tables = {
            "popularity": random.permutation(size).astype(np.float32) + 1,
            "trend": random.normal(0, 1, size).astype(np.float32),
            "neighbours": Neighbours.count(visits, table, demo.config)["neighbours"],
        }
        config = demo.config.model_copy(update={"learned_head": False})
        self.bundle = with_other_items(
            demo,
            folder,
            table,
            embeddings,
            self.tables,
            head=weights,
            signals=[],
            order_heads={},
            model=config,
        )
        self.network = load_network(self.bundle)

    def padded(self, table):
        """With zeros for the items that edits have added."""
        return np.concatenate(
            [table, np.zeros((len(self.items) - len(table), *table.shape[1:]), table.dtype)]
        )

    def edit(self, count):
        edits, self.now = {}, self.now + 1
        for _ in range(count):
            item_id = f"item-{self.random.integers(len(self.items) * 1.5)}"
            fields = random_fields(self.random, [*self.categories, "new"]) | {
                "listed": self.random.random() < 0.9
            }
            fields = {field: value for field, value in fields.items() if self.random.random() < 0.6}
            fields = fields if item_id in self.items else {"listed": True} | fields
            self.items[item_id] = self.items.get(item_id, DEFAULTS) | fields
            edits.setdefault(item_id, {}).update(
                {field: (value, self.now) for field, value in fields.items()}
            )
        return Edits.of(edits)

    def scores(self, clicked, price_weight):
        """By item id: the total, and the part of it that is `price_fit`."""
        item_ids, items = list(self.items), self.items.values()
        if not clicked:
            popularity = np.log1p(self.padded(self.tables["popularity"]))
            return dict(zip(item_ids, popularity.tolist(), strict=True)), dict.fromkeys(item_ids, 0)
        embeddings, network = self.padded(self.embeddings), self.network
        categories, prices = ([item[field] for item in items] for field in ("category", "price"))
        features = as_tensors(self.bundle.vocabulary.features(embeddings, categories, prices))
        rows = [item_ids.index(item_id) for item_id in clicked[-20:]]
        keys = torch.tensor([rows])
        with torch.no_grad():
            table = CandidateFeatures(
                *(c.unsqueeze(0) for c in (network.embed(features), features.category, features.percentile))
            )
            total = network.head(network(keys, features), table, keys)[0].numpy()
            ends = torch.tensor([len(rows) - 1])
            tolerances = Tolerances.of(
                keys, ends, features.category, features.percentile, network.category_count
            )
            fit = network.head.price_fit(tolerances, table)[0].numpy()
        total = total + price_weight * fit + WEIGHTS["trend"] * self.padded(self.tables["trend"])
        total -= WEIGHTS["novelty"] * embeddings.any(axis=1)
        total[list(set(rows))] += WEIGHTS["repeat"]
        for row, value in plain_neighbours(self.tables["neighbours"], rows).items():
            total[row] += WEIGHTS["neighbours"] * value
        return tuple(dict(zip(item_ids, part.tolist(), strict=True)) for part in (total, price_weight * fit))

    def passes(self, item_id, options):
        item = self.items[item_id]
        return (
            item["available"]
            and item["listed"]
            and item_id not in options.exclude
            and (not options.category or item["category"] in options.category)
            and set(options.tag) <= set(item["tags"])
            and not set(options.exclude_tag) & set(item["tags"])
            and (
                options.min_price is None
                or (item["price"] is not None and item["price"] >= options.min_price)
            )
            and (
                options.max_price is None
                or (item["price"] is not None and item["price"] <= options.max_price)
            )
        )

    def check(self, reply, clicked, options):
        """Each item must be the best that the rules still allow; among equal scores, any of them."""
        scores, fits = self.scores(clicked, options.price_weight)
        seen = {"none": [], "auto": clicked[-1:], "all": clicked}[options.exclude_seen]
        left = sorted((i for i in self.items if self.passes(i, options)), key=scores.get, reverse=True)
        counts = Counter()

        def without(item_id, candidates):
            group = self.items[item_id]["group"]
            return [
                each
                for each in candidates
                if each != item_id and not (group and self.items[each]["group"] == group)
            ]

        for item_id in seen:
            left = without(item_id, left)
        for entry in reply["items"]:
            item_id, category = entry["item_id"], entry["category"]
            assert item_id in left
            assert entry["score"] == pytest.approx(scores[item_id], abs=2e-3) == scores[left[0]]
            assert entry["price_fit"] == pytest.approx(fits[item_id], abs=2e-3)
            assert (entry["price"], category) == (
                self.items[item_id]["price"],
                self.items[item_id]["category"],
            )
            left = without(item_id, left)
            counts[category] += 1
            if category and counts[category] == options.max_per_category:
                left = [each for each in left if self.items[each]["category"] != category]
        assert len(reply["items"]) == options.k or (len(reply["items"]) < options.k and not left)


def some_options(categories):
    tags = st.lists(st.sampled_from(TAGS), max_size=2)
    return st.fixed_dictionaries(
        {},
        optional={
            "k": st.sampled_from([1, 5, 70, 500]),
            "exclude_seen": st.sampled_from(["all", "none"]),
            "category": st.lists(st.sampled_from([*categories, "new", "no such"]), max_size=11),
            "exclude": st.sampled_from([["item-1", "nobody"], [f"item-{row}" for row in range(0, 900, 2)]]),
            "tag": tags,
            "exclude_tag": tags,
            "min_price": st.sampled_from([0, 10]),
            "max_price": st.sampled_from([10, 60]),
            "price_weight": st.sampled_from([0.0, 3.0, 50.0]),
            "max_per_category": st.integers(1, 4),
        },
    ).map(Options.model_validate)


def check_a_batch(shop, recommender, data):
    """Sessions of every kind of length, with drawn options."""
    batch = [Options(), *data.draw(st.lists(some_options(shop.categories), min_size=2, max_size=4))]
    lengths = shop.random.choice([0, 1, 2, 4, 30], len(batch))
    sessions = [[f"item-{row}" for row in shop.random.integers(12, size=length)] for length in lengths]
    replies = recommender.recommend(list(map(ShopperRequest, batch, map(views, sessions))))
    for reply, clicked, options in zip(replies, sessions, batch, strict=True):
        shop.check(reply, clicked, options)
