import copy

import pytest
import torch
from hypothesis import given, settings
from torch._subclasses.fake_tensor import DynamicOutputShapeException, FakeTensorMode
from torch.testing import assert_close

from pasbr.model.features import CandidateFeatures
from pasbr.model.network.graphs import build_graphs
from pasbr.model.network.operations import dropout
from pasbr.model.network.prefixes import Prefixes
from pasbr.model.network.readout import dynamic_interest_weights
from support.models import PAPER, a_session, padded, random_items, random_network, some_sessions

VARIANTS = {
    "default": {},
    "paper": PAPER,
    "one layer, concat, no intent": {"layers": 1, "fusion": "concat", "intent": False},
    "three layers, mul, no dynamic interest": {"layers": 3, "fusion": "mul", "dynamic_interest": False},
    "gated": PAPER | {"fusion": "gated"},
    "no price": {"price": False},
}
ITEMS = random_items()


@pytest.fixture(scope="module", params=VARIANTS)
def network(request):
    return random_network(**VARIANTS[request.param])


def catalogue_of(network):
    return CandidateFeatures(
        *(column.unsqueeze(0) for column in (network.embed(ITEMS), ITEMS.category, ITEMS.percentile))
    )


def scores(network, keys, **options):
    return network.head(network(keys, ITEMS, **options), catalogue_of(network), keys)


def assert_same(first, second):
    assert_close(first, second, atol=2e-4, rtol=1e-4)


@settings(max_examples=15)
@given(sessions=some_sessions)
def test_scores_depend_on_neither_the_batch_nor_the_padding(network, sessions):
    alone = torch.cat([scores(network, padded([session])) for session in sessions])
    assert_same(scores(network, padded(sessions)), alone)
    assert_same(scores(network, padded(sessions, width=20)), alone)
    assert_same(scores(network, padded(sessions, width=20), fixed_shapes=True), alone)


@settings(max_examples=15)
@given(session=a_session)
def test_prefixes_after_the_last_repeat_can_share_a_row(network, session):
    last_repeat = max((end for end, item in enumerate(session) if item in session[:end]), default=0)
    ends = torch.arange(last_repeat, len(session))
    shared = network(padded([session]), ITEMS, (torch.zeros_like(ends), ends))
    for together, apart in zip(
        shared, network(padded([session[: end + 1] for end in ends]), ITEMS), strict=True
    ):
        assert_same(together, apart)


@settings(max_examples=20)
@given(sessions=some_sessions)
def test_the_tensor_layers_equal_the_dgl_ones(network, sessions):
    pytest.importorskip("pasbr.model.network.dgl_layers", reason="The dgl extra is not installed.")
    from pasbr.model.network.dgl_layers import DglNetwork

    plain = DglNetwork(copy.deepcopy(network)).eval()
    for ours, theirs in zip(network(padded(sessions), ITEMS), plain(sessions, ITEMS), strict=True):
        assert_same(ours, theirs)


def test_fixed_shapes_never_look_at_the_data(network):
    """Fake tensors have no values, so any shape that depended on one would raise, as it would in a CUDA graph."""
    keys = padded([[1, 2, 1], [4]])
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert scores(network, keys, fixed_shapes=True).shape == (2, len(ITEMS.id_embedding))
        with pytest.raises(DynamicOutputShapeException):
            scores(network, keys)


def test_the_order_of_clicks_matters(network):
    first, second = scores(network, padded([[1, 2, 3, 2, 4], [1, 2, 2, 3, 4]]))
    assert (first - second).abs().max() > 1e-3


def test_dynamic_interest_favours_the_newest_click():
    prefixes = Prefixes.of(build_graphs(padded([[4, 5, 6]], width=4)), torch.tensor([0]), torch.tensor([2]))
    assert dynamic_interest_weights(prefixes)[0].tolist() == pytest.approx([0.241, 0.306, 0.453, 0], abs=1e-3)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(1001, 101), 0.2, training=True)
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
