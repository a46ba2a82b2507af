"""PASBR's layers above the graphs: the price gate, the three interests, and the default's repeat bonus."""

import torch
from torch import Tensor, nn

from ..config import Fusion, ModelConfig
from .embedding import look_up, table
from .graphs import MASKED, SessionGraphs
from .operations import Logit, tanh
from .prefixes import Prefixes

AGE_DEVIATION = 0.3


class PAL(nn.Module):
    """The price-aware layer: a gate on each node, from its category and its price level."""

    def __init__(self, fusion: Fusion, width: int, state_width: int) -> None:
        super().__init__()
        self.fusion = fusion
        self.mix = nn.Linear(2 * width, width) if fusion == "gated" else None
        self.gate = nn.Linear(2 * width if fusion == "concat" else width, state_width, bias=False)

    def fuse(self, category: Tensor, price: Tensor) -> Tensor:
        if self.fusion == "add":
            return category + price
        if self.fusion == "mul":
            return category * price
        both = torch.cat([category, price], 1)
        if self.mix is None:
            return both
        share = self.mix(both).sigmoid()
        return share * category + (1 - share) * price

    def forward(self, states: Tensor, category: Tensor, price: Tensor) -> Tensor:
        return self.gate(self.fuse(category, price)).sigmoid() * states


class LTIRL(nn.Module):
    """Long-term interest: attention over the clicks, asked by the last click and the intent."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.click = nn.Linear(config.state_width, width, bias=False)
        self.question = nn.Linear(config.state_width + width * config.intent, width)
        self.logit = Logit(width)
        has_ages = config.architecture == "default"
        self.ages = table(config.max_clicks, width, AGE_DEVIATION) if has_ages else None

    def forward(self, states: Tensor, question: Tensor, prefixes: Prefixes) -> tuple[Tensor, Tensor]:
        """The weights as `[prefixes, positions]`, and each click's pre-activation."""
        match = prefixes.per_click(self.click(states), self.question(question))
        if self.ages is not None:
            match = match + look_up(self.ages, prefixes.clicks.pick(prefixes.ages)).to(match.dtype)
        return prefixes.clicks.softmax(self.logit(match.sigmoid())), match


def dynamic_interest_weights(prefixes: Prefixes) -> Tensor:
    """DIRL's weights, softmax(exp(−age / log₂(n + 1))). As printed, they favour the oldest click."""
    horizon = (prefixes.ends + 2).float().log2().unsqueeze(1)
    decay = (-prefixes.ages.float() / horizon).exp()
    return torch.where(prefixes.clicks.mask, decay, MASKED).softmax(1)


class RepeatBonus(nn.Module):
    """How much likelier each of the session's own items is to be clicked again than its vector says."""

    SCALE = 4.0

    def __init__(self, config: ModelConfig, summary_width: int) -> None:
        super().__init__()
        self.click = nn.Linear(config.state_width, config.width, bias=False)
        self.session = nn.Linear(summary_width, config.width)
        self.ages = table(config.max_clicks, config.width, AGE_DEVIATION)
        self.visits = table(config.max_clicks + 1, config.width, AGE_DEVIATION)
        self.logit = Logit(config.width)

    def forward(self, states: Tensor, summary: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        clicks = prefixes.clicks
        match = prefixes.per_click(self.click(states), self.session(summary))
        visits = clicks.pick(graphs.visits.index_select(0, prefixes.rows))
        history = look_up(self.ages, clicks.pick(prefixes.ages)) + look_up(self.visits, visits)
        bonus = self.SCALE * self.logit(tanh(match + history.to(match.dtype))).float()
        return clicks.spread(bonus, 0.0) * graphs.is_latest.index_select(0, prefixes.rows)
