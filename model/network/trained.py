"""A model in PyTorch form: the network, and the table of the items' own vectors."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor

from ..bundle import WEIGHTS_FILE, Bundle
from ..features import ItemFeatures
from ..vocabulary import Catalogue
from .network import Network


@dataclass(frozen=True)
class TrainedModel:
    network: Network
    catalogue: Catalogue
    own: NDArray[np.float32]
    popularity: NDArray[np.float32]
    neighbours: np.ndarray  # the table of neighbours.py

    @classmethod
    def load(cls, bundle: Bundle) -> "TrainedModel":
        network = Network(bundle.manifest.model, len(bundle.catalogue.category_names))
        network.load_state_dict(load_file(bundle.path / WEIGHTS_FILE))
        return cls(
            network.eval(), bundle.catalogue, bundle.id_embeddings(), bundle.popularity(), bundle.neighbours()
        )


def as_tensors(items: ItemFeatures[np.ndarray], device: torch.device | str = "cpu") -> ItemFeatures[Tensor]:
    return ItemFeatures(*(torch.as_tensor(feature, device=device) for feature in items))
