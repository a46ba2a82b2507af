"""Which rules apply depends on whether there are sessions that neither model has trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.log import Log, Sessions
from ...model.bundle import Manifest, Record, Verdict
from ...model.network.trained import TrainedModel
from ..evaluation.baselines import rank_by_popularity
from ..evaluation.metrics import metrics
from ..evaluation.ranking import Ranking, rank_log, rank_sessions
from ..fit.item_history import session_counts
from ..fit.validation import Validation
from . import rules
from .champion import Rival
from .rules import Scored

# For the checks on sessions that have been trained on, which only look for gross faults.
CHECKED_SAMPLES = 4_000
# What follows an item may rightly change once it has this many new sessions for each older one.
CHANGED_SHARE = 0.25


@dataclass(frozen=True)
class Incumbent:
    version: str
    rival: Rival
    records: Mapping[str, Record]
    known: Log  # the newest sessions that it was trained on
    is_unseen: NDArray[np.bool_]  # for each of the candidate's held-out sessions
    # The candidate's sessions: the ordinary traffic, and what came after it.
    older: Sessions
    newer: Sessions


def _scored(ranking: Ranking) -> Scored:
    return Scored(ranking.ranks, ranking.samples.sessions)


def _popularity(validation: Validation) -> Scored:
    model = validation.model
    return _scored(rank_by_popularity(validation.ranking.samples, model.popularity, model.catalogue.offered))


def _final_run_faults(final: TrainedModel, validation: Validation) -> list[str]:
    """The model that is saved has also learned the held-out sessions, so it must do no worse on them."""
    held_out = validation.held_out
    newest = held_out.newest(CHECKED_SAMPLES)
    validated = _scored(validation.ranking)
    validated = validated.only(validated.sessions >= len(held_out) - len(newest))
    scored = _scored(rank_sessions(final, newest))
    return list(rules.worse_than(scored, validated, rules.CLOSE, "its validation run", "the newest sessions"))


def _compare(final: TrainedModel, validation: Validation, incumbent: Incumbent) -> Verdict:
    chosen = incumbent.is_unseen[validation.ranking.samples.sessions]
    scored = {
        "candidate": _scored(validation.ranking).only(chosen),
        "live": _scored(incumbent.rival.rank(validation.held_out)).only(chosen),
        "popularity": _popularity(validation).only(chosen),
    }
    candidate, live, popularity = scored.values()
    where = f"the newest {candidate.session_count:,} sessions that neither has seen"
    # A live model that has seen some held-out sessions knows of later days than the validation run does.
    margin = rules.SAME if chosen.mean() > 0.9 else rules.CLOSE
    reasons = [
        *rules.worse_than(candidate, live, margin, "the live model", where),
        *rules.no_better_than_popularity(candidate, popularity, incumbent.records),
        *_final_run_faults(final, validation),
    ]
    grounds = (
        f"On {where}, its HR@20 is {candidate.mean('hr@20'):.1f}, the live model's {live.mean('hr@20'):.1f} and "
        f"popularity's {popularity.mean('hr@20'):.1f}."
    )
    figures = {name: metrics(each.ranks) for name, each in scored.items()}
    return Verdict(
        passed=not reasons, reasons=reasons or [grounds], against=incumbent.version, figures=figures
    )


def _forgetting(final: TrainedModel, incumbent: Incumbent) -> list[str]:
    """A log that is tiny, or whose ids are mixed up, may look fine by itself and still not know the shop."""
    known = Log(incumbent.known.sessions.newest(CHECKED_SAMPLES), incumbent.known.items)
    if not known.sessions.sample_count:
        return []
    ranking = rank_log(final, known)
    counts = ~np.isin(ranking.samples.targets, np.flatnonzero(~final.catalogue.offered))
    if not counts.any():
        return []
    scored, live = (_scored(each).only(counts) for each in (ranking, rank_log(incumbent.rival.live, known)))
    return list(rules.short_of_record(scored, incumbent.records, "the live model's newest sessions", live))


def _hold_to_records(final: TrainedModel, validation: Validation | None, incumbent: Incumbent) -> Verdict:
    records, reasons = incumbent.records, []
    if validation and (own := _scored(validation.ranking)).session_count >= rules.MIN_MEASURED_SESSIONS:
        reasons += rules.no_better_than_popularity(own, _popularity(validation), records)
        reasons += rules.short_of_record(own, records, "its own newest sessions")
    if not reasons and records:
        reasons += _forgetting(final, incumbent)
    grounds = "Too few sessions are new to both models, and " + (
        "it comes close to the live model's recorded figures."
        if records
        else "the live one was never measured."
    )
    return Verdict(passed=not reasons, reasons=reasons or [grounds], against=incumbent.version)


def _with_older_traffic(verdict: Verdict, final: TrainedModel, incumbent: Incumbent) -> Verdict:
    """The newest sessions may be one burst, so the lists that they have little to do with must be no worse."""
    older, count = incumbent.older, len(final.catalogue)
    if not older.sample_count:
        return verdict
    is_steady = session_counts(incumbent.newer, count) < CHANGED_SHARE * session_counts(older, count)
    spread = older.select(np.arange(0, len(older), max(1, older.sample_count // CHECKED_SAMPLES)))
    ranking = rank_sessions(final, spread)
    is_last = np.zeros(len(spread.items), bool)
    is_last[spread.offsets[1:] - 1] = True
    chosen = is_steady[spread.items[~is_last]]  # by each prefix's last click
    candidate = _scored(ranking).only(chosen)
    if candidate.session_count < rules.MIN_COMPARED_SESSIONS:
        return _extended(
            verdict, "Too few older sessions are on items that the new ones left alone to compare."
        )
    # Both neighbour tables hold these very sessions, so the greater weight on its table would win.
    live = _scored(incumbent.rival.rank(spread, final.network.config.neighbour_weight)).only(chosen)
    where = f"{candidate.session_count:,} older sessions"
    figures = {"older": {"candidate": metrics(candidate.ranks), "live": metrics(live.ranks)}}
    verdict = verdict.model_copy(update={"figures": verdict.figures | figures})
    if reasons := list(
        rules.worse_than(candidate, live, rules.CLOSE, "the live model", where, incumbent.records)
    ):
        return _extended(verdict, *reasons, fails=True)
    return _extended(
        verdict,
        f"Older traffic is served no worse, within the margin: on {where}, its HR@20 is "
        f"{candidate.mean('hr@20'):.1f} and the live model's {live.mean('hr@20'):.1f}.",
    )


def _extended(verdict: Verdict, *sentences: str, fails: bool = False) -> Verdict:
    """A verdict that fails gives only the reasons why, and one that passes only its grounds."""
    if fails:
        reasons = [*sentences, *([] if verdict.passed else verdict.reasons)]
        return verdict.model_copy(update={"passed": False, "reasons": reasons})
    return (
        verdict.model_copy(update={"reasons": [*verdict.reasons, *sentences]}) if verdict.passed else verdict
    )


def with_learning_checked(
    verdict: Verdict,
    samples: int,
    assessment: Mapping[str, Any],
    records: Mapping[str, Record],
    live: Manifest | None,
) -> Verdict:
    """A model that has learned nothing is told so, and fails unless there is no better one to keep."""
    reason = rules.nothing_learned(samples, assessment, records)
    if reason is None:
        return verdict
    has_better = live is not None and not rules.nothing_learned(
        live.data["events"] - live.data["sessions"],
        live.metrics,
        live.lineage.records if live.lineage else {},
    )
    return _extended(verdict, reason, fails=has_better or not verdict.passed)


def judge(final: TrainedModel, validation: Validation | None, incumbent: Incumbent) -> Verdict:
    if validation:
        usable = incumbent.is_unseen & (validation.held_out.lengths > 1)
        if np.count_nonzero(usable) >= rules.MIN_COMPARED_SESSIONS:
            return _with_older_traffic(_compare(final, validation, incumbent), final, incumbent)
    return _with_older_traffic(_hold_to_records(final, validation, incumbent), final, incumbent)
