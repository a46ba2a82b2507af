"""Mining a log's contexts, and showing them to people."""

from .mining import mine_into
from .section import report_section

__all__ = ["mine_into", "report_section"]
