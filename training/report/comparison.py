"""The figures that the gate went by, as the rows of a table."""

from typing import Any

from ...model.bundle import Verdict
from ..gate.rules import METRICS


def comparisons(gate: Verdict | None) -> list[dict[str, Any]]:
    """For each set of sessions on which the gate ran both models: their figures, and this model's lead."""
    figures = gate.figures if gate else {}
    sets = {"New sessions": figures, "Older sessions": figures.get("older", {})}
    return [
        {
            "label": label,
            "samples": each["candidate"]["samples"],
            "rows": [
                {
                    "metric": metric.upper(),
                    "candidate": (candidate := round(each["candidate"][metric], 1)),
                    "live": (live := round(each["live"][metric], 1)),
                    "lead": candidate - live,
                }
                for metric in METRICS
            ],
        }
        for label, each in sets.items()
        if "live" in each
    ]
