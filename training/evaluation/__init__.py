"""Measuring where a model, or a baseline, ranks each next click."""
