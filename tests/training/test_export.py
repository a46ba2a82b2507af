import numpy as np
import onnxruntime
import pytest
import torch

from pasbr.model.features import CandidateFeatures
from pasbr.training.export import export_onnx
from support.models import ITEMS, PAPER, padded, random_items, random_network

VARIANTS = {"default": {}, "paper": PAPER | {"fusion": "gated", "layers": 1, "max_clicks": 3}}


@pytest.mark.parametrize("variant", VARIANTS)
def test_onnx_equals_pytorch_for_every_length_and_several_batch_sizes(variant, tmp_path):
    network, items, random = random_network(**VARIANTS[variant]), random_items(), np.random.default_rng(0)
    export_onnx(network, tmp_path)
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

            rows = torch.tensor(random.integers(0, ITEMS, (batch_size, kinds)))
            candidates = CandidateFeatures(vectors[rows], items.category[rows], items.percentile[rows])
            extras = {"repeats": keys}
            inputs = encoding._asdict() | candidates._asdict() | extras
            assert_same("head", inputs, network.head(encoding, candidates, **extras))
