"""The linear head's scores for the whole catalogue in eager PyTorch, with no search."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pasbr.model.features import CandidateFeatures, Encoding
from pasbr.model.network.engine import as_tensors
from pasbr.model.network.tolerance import Tolerances
from pasbr.model.network.trained import TrainedModel
from pasbr.model.ranking.signals.neighbours import session_neighbours


class PlainScorer:
    def __init__(self, model: TrainedModel, device: str = "cpu") -> None:
        self._model, self._device = model, device
        self.network = model.network.to(device).requires_grad_(False)
        self.items = items = as_tensors(model.features(), device)
        columns = self.network.embed(items), items.category, items.percentile
        self._table = CandidateFeatures(*(column.unsqueeze(0) for column in columns))
        bias = model.weights["trend"] * model.tables["trend"] - model.weights["novelty"] * model.is_trained
        self._bias = torch.as_tensor(bias, dtype=torch.float32, device=device)

    def keys(self, sessions: list[list[int]]) -> Tensor:
        rows = [torch.tensor(each) for each in sessions]
        return pad_sequence(rows, batch_first=True, padding_value=-1).to(self._device)

    def scores(self, sessions: list[list[int]], encoding: Encoding[Tensor]) -> Tensor:
        """`[sessions, items]`"""
        model, keys = self._model, self.keys(sessions)
        ends, items = (keys >= 0).sum(1) - 1, self.items
        tolerances = Tolerances.of(keys, ends, items.category, items.percentile, self.network.category_count)
        scores = self.network.head(encoding, self._table, keys, tolerances) + self._bias
        recent = self.keys([each[::-1] for each in sessions]).cpu().numpy()
        near = session_neighbours(model.tables["neighbours"], recent)
        rows, values = (torch.as_tensor(each, device=self._device) for each in (near.rows, near.values))
        scores.scatter_add_(1, rows.clamp(min=0), model.weights["neighbours"] * values)
        for row, clicked in zip(scores, sessions, strict=True):
            row[list(set(clicked))] += model.weights["repeat"]
        return scores
