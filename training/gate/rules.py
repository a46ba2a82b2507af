"""The gate's rules. Each gives a sentence if the candidate breaks it. All intervals are over sessions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.bundle import Record
from ..evaluation.metrics import gains, mean_interval

METRICS = ("hr@20", "mrr@20")
# Fewer sessions than these cannot show that two models differ, or what one model reaches.
MIN_COMPARED_SESSIONS, MIN_MEASURED_SESSIONS = 30, 10
# The share by which a figure may fall short. Two seeds differ too, and intervals do not cover that.
SAME, CLOSE = 0.01, 0.05
# The share of the recorded lead over popularity below which a candidate has learned next to nothing.
LEAST_LEAD = 0.25
# The share of what a model has memorised of its training sessions that its successor may lose.
MAY_FADE = 0.5
# Fewer samples than these teach a network nothing.
MIN_SAMPLES = 100


@dataclass(frozen=True)
class Scored:
    """One model's rank of each sample's target."""

    ranks: np.ndarray
    sessions: np.ndarray

    @property
    def session_count(self) -> int:
        return len(np.unique(self.sessions))

    def only(self, chosen: np.ndarray) -> "Scored":
        return Scored(self.ranks[chosen], self.sessions[chosen])

    def mean(self, metric: str) -> float:
        return float(gains(self.ranks)[metric].mean())

    def at_best(self, metric: str, less: "Scored | None" = None) -> float:
        """The upper end of the interval of the mean, or of the lead over another model."""
        values = gains(self.ranks)[metric] - (gains(less.ranks)[metric] if less else 0)
        interval = mean_interval(values, self.sessions)
        return interval[1] if interval else float(values.mean())


def records_of(assessment: Mapping[str, Any]) -> dict[str, Record]:
    """What a validation run showed beyond doubt, to hold later candidates to."""
    if not assessment or assessment["sessions"] < MIN_MEASURED_SESSIONS:
        return {}
    return {
        metric: Record(
            mean=assessment["validation"][metric],
            at_least=assessment["estimates"]["validation"][metric]["interval"][0],
            least_lead=assessment["lead_over"]["popularity"][metric]["interval"][0],
        )
        for metric in METRICS
    }


def nothing_learned(samples: int, assessment: Mapping[str, Any], records: Mapping[str, Record]) -> str | None:
    """Why a model has learned nothing, if so. `records` are those of the model that it was retrained from."""
    if samples < MIN_SAMPLES:
        return (
            f"It has learned nothing: its sessions have {samples} next click{'s' * (samples != 1)} between "
            f"them, and a model needs at least {MIN_SAMPLES}."
        )
    leads = [record.least_lead for record in (*records.values(), *records_of(assessment).values())]
    if assessment and assessment["sessions"] >= MIN_COMPARED_SESSIONS and max(leads) <= 0:
        return (
            f"It has learned nothing: on its newest {assessment['sessions']:,} sessions, it does no better "
            "than one list of popular items for everybody."
        )
    return None


def memorised_shares(scored: Scored, records: Mapping[str, Record]) -> dict[str, float]:
    """What a model scores on its training sessions above its recorded figures, as a share of that score."""
    return {
        metric: max(0, 1 - record.mean / max(scored.mean(metric), 1e-9)) for metric, record in records.items()
    }


def worse_than(
    candidate: Scored,
    other: Scored,
    margin: float,
    name: str,
    where: str,
    memorised: Mapping[str, float] | None = None,
) -> Iterator[str]:
    """`memorised` is for sessions that `other` was trained on: the share of each figure that it owes to that."""
    losses = []
    for metric in METRICS:
        allowed = margin + (MAY_FADE * memorised[metric] if memorised else 0)
        if candidate.at_best(metric, less=other) < -allowed * other.mean(metric):
            losses.append(
                f"its {metric.upper()} is {candidate.mean(metric):.1f}% against {other.mean(metric):.1f}%"
            )
    if losses:
        yield f"It is behind {name} by more than noise: on {where}, {', and '.join(losses)}."


def no_better_than_popularity(
    candidate: Scored, popularity: Scored, records: Mapping[str, Record]
) -> Iterator[str]:
    """This is what stops a model of scrambled sessions, on which the live model does badly too.

    One that reaches the recorded figure is let through: then popularity is simply hard to beat.
    """
    for metric, record in records.items():
        has_lead = candidate.at_best(metric, less=popularity) >= LEAST_LEAD * record.least_lead
        if record.least_lead > 0 and not has_lead and candidate.at_best(metric) < record.at_least:
            yield (
                f"It does not clearly beat popularity: its {metric.upper()} is {candidate.mean(metric):.1f}% "
                f"against {popularity.mean(metric):.1f}%, where the live model led by at least "
                f"{record.least_lead:.1f} points."
            )


def short_of_record(
    candidate: Scored, records: Mapping[str, Record], where: str, live: Scored | None = None
) -> Iterator[str]:
    """With `live` on the same sessions, no more is asked than that still reaches."""
    for metric, record in records.items():
        asked = min(record.at_least, live.mean(metric)) if live else record.at_least
        if candidate.at_best(metric) < (1 - CLOSE) * asked:
            yield (
                f"On {where}, its {metric.upper()} is {candidate.mean(metric):.1f}%, well short of the "
                f"{record.mean:.1f}% recorded for the live model."
            )
