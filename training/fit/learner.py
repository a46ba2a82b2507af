"""One step of the network's optimiser."""

import torch
from torch import Tensor, nn

from ...model.features import ItemFeatures
from ...model.network.network import Network
from .loss import LocalBatch, next_click_loss


def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


class Objective(nn.Module):
    """The loss as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, network: Network, fixed_shapes: bool) -> None:
        super().__init__()
        self.network, self._fixed_shapes = network, fixed_shapes

    def forward(self, batch: LocalBatch, items: ItemFeatures[Tensor], log_q: Tensor) -> Tensor:
        device = log_q.device
        with torch.autocast(
            device.type, torch.bfloat16, enabled=_has_fast_bfloat16(device), cache_enabled=False
        ):
            return next_click_loss(self.network, batch, items, log_q, self._fixed_shapes)


class Learner:
    def __init__(self, objective: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.objective, self.optimizer = objective, optimizer

    def step(
        self, batch: LocalBatch, items: ItemFeatures[Tensor], log_q: Tensor, weight: float = 1
    ) -> Tensor:
        """Update the network and return the loss. Its gradient flows on through `items.id_embedding`."""
        self.optimizer.zero_grad()
        loss = self.objective(batch, items, log_q) * weight
        loss.backward()
        self.optimizer.step()
        return loss.detach()
