"""A new signal of each kind, and a new stage, give exactly the ranking that brute force gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.home.registry import Home
from pasbr.model.engines import open_engine
from pasbr.model.ranking.components import Candidates, ItemSignal, Signal, SparseSignal
from pasbr.model.ranking.sources import ExhaustiveSearch, TopItems
from pasbr.model.ranking.strategies import NETWORK, POPULAR, STRATEGIES, Stage
from pasbr.service.recommender import Recommender
from support.brute_force import WEIGHTS, Shop, check_a_batch

STEPS = np.array([5, 101, 257])


class Cents(ItemSignal):
    """An item's price modulo 1, which edits change."""

    name = "cents"

    def of_items(self, rows):
        return np.nan_to_num(self.catalogue.prices[rows]) % 1

    @staticmethod
    def plain(row, item, last):
        return (item["price"] or 0) % 1


class Followers(SparseSignal):
    """1, 2 and 3 for the items that lie some rows after the last click."""

    name = "followers"

    def candidates(self, batch, head, size):
        rows = np.array([query.input.rows[-1] + STEPS for query in batch.queries])
        values = np.tile(np.arange(1.0, 4.0), (len(batch), 1))
        return Candidates(np.where(rows < len(self.catalogue), rows, -1), values=values)

    @staticmethod
    def plain(row, item, last):
        return {5: 1, 101: 2, 257: 3}.get(row - last, 0)


class Wave(Signal):
    """It differs for each session and item, and no source knows where it is high."""

    name, value_range = "wave", (-1, 1)

    def values(self, batch, rows):
        return np.sin(rows + np.array([[query.input.rows[-1]] for query in batch.queries]))

    @staticmethod
    def plain(row, item, last):
        return np.sin(row + last)


class ShopWithSignals(Shop):
    def scores(self, clicked, price_weight):
        scores, fits = super().scores(clicked, price_weight)
        if not clicked:
            return scores, fits
        if not self.has_network:
            scores = fits = dict.fromkeys(scores, 0)
        last = list(self.items).index(clicked[-1])
        return {
            item_id: scores[item_id]
            + sum(each * kind.plain(row, item, last) for kind, each in self.added.items())
            for row, (item_id, item) in enumerate(self.items.items())
        }, fits


a_weight = st.sampled_from([-3.0, -0.5, 0.5, 3.0])


@pytest.mark.parametrize("engine", ["onnx", "torch"])
@pytest.mark.parametrize("where", ["the model's head", "top items", "exhaustive search"])
@settings(max_examples=6)
@given(seed=st.integers(0, 2**16), size=st.sampled_from([1500, 300]), data=st.data())
def test_new_components_rank_as_brute_force(demo_home, tmp_path_factory, engine, where, seed, size, data):
    kinds = {"top items": [Cents], "exhaustive search": [Cents, Wave]}.get(where, [Cents, Followers, Wave])
    added = {kind: data.draw(a_weight) for kind in kinds}
    weights = WEIGHTS | {kind.name: weight for kind, weight in added.items()}
    folder, random = tmp_path_factory.mktemp("bundle"), np.random.default_rng(seed)
    shop = ShopWithSignals(Home(demo_home).open(), folder, random, size, weights)
    shop.added, shop.has_network = added, where == "the model's head"
    with pytest.MonkeyPatch.context() as patch:
        if shop.has_network:
            for kind in kinds:
                patch.setitem(NETWORK.weights, kind, None)
        else:
            source = TopItems if where == "top items" else ExhaustiveSearch
            stage = Stage("new", (source,), added, applies=lambda query: query.events)
            patch.setitem(STRATEGIES, "pasbr", (stage, NETWORK, POPULAR))
        recommender = Recommender(shop.bundle, open_engine(shop.bundle, "cpu", engine))
        for edits in (0, 200):
            recommender.pipeline.apply(shop.edit(edits))
            check_a_batch(shop, recommender, data)
