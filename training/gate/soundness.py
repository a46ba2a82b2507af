"""Faults that bar a version whatever it scores."""

import numpy as np
import onnxruntime
import torch

from ...data.log import Sessions
from ...model.bundle import EMBED_FILE, ENCODER_FILE, HEAD_FILE, Bundle
from ...model.features import Candidates, Encoding, ItemFeatures
from ...model.network.trained import TrainedModel, as_tensors
from ..fit.batches import key_matrix

SESSIONS = 64
TOLERANCE = 2e-3


def _agrees(bundle: Bundle, name: str, inputs: dict[str, torch.Tensor], *expected: torch.Tensor) -> bool:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    graph = onnxruntime.InferenceSession(bundle.path / name, options, ["CPUExecutionProvider"])
    outputs = graph.run(None, {key: np.ascontiguousarray(value) for key, value in inputs.items()})
    pairs = zip(outputs, expected, strict=True)
    return all(np.allclose(np.asarray(got), want.numpy(), TOLERANCE, TOLERANCE) for got, want in pairs)


@torch.no_grad()
def faults(bundle: Bundle, sessions: Sessions) -> list[str]:
    """Of the files as they were written. Each ONNX graph is tried on the newest of `sessions`."""
    model = TrainedModel.load(bundle)
    network = model.network
    weights = (each.numpy() for each in network.state_dict().values())
    arrays = model.own, model.popularity, model.neighbours["strength"], *weights
    if not all(np.isfinite(array).all() for array in arrays):
        return ["Some of its weights are not finite."]

    offsets = sessions.offsets[-SESSIONS - 1 :]
    begins = np.maximum(offsets[:-1], offsets[1:] - network.config.max_clicks)
    rows = key_matrix(sessions.items, begins, offsets[1:] - 1)
    used = np.unique(rows[rows >= 0])
    keys = torch.from_numpy(np.where(rows >= 0, used.searchsorted(rows), -1))
    items = as_tensors(ItemFeatures(*(column[used] for column in model.catalogue.features(model.own))))

    vectors, encoding = network.embed(items), Encoding(*network(keys, items))
    candidates = Candidates(
        *(each.expand(len(keys), *each.shape) for each in (vectors, items.category, items.rank))
    )
    ones = torch.ones(len(keys))
    to_score = encoding._asdict() | candidates._asdict() | {"places": keys, "price_weights": ones}
    trials = {
        EMBED_FILE: (items._asdict(), vectors),
        ENCODER_FILE: ({"keys": keys} | items._asdict(), *encoding),
        HEAD_FILE: (to_score, *network.head(encoding, candidates, keys, ones)),
    }
    return [
        f"Its export {name} disagrees with its weights."
        for name, (inputs, *expected) in trials.items()
        if not _agrees(bundle, name, inputs, *expected)
    ]
