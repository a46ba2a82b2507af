"""The HTTP layer: connections, keys, bodies and routes."""
