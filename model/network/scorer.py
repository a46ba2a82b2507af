"""The scoring rule. Training, evaluation and every engine rank through it."""

import torch
from torch import Tensor, nn

from ..features import Candidates, Encoding, Scores
from .tolerance import PriceFit


class Scorer(nn.Module):
    def __init__(self, has_price_fit: bool, price_emphasis: float = 1.0) -> None:
        super().__init__()
        self.price_fit = PriceFit(price_emphasis) if has_price_fit else None

    def forward(
        self,
        encoding: Encoding[Tensor],
        candidates: Candidates[Tensor],
        places: Tensor | None = None,
        price_weights: Tensor | None = None,
    ) -> Scores[Tensor]:
        """`places` says where the item of each bonus stands among its session's candidates, or -1 for nowhere."""
        if torch.onnx.is_in_onnx_export() or len(candidates.vectors) > 1:
            total = (candidates.vectors @ encoding.vector.unsqueeze(2)).squeeze(2)
        else:
            total = encoding.vector @ candidates.vectors[0].T
        total = total.float()
        if places is not None:
            total = total.scatter_add(1, places.clamp(min=0), encoding.bonus * (places >= 0))
        if self.price_fit is None:
            return Scores(total, total.new_zeros(()).expand_as(total))
        fit = self.price_fit(encoding, candidates)
        if price_weights is not None:
            fit = fit * price_weights.unsqueeze(1)
        return Scores(total + fit, fit)
