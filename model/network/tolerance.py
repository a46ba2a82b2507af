"""Price tolerance as training needs it: per category, for negatives that a whole batch shares.

Training learns the slopes. ranking/signals/price.py applies them, and also follows category paths.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..features import AGE_DECAY, PARENT_WEIGHT, SLOPE_SCALE, UNKNOWN_PERCENTILE, CandidateFeatures


class Tolerances(NamedTuple):
    percentiles: Tensor  # [sessions, categories], or UNKNOWN_PERCENTILE without a priced click
    visited: Tensor  # [sessions, categories] 1 where the session has a priced click, else 0

    @classmethod
    def of(
        cls, keys: Tensor, ends: Tensor, categories: Tensor, percentiles: Tensor, count: int
    ) -> "Tolerances":
        """Of each row of `keys` up to its end. A key is an index into `categories`, which are below `count`."""
        ages = ends.unsqueeze(1) - torch.arange(keys.shape[1], device=keys.device)
        percentiles, clicked = percentiles[keys], categories[keys]
        weights = AGE_DECAY ** ages.clamp(min=0).float() * ((ages >= 0) & (percentiles >= 0))
        weighted = weights * percentiles
        total = weights.sum(1, keepdim=True)
        mean = weighted.sum(1, keepdim=True) / total.clamp(min=1e-30)
        usual, empty = torch.where(total > 0, mean, UNKNOWN_PERCENTILE), weights.new_zeros(len(keys), count)
        weight_in, sum_in = empty.scatter_add(1, clicked, weights), empty.scatter_add(1, clicked, weighted)
        return cls((sum_in + PARENT_WEIGHT * usual) / (weight_in + PARENT_WEIGHT), weight_in.sign())


class PriceFit(nn.Module):
    """What a candidate loses for each unit of price percentile above, or below, the session's tolerance."""

    def __init__(self) -> None:
        super().__init__()
        # [above, below] × [a category that the session has not visited, one that it has]
        self.slopes = nn.Parameter(torch.tensor([[0.3, 0.6], [0.3, 0.6]]))

    def forward(self, tolerances: Tolerances, candidates: CandidateFeatures[Tensor]) -> Tensor:
        # The slopes are chosen per category, before the much wider gather per candidate.
        slopes = SLOPE_SCALE * self.slopes.abs().unsqueeze(2).unsqueeze(3)
        known = (tolerances.percentiles[:, :1] >= 0).float()
        above, below = (slopes[:, 0] + (slopes[:, 1] - slopes[:, 0]) * tolerances.visited) * known
        categories = candidates.categories.expand(len(known), -1)
        gap = candidates.percentiles - tolerances.percentiles.gather(1, categories)
        gap = gap * (candidates.percentiles >= 0).float()
        # max(0, −gap) = max(0, gap) − gap
        return below.gather(1, categories) * gap - (above + below).gather(1, categories) * gap.relu()
