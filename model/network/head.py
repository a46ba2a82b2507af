"""The learned head: a linear term plus one hidden layer, over a candidate's named signals."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

UNITS = 32


class HeadNetwork(nn.Module):
    def __init__(self, signals: Sequence[str]) -> None:
        super().__init__()
        self.signals = tuple(signals)
        self.direct = nn.Parameter(torch.zeros(len(signals)))
        self.hidden = nn.Parameter(torch.zeros(UNITS, len(signals)))
        self.biases = nn.Parameter(torch.zeros(UNITS))
        self.output = nn.Parameter(torch.zeros(UNITS))
        # On `price_fit`, in the categories that a session has not visited and in those that it has.
        self.price_factors = nn.Parameter(torch.ones(2))
        self.evidence = nn.Buffer(
            torch.zeros(())
        )  # the samples that it has learned, which a later fit respects

    @classmethod
    def load(cls, signals: Sequence[str], path: Path) -> "HeadNetwork":
        head = cls(signals)
        head.load_state_dict(load_file(path))
        return head

    @torch.no_grad()
    def run(self, columns: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(columns)).numpy()

    def forward(self, columns: Tensor) -> Tensor:
        """From `[signals, candidates]` to a score for each, without `price_fit`."""
        units = torch.addmm(self.biases.unsqueeze(1), self.hidden, columns).relu()
        return (self.direct.unsqueeze(0) @ columns + self.output.unsqueeze(0) @ units)[0]
