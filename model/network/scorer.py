"""The network's score of a candidate: an inner product, the repeat bonus and `price_fit`. Training optimises it."""

import torch
from torch import Tensor, nn

from ..features import CandidateFeatures, Encoding, Scores
from .tolerance import PriceFit


class Scorer(nn.Module):
    def __init__(self, has_price_fit: bool, price_emphasis: float = 1.0) -> None:
        super().__init__()
        self.price_fit = PriceFit(price_emphasis) if has_price_fit else None

    def forward(
        self, encoding: Encoding[Tensor], candidates: CandidateFeatures[Tensor], repeats: Tensor | None = None
    ) -> Scores[Tensor]:
        """`repeats` has, for each position of a session, that item's index among the candidates, or -1."""
        if torch.onnx.is_in_onnx_export() or len(candidates.vectors) > 1:
            total = (candidates.vectors @ encoding.vector.unsqueeze(2)).squeeze(2)
        else:
            total = encoding.vector @ candidates.vectors[0].T
        total = total.float()
        if repeats is not None:
            total = total.scatter_add(1, repeats.clamp(min=0), encoding.bonus * (repeats >= 0))
        if self.price_fit is None:
            return Scores(total, total.new_zeros(()).expand_as(total))
        fit = self.price_fit(encoding, candidates)
        return Scores(total + fit, fit)
