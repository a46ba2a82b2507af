"""The ranking pipeline."""
