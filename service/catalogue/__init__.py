"""The running service's catalogue: feeds, and what the page shows of it."""
