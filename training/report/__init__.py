"""What a training run tells the shop: the figures, a short table, and an HTML page."""

from .assessment import assess
from .page import write_report

__all__ = ["assess", "write_report"]
