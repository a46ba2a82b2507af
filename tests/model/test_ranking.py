"""The reply, on both engines, against a brute-force filter and sort of the whole catalogue's scores."""

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.common import row_files
from pasbr.data.edits import Edits
from pasbr.data.events import Event, views
from pasbr.home.registry import Home
from pasbr.model.engines import open_engine, packed_table
from pasbr.model.network.engine import TorchEngine, load_network
from pasbr.model.ranking.request import Options
from pasbr.model.ranking.strategies import STRATEGIES
from pasbr.service.recommender import Recommender
from pasbr.service.shopper_request import ShopperRequest
from support.brute_force import Shop, check_a_batch

HAS_GPU = torch.cuda.is_available()
HAS_ONNX_GPU = HAS_GPU and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
ENGINES = [
    ("cpu", "onnx"),
    ("cpu", "torch"),
    ("cpu", "fixed shapes"),  # as for CUDA graphs
    pytest.param("cuda", "torch", marks=pytest.mark.skipif(not HAS_GPU, reason="There is no GPU.")),
    pytest.param(
        "cuda", "onnx", marks=pytest.mark.skipif(not HAS_ONNX_GPU, reason="There is no onnxruntime-gpu.")
    ),
]


def recommender_of(bundle, device, engine):
    if engine == "fixed shapes":
        return Recommender(bundle, TorchEngine(load_network(bundle), fixed_shapes=True))
    return Recommender(bundle, open_engine(bundle, device, engine))


@pytest.mark.parametrize(("device", "engine"), ENGINES)
@settings(max_examples=12)
@given(seed=st.integers(0, 2**16), size=st.sampled_from([13, 300, 1020, 9000]), data=st.data())
def test_a_reply_equals_brute_force(demo_home, tmp_path_factory, device, engine, seed, size, data):
    random = np.random.default_rng(seed)
    shop = Shop(Home(demo_home).open(), tmp_path_factory.mktemp("bundle"), random, size)
    with pytest.MonkeyPatch.context() as patch:
        # Small enough that a test's catalogue has several tiles, and that its edits have one packed again.
        patch.setattr(packed_table, "TILE_ROWS", 4096)
        patch.setattr(packed_table, "MAX_STALE_ROWS", 40)
        patch.setattr(row_files, "MAX_MAPPED_BYTES", 2**17)  # so that the larger tables stay in their files
        patch.setattr(packed_table, "PACKING_COST", 0)
        recommender = recommender_of(shop.bundle, device, engine)
        for edits in (0, 20, 200):
            recommender.pipeline.apply(shop.edit(edits))
            check_a_batch(shop, recommender, data)


@pytest.mark.parametrize(("device", "engine"), ENGINES)
@pytest.mark.parametrize("left", [[], ["item-3"]], ids=["nothing", "one item"])
def test_every_strategy_copes_with_an_empty_shop(demo_home, tmp_path, device, engine, left):
    shop = Shop(Home(demo_home).open(), tmp_path, np.random.default_rng(0), 300)
    recommender = recommender_of(shop.bundle, device, engine)
    recommender.pipeline.apply(Edits.of({item: {"available": (item in left, 2.0)} for item in shop.items}))
    recommender.pipeline.warm_up()
    sessions = [[], views(["item-1", "item-2"]), views(["unknown"]), [Event(None, "unknown", price=9.0)]]
    requests = [
        ShopperRequest(Options(strategy=name, explain=True, exclude_seen="none", context=context), events)
        for name in STRATEGIES
        for context in ([], ["month:3"])
        for events in sessions
    ]
    for batch in [requests, *([request] for request in requests)]:
        for request, reply in zip(batch, recommender.recommend(batch), strict=True):
            own = {"buy_again": [], "recently_viewed": [each.item_id for each in request.events]}
            expected = [item for item in left if item in own.get(request.options.strategy, left)]
            assert [item["item_id"] for item in reply["items"]] == expected
    for events in sessions:
        assert bool(recommender.describe("s", events)["intent"]) == bool(left and events == sessions[1])
