"""A GRU over many sequences of nodes, of unequal lengths."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .operations import tanh


class NodeGRU(nn.GRUCell):
    """Holds a `GRUCell`'s weights. `torch.nn.GRU` would spend most of its work on the padding."""

    def states_at(
        self, x: Tensor, sequences: Tensor, rows: Tensor, steps: Tensor, fixed_shapes: bool
    ) -> Tensor:
        """For each i, the state after reading the nodes `sequences[rows[i], : steps[i] + 1]` of `x`."""
        count = sequences.shape[0]
        if torch.onnx.is_in_onnx_export():
            return self._onnx_states(x, sequences).index_select(0, steps * count + rows)
        if fixed_shapes:
            inputs, sizes = sequences.T.flatten(), [count] * sequences.shape[1]
            places = steps * count + rows
        else:
            # Longest first, so that the sequences still running at each step are a prefix.
            last_steps = steps.new_zeros(count).scatter_reduce(0, rows, steps, "amax")
            last_steps, order = last_steps.sort(descending=True, stable=True)
            running = torch.arange(int(last_steps[0]) + 1, device=x.device).unsqueeze(1) <= last_steps
            inputs = sequences[order, : len(running)].T[running]
            counts = running.sum(1)
            sizes = counts.tolist()
            places = (counts.cumsum(0) - counts)[steps] + order.argsort()[rows]
        gates = functional.linear(x, self.weight_ih, self.bias_ih).index_select(0, inputs)
        return self._unroll(gates.float().split(sizes)).index_select(0, places).to(gates.dtype)

    def last_states(self, x: Tensor, sequences: Tensor, lengths: Tensor, fixed_shapes: bool) -> Tensor:
        """The state at the end of each sequence, and zero for an empty one."""
        steps = (lengths - 1).clamp(min=0)
        if torch.onnx.is_in_onnx_export():
            states = self._onnx_last_states(x, sequences, steps)
        else:
            rows = torch.arange(len(lengths), device=x.device)
            states = self.states_at(x, sequences, rows, steps, fixed_shapes)
        return states * (lengths > 0).unsqueeze(1)

    def _unroll(self, steps: tuple[Tensor, ...]) -> Tensor:
        width = self.hidden_size
        states: list[Tensor] = []
        # Full precision: a 16-bit product compiles a kernel for each new shape, and every step has its own.
        with torch.autocast(self.weight_hh.device.type, enabled=False):
            for from_input in steps:
                state = states[-1][: len(from_input)] if states else None
                from_state = (
                    self.bias_hh if state is None else functional.linear(state, self.weight_hh, self.bias_hh)
                )
                input_gates, input_new = from_input.split([2 * width, width], -1)
                state_gates, state_new = from_state.split([2 * width, width], -1)
                reset, keep = (input_gates + state_gates).sigmoid().chunk(2, -1)
                new = tanh(torch.addcmul(input_new, reset, state_new))
                states.append(new - keep * new if state is None else torch.lerp(new, state, keep))
        return torch.cat(states)

    def _onnx_last_states(self, x: Tensor, sequences: Tensor, steps: Tensor) -> Tensor:
        """Most sequences are one node long, so only the others run for more than a step."""
        states = self._onnx_states(x, sequences[:, :1])
        # The operator refuses an empty batch, so row 0 is always there.
        is_long = (steps > 0) | (torch.arange(steps.shape[0]) == 0)
        rows = is_long.nonzero().squeeze(1)
        steps = steps.index_select(0, rows)
        needed = torch.arange(sequences.shape[1]) <= steps.max()
        long = sequences.index_select(0, rows).index_select(1, needed.nonzero().squeeze(1))
        ends = self.states_at(x, long, torch.arange(rows.shape[0]), steps, fixed_shapes=False)
        return states.index_put((rows,), ends)

    def _onnx_states(self, x: Tensor, sequences: Tensor) -> Tensor:
        """Every state, step by step, from ONNX's own GRU operator."""

        def reordered(weights: Tensor) -> Tensor:
            reset, keep, new = weights.chunk(3)
            return torch.cat([keep, reset, new]).unsqueeze(0)

        count, length = sequences.shape
        biases = torch.cat([reordered(self.bias_ih), reordered(self.bias_hh)], 1)
        inputs = functional.embedding(sequences.T, x)
        states = torch.onnx.ops.symbolic(
            "GRU",
            (inputs, reordered(self.weight_ih), reordered(self.weight_hh), biases),
            {"hidden_size": self.hidden_size, "linear_before_reset": 1},
            dtype=x.dtype,
            shape=(length, 1, count, self.hidden_size),
        )
        return states.reshape(-1, self.hidden_size)
