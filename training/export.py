"""A network and its learned heads as ONNX graphs, for workers that never import PyTorch."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim

from ..model.bundle import EMBED_FILE, ENCODER_FILE, head_files
from ..model.features import Encoding, ItemFeatures
from ..model.network.head import HeadNetwork
from ..model.network.network import Network

OPSET = 18


class _Embed(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.embed = network.embed

    def forward(self, *items: Tensor) -> Tensor:
        return self.embed(ItemFeatures(*items)).clone()


class _Encoder(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        keys, *items = inputs
        return tuple(self.network(keys, ItemFeatures(*items)))


class _Head(nn.Module):
    def __init__(self, head: HeadNetwork) -> None:
        super().__init__()
        self.head = head

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head(*inputs)


def _export(module: nn.Module, inputs: dict[str, Tensor], outputs: tuple[str, ...], path: Path) -> None:
    shapes = tuple(dict.fromkeys(range(tensor.dim()), Dim.AUTO) for tensor in inputs.values())
    program = torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_shapes=(shapes,),
        opset_version=OPSET,
        verbose=False,
    )
    assert program is not None
    # The exporter notes each node's source line, with the paths of the machine that trained.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.graph.metadata_props.clear()
    program.save(path, external_data=False)


def export_onnx(network: Network, heads: Mapping[str, HeadNetwork], folder: Path) -> None:
    """The network must be on the CPU. `heads` are by their names."""
    # Sizes differ from each other and from 1, which the exporter would take for constants.
    sessions, positions, count, choices = 3, 5, 7, 9
    width = network.config.width
    numbers = torch.zeros(count, dtype=torch.int64)
    items = ItemFeatures(torch.ones(count, width), numbers, numbers.clone(), torch.zeros(count))
    # A network that reads fewer clicks than this has no age embedding for a longer prefix.
    keys = torch.arange(sessions * positions).view(sessions, positions) % count
    keys[:, network.config.max_clicks :] = -1

    # The exporter talks about its own internals, and about packages that we do not use.
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            _export(_Embed(network), items._asdict(), ("vectors",), folder / EMBED_FILE)
            _export(
                _Encoder(network), {"keys": keys} | items._asdict(), Encoding._fields, folder / ENCODER_FILE
            )
            for name, head in heads.items():
                _export(
                    _Head(head),
                    {"signals": torch.zeros(len(head.signals), choices)},
                    ("scores",),
                    folder / head_files(name).graph,
                )
    finally:
        logging.disable(logging.NOTSET)
