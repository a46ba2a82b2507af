"""A model in memory, with its network in PyTorch form: what training builds, and what a bundle is written from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...common.row_files import whole
from ...data.catalogue import Catalogue
from ...data.edits import Edits
from ...data.items import ItemTable
from ..bundle import Bundle, head_files
from ..config import ModelConfig
from ..contexts.stored import Contexts
from ..features import ItemFeatures, Reranker
from ..ranking.pipeline import Pipeline
from ..vocabulary import Vocabulary
from .engine import TorchEngine, load_head, load_network
from .head import HeadNetwork
from .network import Network


class TrainingItems:
    """The items that a model is trained with, and what follows from them alone."""

    def __init__(self, table: ItemTable, *, follows_paths: bool = True) -> None:
        self.table = table
        self.vocabulary = Vocabulary(
            table.column("category"), table.column("price"), follows_paths=follows_paths
        )

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def packed(self) -> Edits:
        return Edits.of_table(self.table)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.packed)

    def features(self, id_embeddings: NDArray[np.float32]) -> ItemFeatures[np.ndarray]:
        return self.vocabulary.features(
            id_embeddings, self.table.column("category"), self.table.column("price")
        )


@dataclass(frozen=True)
class TrainedModel:
    network: Network
    items: TrainingItems
    id_embeddings: NDArray[np.float32]
    tables: Mapping[str, np.ndarray] = field(default_factory=dict)  # what the signals counted
    weights: Mapping[str, float] = field(default_factory=dict)  # the linear head's, by signal name
    head: HeadNetwork | None = None
    order_networks: Mapping[str, HeadNetwork] = field(default_factory=dict)
    contexts: Contexts = field(default_factory=Contexts.empty)

    @classmethod
    def load(cls, bundle: Bundle) -> "TrainedModel":
        tables = {name: whole(table) for name, table in bundle.tables.items()}
        items = TrainingItems(bundle.items, follows_paths=bundle.config.learned_head)
        return cls(
            load_network(bundle),
            items,
            whole(bundle.id_embeddings),
            tables,
            bundle.weights,
            load_head(bundle),
            {
                name: HeadNetwork.load(signals, bundle.path / head_files(name).weights)
                for name, signals in bundle.manifest.order_heads.items()
            },
        )

    @property
    def config(self) -> ModelConfig:
        return self.network.config

    @property
    def vocabulary(self) -> Vocabulary:
        return self.items.vocabulary

    @property
    def signals(self) -> Sequence[str]:
        return self.head.signals if self.head else ()

    @property
    def heads(self) -> dict[str, HeadNetwork]:
        """All of them, by their names."""
        return ({"": self.head} if self.head else {}) | dict(self.order_networks)

    @cached_property
    def order_heads(self) -> Mapping[str, Reranker]:
        return {name: Reranker(head.signals, head.run) for name, head in self.order_networks.items()}

    @property
    def price_slopes(self) -> np.ndarray | None:
        if (fit := self.network.head.price_fit) is None:
            return None
        return (fit.slopes.cpu() * (self.head.price_factors if self.head else 1)).detach().numpy()

    @property
    def is_trained(self) -> NDArray[np.bool_]:
        """Whether each item has an ID embedding."""
        return np.asarray(self.id_embeddings.any(axis=1))

    def features(self) -> ItemFeatures[np.ndarray]:
        return self.items.features(self.id_embeddings)

    def pipeline(self, edits: Iterable[Edits] = ()) -> Pipeline:
        """The model as it would serve its items, with these edits over them."""
        catalogue = Catalogue(self.items.packed, edits) if edits else self.items.catalogue
        return Pipeline(self, TorchEngine(self.network, self.head), catalogue)
