"""An assessment in plain sentences, the same on the terminal and on the page."""

from collections.abc import Mapping
from typing import Any

from ...model.bundle import Manifest
from ..evaluation.ranking import TOP

NAMES = {"validation": "This model", "session_knn": "Session-kNN", "popularity": "Popularity"}

# With fewer sessions, resampling them understates the doubt.
MIN_SESSIONS = 100
MIN_GROUP_SESSIONS = 30
MAX_MARGIN = 5.0  # points of HR@20, either way


def doubt(assessment: Mapping[str, Any]) -> str | None:
    """Why the figures say little, if they do. It speaks of the test, since a large log may have few new sessions."""
    if not assessment:
        return "Its accuracy was not measured: with too few clicks to learn from, none could be set aside for a test."
    sessions = assessment["sessions"]
    if sessions < MIN_SESSIONS:
        return (
            f"These figures are rough: the test had {sessions} session{'s' * (sessions != 1)}, "
            f"and firm ones need {MIN_SESSIONS}."
        )
    low, high = assessment["estimates"]["validation"]["hr@20"]["interval"]
    if high - low > 2 * MAX_MARGIN:
        return (
            f"These figures are rough: its HR@20 could be anywhere from {low:.0f}% to {high:.0f}%. "
            "A test on four times as many sessions would halve that range."
        )
    return None


def started_warm(manifest: Manifest) -> bool:
    """Whether it is a retraining that carried on from the live model's weights."""
    lineage, data = manifest.lineage, manifest.data
    return bool(lineage and lineage.parent and lineage.restarted_with != data["events"] - data["sessions"])


def caveat(manifest: Manifest) -> str | None:
    """`doubt`, with what lies behind it in this run."""
    reason, data = doubt(manifest.metrics), manifest.data
    if reason and started_warm(manifest):
        return (
            f"{reason if manifest.metrics else 'Its accuracy on new sessions was not measured.'} A retraining is "
            f"tested on a part of its new sessions alone, and this one had {data['new_sessions']:,} new among "
            f"{data['sessions']:,}."
        )
    if reason and manifest.metrics.get("sessions", 0) < MIN_SESSIONS:
        return f"{reason} A log with 1,500 sessions of two clicks or more is usually enough."
    return reason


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
