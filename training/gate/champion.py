"""The live model, set beside a candidate."""

from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...data.log import Sessions
from ...model.network.trained import TrainedModel
from ...model.vocabulary import Catalogue
from ..evaluation.ranking import Ranking, rank_sessions


@dataclass(frozen=True)
class Rival:
    """The live model as it would serve the candidate's catalogue, so that both choose among the same items."""

    live: TrainedModel
    catalogue: Catalogue

    @property
    def rows(self) -> NDArray[np.int32]:
        """For each of the live model's items, its row in the catalogue, or -1."""
        return np.array(
            [self.catalogue.rows.get(each, -1) for each in self.live.catalogue.items.ids], np.int32
        )

    def moved(self, values: np.ndarray) -> np.ndarray:
        """Values for the live model's items, in the catalogue's rows. Zero for the items that it lacks."""
        rows, result = self.rows, np.zeros((len(self.catalogue), *values.shape[1:]), values.dtype)
        result[rows[rows >= 0]] = values[rows >= 0]
        return result

    def rank(self, sessions: Sessions, neighbour_weight: float | None = None) -> Ranking:
        live, items = self.live, self.catalogue.items
        own, popularity, neighbours = map(self.moved, (live.own, live.popularity, live.neighbours))
        neighbours["row"] = self.rows[neighbours["row"]]
        neighbours[neighbours["row"] < 0] = 0
        network = copy(live.network)
        if neighbour_weight:
            network.config = network.config.model_copy(update={"neighbour_weight": neighbour_weight})
        model = TrainedModel(network, self.catalogue, own, popularity, neighbours)
        features = live.catalogue.describe(model.own, items.column("category"), items.column("price"))
        return rank_sessions(model, sessions, features)
