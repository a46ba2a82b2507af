"""The reply, on both engines, against a brute-force filter and sort of the whole catalogue's scores."""

import shutil
from collections import Counter

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.common import row_files
from pasbr.data.items import DEFAULTS, ItemTable
from pasbr.data.log import Sessions
from pasbr.home.registry import Home
from pasbr.model.bundle import MANIFEST_FILE, Bundle, seal, write_items
from pasbr.model.engines import open_engine, packed_table
from pasbr.model.features import CandidateFeatures
from pasbr.model.network.trained import TrainedModel, as_tensors
from pasbr.service.recommender import Question, Recommender
from pasbr.service.schemas.requests import Options
from pasbr.service.stores.clicks import Click
from pasbr.training.fit.co_visits import neighbour_table
from support.neighbours import plain_bonuses

HAS_GPU = torch.cuda.is_available()
HAS_ONNX_GPU = HAS_GPU and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
ENGINES = [
    ("cpu", "onnx"),
    ("cpu", "torch"),
    pytest.param("cuda", "torch", marks=pytest.mark.skipif(not HAS_GPU, reason="There is no GPU.")),
    pytest.param(
        "cuda", "onnx", marks=pytest.mark.skipif(not HAS_ONNX_GPU, reason="There is no onnxruntime-gpu.")
    ),
]
NEIGHBOUR_WEIGHT = 2.0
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
    """A random catalogue under the demo's network, with random edits over it, as plain dictionaries."""

    def __init__(self, demo, folder, random, size):
        self.random, self.categories = random, demo.catalogue.category_names[1:]
        self.items = {f"item-{row}": DEFAULTS | random_fields(random, self.categories) for row in range(size)}
        for item, category in zip(self.items.values(), self.categories, strict=False):
            item["category"] = category  # the network's tables have a row for each
        own = demo.id_embeddings()[random.integers(len(demo.catalogue), size=size)]
        own += random.normal(0, 0.05, own.shape).astype(np.float32)
        self.own = dict(zip(self.items, own, strict=True))
        table = ItemTable(
            list(self.items), {field: [i[field] for i in self.items.values()] for field in DEFAULTS}
        )
        shutil.copytree(demo.path, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST_FILE))
        visits = Sessions(random.integers(size, size=900).astype(np.int32), np.arange(0, 901, 6))
        visits.items[::3] %= 12  # the items that the sessions below click
        popularity = random.permutation(size).astype(np.float32) + 1
        write_items(folder, table, own, popularity, neighbour_table(visits, size, 20))
        config = demo.manifest.model.model_copy(update={"neighbour_weight": NEIGHBOUR_WEIGHT})
        seal(folder, demo.manifest.model_copy(update={"model": config}))
        self.bundle = Bundle.open(folder)
        self.model = TrainedModel.load(self.bundle)

    def edit(self, count):
        edits = {}
        for _ in range(count):
            item_id = f"item-{self.random.integers(len(self.items) * 1.5)}"
            fields = random_fields(self.random, [*self.categories, "new"]) | {
                "listed": self.random.random() < 0.9
            }
            fields = {field: value for field, value in fields.items() if self.random.random() < 0.6}
            fields = fields if item_id in self.items else {"listed": True} | fields
            self.items[item_id] = self.items.get(item_id, DEFAULTS) | fields
            edits.setdefault(item_id, {}).update({field: (value, 1.0) for field, value in fields.items()})
        return edits

    def scores(self, clicked, price_weight):
        item_ids, items = list(self.items), self.items.values()
        if not clicked:
            popularity = dict(zip(self.own, np.log1p(self.model.popularity), strict=True))
            return {item_id: popularity.get(item_id, 0.0) for item_id in item_ids}
        own = np.array([self.own.get(item_id, 0 * self.own["item-0"]) for item_id in item_ids])
        described = self.model.catalogue.describe(
            own, [i["category"] for i in items], [i["price"] for i in items]
        )
        features, network = as_tensors(described), self.model.network
        keys = torch.tensor([[item_ids.index(item_id) for item_id in clicked[-20:]]])
        with torch.no_grad():
            table = CandidateFeatures(
                *(c.unsqueeze(0) for c in (network.embed(features), features.category, features.percentile))
            )
            total = network.head(network(keys, features), table, keys, torch.tensor([price_weight])).total[0]
        for row, bonus in plain_bonuses(self.model.neighbours, keys[0].tolist()).items():
            total[row] += NEIGHBOUR_WEIGHT * bonus
        return dict(zip(item_ids, total.tolist(), strict=True))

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
        scores = self.scores(clicked, options.price_weight)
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


@pytest.mark.parametrize(("device", "engine"), ENGINES)
@settings(max_examples=12)
@given(seed=st.integers(0, 2**16), size=st.sampled_from([12, 300, 1020, 9000]), data=st.data())
def test_a_reply_equals_brute_force(demo_home, tmp_path_factory, device, engine, seed, size, data):
    random = np.random.default_rng(seed)
    shop = Shop(Home(demo_home).open(), tmp_path_factory.mktemp("bundle"), random, size)
    with pytest.MonkeyPatch.context() as patch:
        # Small enough that a test's catalogue has several tiles, and that its edits have one packed again.
        patch.setattr(packed_table, "TILE_ROWS", 4096)
        patch.setattr(packed_table, "MAX_STALE_ROWS", 40)
        patch.setattr(row_files, "MAX_MAPPED_BYTES", 2**17)  # so that the larger tables stay in their files
        patch.setattr(packed_table, "PACKING_COST", 0)
        recommender = Recommender(shop.bundle, open_engine(shop.bundle, device, engine))
        for edits in (0, 20, 200):
            recommender.catalogue.apply(shop.edit(edits))
            batch = [Options(), *data.draw(st.lists(some_options(shop.categories), min_size=2, max_size=4))]
            lengths = random.choice([0, 1, 2, 4, 30], len(batch))
            sessions = [[f"item-{row}" for row in random.integers(12, size=length)] for length in lengths]
            questions = [
                Question(options, clicks=[Click(None, item_id) for item_id in clicked])
                for options, clicked in zip(batch, sessions, strict=True)
            ]
            for reply, clicked, options in zip(recommender.answer(questions), sessions, batch, strict=True):
                shop.check(reply, clicked, options)
