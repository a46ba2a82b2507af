"""AdamW for the item table, at a cost that follows the batch and not the catalogue."""

import math

import torch
from torch import Tensor

SQUARES_DECAY = 0.999


class RowOptimizer:
    """Updates only the rows that a batch touched, and catches them up on the steps that they missed.

    Dense AdamW spreads a gradient over the next steps through its momentum. Applying it at once moves a row
    as far, so there is no momentum here, and one mean square a row is all the state that it needs.
    """

    def __init__(self, table: Tensor, weight_decay: float, speeds: Tensor) -> None:
        """`speeds` multiply each row's steps."""
        self._table, self._speeds = table, speeds
        self._weight_decay = weight_decay
        self._squares = table.new_zeros(len(table))
        # The step count and the sum of the learning rates: now, and when each row was last written.
        self._now = table.new_zeros(2, dtype=torch.float64)
        self._written = table.new_zeros(len(table), 2, dtype=torch.float64)

    def state(self) -> list[Tensor]:
        """The tensors themselves, table and all, so that a checkpoint can be copied into them."""
        return [self._table, self._squares, self._now, self._written]

    def read(self, rows: Tensor) -> Tensor:
        missed = (self._now[1] - self._written[rows, 1]).float()
        return self._table.index_select(0, rows) * (-self._weight_decay * missed).exp().unsqueeze(1)

    def read_all(self) -> Tensor:
        return self.read(torch.arange(len(self._table), device=self._table.device))

    @torch.no_grad()
    def step(self, rows: Tensor, values: Tensor, gradients: Tensor, rate: Tensor) -> None:
        """`values` are what `read` gave for these rows."""
        self._now += torch.stack([torch.ones_like(rate), rate])
        log_decay = math.log(SQUARES_DECAY)
        faded = self._squares[rows] * ((self._now[0] - self._written[rows, 0]).float() * log_decay).exp()
        squares = faded + (1 - SQUARES_DECAY) * gradients.square().mean(1)
        deviations = (squares / -(self._now[0].float() * log_decay).expm1()).sqrt() + 1e-8
        updated = values * (1 - rate * self._weight_decay) - gradients * (
            rate * self._speeds[rows] / deviations
        ).unsqueeze(1)
        self._table.index_copy_(0, rows, updated)
        self._squares.index_copy_(0, rows, squares)
        self._written.index_copy_(0, rows, self._now.expand(len(rows), 2))
