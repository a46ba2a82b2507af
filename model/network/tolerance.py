"""Price tolerance: the price percentile that a session goes for in each category, and the cost of missing it."""

import torch
from torch import Tensor, nn

from ..features import UNKNOWN_PERCENTILE, CandidateFeatures, Encoding
from .prefixes import Prefixes

AGE_DECAY = 0.8
# How many clicks' worth of say the whole session has in each category.
SESSION_WEIGHT = 0.1


def tolerances(
    node_categories: Tensor, node_percentiles: Tensor, prefixes: Prefixes, categories: int
) -> tuple[Tensor, Tensor]:
    """The `tolerance` and `visited` of an `Encoding`."""
    percentiles, clicked = node_percentiles[prefixes.nodes], node_categories[prefixes.nodes]
    weights = AGE_DECAY ** prefixes.ages.float() * (prefixes.clicks.mask & (percentiles >= 0))
    weighted = weights * percentiles
    total = weights.sum(1, keepdim=True)
    usual = torch.where(total > 0, weighted.sum(1, keepdim=True) / total.clamp(min=1e-30), UNKNOWN_PERCENTILE)
    empty = weights.new_zeros(weights.shape[0], categories)
    weight_in = empty.scatter_add(1, clicked, weights)
    percentile_in = empty.scatter_add(1, clicked, weighted)
    return (percentile_in + SESSION_WEIGHT * usual) / (weight_in + SESSION_WEIGHT), weight_in.sign()


class PriceFit(nn.Module):
    """What a candidate loses for each unit of price percentile above, or below, the session's tolerance."""

    # Slopes are stored this much smaller, so that the optimiser's small steps move them quickly.
    SCALE = 10.0

    def __init__(self, emphasis: float = 1.0) -> None:
        super().__init__()
        self.emphasis = emphasis
        # [above, below] × [a category that the session has not visited, one that it has]
        self.slopes = nn.Parameter(torch.tensor([[0.3, 0.6], [0.3, 0.6]]))

    def forward(self, encoding: Encoding[Tensor], candidates: CandidateFeatures[Tensor]) -> Tensor:
        # The slopes are chosen per category, before the much wider gather per candidate.
        slopes = self.SCALE * self.slopes.abs().unsqueeze(2).unsqueeze(3)
        known = (encoding.tolerance[:, :1] >= 0).float()
        visited = slopes[:, 1] * (1.0 if self.training else self.emphasis)
        above, below = (slopes[:, 0] + (visited - slopes[:, 0]) * encoding.visited) * known
        categories = candidates.categories.expand(encoding.tolerance.shape[0], -1)
        gap = (candidates.percentiles - encoding.tolerance.gather(1, categories)) * (
            candidates.percentiles >= 0
        ).float()
        # max(0, −gap) = max(0, gap) − gap
        return below.gather(1, categories) * gap - (above + below).gather(1, categories) * gap.relu()
