"""Small operations whose stock PyTorch versions are slow on a CPU."""

from contextvars import ContextVar

import torch
from torch import Tensor, nn

# Runs that train side by side each draw from a generator of their own, and so stay repeatable.
dropout_generator: ContextVar[torch.Generator | None] = ContextVar("dropout_generator", default=None)


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout that spends 8 random bits a value, with the rate rounded to a 256th: some 10 times as fast."""
    dropped = round(rate * 256)
    if not training or not dropped:
        return x
    words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64, device=x.device)
    words.random_(-(2**63), None, generator=dropout_generator.get())
    noise = words.view(torch.uint8)[: x.numel()].view(x.shape)
    # Arithmetic, since converting a boolean mask is not vectorised.
    kept = noise.to(x.dtype).sub_(dropped - 1).clamp_(0, 1)
    return x * kept.mul_(256 / (256 - dropped))


def tanh(x: Tensor) -> Tensor:
    """MKL's tanh takes ten times as long as a sigmoid on AMD processors."""
    return x.tanh() if torch.onnx.is_in_onnx_export() else (2 * x).sigmoid() * 2 - 1


class Logit(nn.Linear):
    """wᵀx for each row. A 16-bit matrix product would compile a kernel for each new number of rows."""

    def __init__(self, width: int) -> None:
        super().__init__(width, 1, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return super().forward(input).squeeze(1)
        return (input * self.weight.to(input.dtype)).sum(1)
