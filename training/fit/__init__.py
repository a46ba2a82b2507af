"""Fitting a network to sessions, and the head to held-out ones."""
