"""Faults that bar a version whatever it scores."""

import numpy as np
import torch

from ...common.arrays import key_matrix
from ...data.log import Sessions
from ...model.bundle import EMBED_FILE, ENCODER_FILE, Bundle, head_files
from ...model.engines.onnx_session import Graph
from ...model.features import ItemFeatures
from ...model.network.engine import as_tensors
from ...model.network.trained import TrainedModel

SESSIONS = 64
TOLERANCE = 2e-3


def _agrees(bundle: Bundle, name: str, inputs: tuple[torch.Tensor, ...], *expected: torch.Tensor) -> bool:
    outputs = Graph(bundle.path / name)(*map(np.ascontiguousarray, inputs))
    pairs = zip(outputs, expected, strict=True)
    return all(np.allclose(np.asarray(got), want.numpy(), TOLERANCE, TOLERANCE) for got, want in pairs)


@torch.no_grad()
def faults(bundle: Bundle, sessions: Sessions) -> list[str]:
    """Of the files as they were written. Each ONNX graph is tried on the newest of `sessions`."""
    model = TrainedModel.load(bundle)
    network = model.network
    weights = (
        each.numpy() for part in (network, *model.heads.values()) for each in part.state_dict().values()
    )
    columns = (each[name] for each in model.tables.values() for name in each.dtype.names or [...])
    arrays = model.id_embeddings, np.array([*model.weights.values()]), *columns, *weights
    if not all(np.isfinite(array).all() for array in arrays):
        return ["Some of its weights are not finite."]

    if not len(sessions):
        sessions = Sessions(np.arange(4, dtype=np.int32) % len(model.items), np.array([0, 1, 4]))
    offsets = sessions.offsets[-SESSIONS - 1 :]
    begins = np.maximum(offsets[:-1], offsets[1:] - network.config.max_clicks)
    rows = key_matrix(sessions.items, begins, offsets[1:] - 1)
    used = np.unique(rows[rows >= 0])
    keys = torch.from_numpy(np.where(rows >= 0, used.searchsorted(rows), -1))
    items = as_tensors(ItemFeatures(*(column[used] for column in model.features())))

    trials = {
        EMBED_FILE: (items, network.embed(items)),
        ENCODER_FILE: ((keys, *items), *network(keys, items)),
    }
    for name, head in model.heads.items():
        signals = torch.randn(len(head.signals), SESSIONS, generator=torch.Generator().manual_seed(0))
        trials[head_files(name).graph] = (signals,), head(signals)
    return [
        f"Its export {name} disagrees with its weights."
        for name, (inputs, *expected) in trials.items()
        if not _agrees(bundle, name, inputs, *expected)
    ]
