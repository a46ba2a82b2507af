"""The ranking pipeline: candidate sources, named signals, a head and rules. It needs no PyTorch or FastAPI."""
