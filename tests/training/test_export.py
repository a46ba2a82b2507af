import numpy as np
import onnxruntime
import pytest
import torch

from pasbr.model.network.head import HeadNetwork
from pasbr.training.export import export_onnx
from support.models import ITEMS, PAPER, padded, random_items, random_network

VARIANTS = {"default": {}, "paper": PAPER | {"fusion": "gated", "layers": 1, "max_clicks": 3}}


@pytest.mark.parametrize("variant", VARIANTS)
def test_onnx_equals_pytorch_for_every_length_and_several_batch_sizes(variant, tmp_path):
    network, items, random = random_network(**VARIANTS[variant]), random_items(), np.random.default_rng(0)
    head = HeadNetwork([*"abcde"]).requires_grad_(False)
    for weights in head.parameters():
        weights.normal_()
    export_onnx(network, {"": head}, tmp_path)
    graphs = {path.stem: onnxruntime.InferenceSession(path) for path in tmp_path.iterdir()}

    def assert_same(name, inputs, expected):
        outputs = graphs[name].run(None, {key: tensor.numpy() for key, tensor in inputs.items()})
        for output, tensor in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(output, tensor.numpy(), atol=2e-4, rtol=1e-4, strict=True)

    vectors = network.embed(items)
    assert_same("embed", items._asdict(), [vectors])
    for length in range(1, network.config.max_clicks + 1):
        for batch_size, kinds in [(1, 1), (1, ITEMS), (2, 3), (7, 6), (32, ITEMS)]:
            lengths = [length, *random.integers(1, length + 1, batch_size - 1)]
            keys = padded([random.integers(0, kinds, each).tolist() for each in lengths])
            encoding = network(keys, items)
            assert_same("encoder", {"keys": keys} | items._asdict(), encoding)

            signals = torch.randn(5, batch_size * kinds)
            assert_same("head", {"signals": signals}, [head(signals)])
