"""The HTTP layer: connections, keys, messages and routes."""
