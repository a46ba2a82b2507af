"""The baselines that read a session as a sequence."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pasbr.model.config import ModelConfig
from pasbr.model.network.graphs import SessionGraphs
from pasbr.model.network.operations import Logit, tanh
from pasbr.model.network.prefixes import Prefixes
from pasbr.model.network.recurrence import NodeGRU

from .network import BaselineEncoder


class GRU4Rec(BaselineEncoder):
    """Hidasi et al., ICLR 2016: a GRU's last state."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.gru = NodeGRU(config.width, config.width)

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        return self.gru.states_at(self.drop(x), graphs.nodes, prefixes.rows, prefixes.ends, False)


class NARM(BaselineEncoder):
    """Li et al., CIKM 2017: a GRU's last state, and its states under attention that is not normalised."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.gru = NodeGRU(width, width)
        self.state, self.last = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.logit = Logit(width)

    def summary_width(self) -> int:
        return 2 * self.config.width

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        clicks = prefixes.clicks
        rows, steps = prefixes.rows[clicks.targets], clicks.slots % clicks.mask.shape[1]
        states = self.gru.states_at(self.drop(x), graphs.nodes, rows, steps, False)
        last = states.index_select(0, (prefixes.ends + 1).cumsum(0) - 1)
        weights = self.logit((self.state(states) + self.last(last).index_select(0, clicks.targets)).sigmoid())
        purpose = torch.zeros_like(last).index_add(0, clicks.targets, weights.unsqueeze(1) * states)
        return torch.cat([last, purpose], 1)


class STAMP(BaselineEncoder):
    """Liu et al., KDD 2018: the last click, times the clicks under attention asked by it and by their mean."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.click, self.question = nn.Linear(width, width, bias=False), nn.Linear(2 * width, width)
        self.logit = Logit(width)
        self.general, self.current = nn.Linear(width, width), nn.Linear(width, width)

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        x, clicks = self.drop(x), prefixes.clicks
        last = x.index_select(0, prefixes.last_nodes)
        mean = clicks.pool(clicks.mask / (prefixes.ends + 1).unsqueeze(1), x)
        match = prefixes.per_click(self.click(x), self.question(torch.cat([last, mean], 1)))
        memory = clicks.pool(clicks.spread(self.logit(match.sigmoid()), 0.0), x)
        return tanh(self.general(memory)) * tanh(self.current(last))


class CausalConvolution(nn.Module):
    """Reads a position and two before it, `dilation` apart; then LayerNorm and ReLU."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.kernel, self.norm = nn.Linear(3 * width, width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, 2 * self.dilation, 0))
        taps = [padded.narrow(1, tap * self.dilation, x.shape[1]) for tap in range(3)]
        return self.norm(self.kernel(torch.cat(taps, 2))).relu()


class NextItNet(BaselineEncoder):
    """Yuan et al., WSDM 2019: residual blocks of dilated convolutions, which together see 31 clicks."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.blocks = nn.ModuleList(
            nn.Sequential(CausalConvolution(config.width, first), CausalConvolution(config.width, 2 * first))
            for first in (1, 4)
        )

    def summarise(self, x: Tensor, graphs: SessionGraphs, prefixes: Prefixes) -> Tensor:
        states = self.drop(x).index_select(0, graphs.nodes.flatten().clamp(min=0))
        states = states.unflatten(0, graphs.nodes.shape)
        for block in self.blocks:
            states = states + block(states)
        return states[prefixes.rows, prefixes.ends]
