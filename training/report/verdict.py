"""An assessment in plain sentences, the same on the terminal and on the page."""

from collections.abc import Mapping
from typing import Any

from ..evaluation.ranking import TOP

NAMES = {"validation": "This model", "session_knn": "Session-kNN", "popularity": "Popularity"}

# With fewer sessions, resampling them understates the doubt.
MIN_SESSIONS = 100
MIN_GROUP_SESSIONS = 30
MAX_MARGIN = 5.0  # points of HR@20, either way


def doubt(assessment: Mapping[str, Any]) -> str | None:
    """Why the figures say too little, if they do."""
    if not assessment:
        return "There are too few clicks to judge the model: no session could be spared to test it on."
    sessions = assessment["sessions"]
    if sessions < MIN_SESSIONS:
        return (
            f"This log is too small to judge the model: it was tested on {sessions} "
            f"session{'s' * (sessions != 1)}, and a verdict needs {MIN_SESSIONS}. "
            "A log with 1,500 sessions of two clicks or more is usually enough."
        )
    low, high = assessment["estimates"]["validation"]["hr@20"]["interval"]
    if high - low > 2 * MAX_MARGIN:
        return (
            f"This log is too small to judge the model closely: its HR@20 could be anywhere from {low:.0f}% "
            f"to {high:.0f}%. Four times as many sessions would halve that range."
        )
    return None


def _lead(estimate: Mapping[str, Any], metric: str) -> str:
    low, high = estimate["interval"]
    if low <= 0 <= high:
        return f"no clear difference in {metric}"
    return f"{abs(estimate['mean']):.1f} points {'ahead' if low > 0 else 'behind'} in {metric}"


def findings(assessment: Mapping[str, Any]) -> list[str]:
    """What the sessions bear out. A lead counts only if its interval leaves out zero."""
    if not assessment or assessment["sessions"] < MIN_SESSIONS:
        return []
    sentences = []
    for name, baseline in ("popularity", "popularity"), ("session_knn", "session-kNN"):
        leads = (_lead(each, metric.upper()) for metric, each in assessment["lead_over"][name].items())
        sentences.append(f"Against {baseline}: {', '.join(leads)}.")
    if assessment["coverage"]["offered"] <= TOP:
        sentences.append(f"A list of {TOP} holds the whole catalogue, so judge by MRR@20 and not by HR@20.")
    return sentences
