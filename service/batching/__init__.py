"""Dynamic batching of requests, with a circuit breaker on the store."""
