"""The PASBR network. It is the only part of `model` that imports PyTorch."""
