"""The short table that ends a training run."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from ...training.report.verdict import MIN_GROUP_SESSIONS, NAMES, doubt, findings

METRICS = ("hr@20", "mrr@20", "ndcg@20")
KEY = "HR@20: how often the next click was in the top 20. MRR and NDCG also reward a place near the top."


def _cell(estimate: Mapping[str, Any], with_interval: bool) -> str:
    interval = " ({:.1f}–{:.1f})".format(*estimate["interval"]) if with_interval else ""
    return f"{estimate['mean']:.1f}{interval}"


def print_assessment(assessment: Mapping[str, Any], console: Console) -> None:
    """`assessment` is empty where no session could be held out."""
    if assessment:
        sessions = assessment["sessions"]
        with_intervals = sessions >= MIN_GROUP_SESSIONS
        newest = "session" if sessions == 1 else f"{sessions:,} sessions"
        table = Table(
            "",
            *(Column(metric.upper(), justify="right") for metric in METRICS),
            title=f"Tested on the newest {newest}",
            caption="In percent, with 95% intervals" if with_intervals else "In percent",
        )
        for key, name in NAMES.items():
            estimates = assessment["estimates"][key]
            table.add_row(name, *(_cell(estimates[metric], with_intervals) for metric in METRICS))
        console.print(table)
        console.print(KEY, style="dim")
    for strategy, found in assessment.get("orders", {}).items():
        console.print(
            f"On {found['orders']:,} orders, {found['k']} items of {strategy} found {found['recall']:.1f}% of what was "
            f"bought, and as many popular ones {found['popularity']:.1f}%."
        )
    for sentence in findings(assessment):
        console.print(sentence)
    if reason := doubt(assessment):
        console.print(reason, style="bold")
