"""The score that the network is trained on: an inner product, the repeat bonus and `price_fit`."""

from torch import Tensor, nn

from ..features import CandidateFeatures, Encoding
from .tolerance import PriceFit, Tolerances


class Scorer(nn.Module):
    def __init__(self, has_price_fit: bool) -> None:
        super().__init__()
        self.price_fit = PriceFit() if has_price_fit else None

    def forward(
        self,
        encoding: Encoding[Tensor],
        candidates: CandidateFeatures[Tensor],
        repeats: Tensor | None = None,
        tolerances: Tolerances | None = None,
    ) -> Tensor:
        """`repeats` has, for each position of a session, that item's index among the candidates, or -1."""
        if len(candidates.vectors) > 1:
            total = (candidates.vectors @ encoding.vector.unsqueeze(2)).squeeze(2).float()
        else:
            total = (encoding.vector @ candidates.vectors[0].T).float()
        if repeats is not None:
            total = total.scatter_add(1, repeats.clamp(min=0), encoding.bonus * (repeats >= 0))
        return total + self.price_fit(tolerances, candidates) if self.price_fit and tolerances else total
