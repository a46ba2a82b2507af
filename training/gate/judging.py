"""The champion and challenger comparison. Which rules apply depends on whether some sessions are new to both.

Two models are compared on the lists that shoppers get by default. Recorded figures are by the published rule.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...data.counting import session_counts
from ...data.items import ItemTable
from ...data.log import Sessions
from ...model.bundle import Lineage, Manifest, Verdict
from ...model.network.trained import TrainedModel
from ...model.ranking.pipeline import Pipeline
from ...model.ranking.request import Options
from ...model.ranking.signals.neighbours import Neighbours
from ..evaluation.metrics import metrics
from ..evaluation.ranking import AS_PUBLISHED, AS_SERVED, Ranking, rank_by_popularity, rank_sessions
from ..fit.runs import Validation, rank_folds
from . import rules
from .champion import Champion
from .orders import worse_on_orders
from .rules import Scored

# For the checks on sessions that have been trained on, which only look for gross faults.
CHECKED_SAMPLES = 4_000
# What follows an item may rightly change once it has this many new sessions for each older one.
CHANGED_SHARE = 0.25


def _scored(ranking: Ranking) -> Scored:
    return Scored(ranking.ranks, ranking.samples.sessions)


def _ranked(pipeline: Pipeline, sessions: Sessions, items: ItemTable, options: Options = AS_SERVED) -> Scored:
    return _scored(rank_sessions(pipeline, sessions, items, options))


def _as_recorded(validation: Validation, champion: Champion) -> tuple[Scored, Scored]:
    """The validation run and popularity on the held-out sessions, by the rule of the champion's records."""
    model, ranking = champion.as_recorded(validation.model), validation.ranking
    pipeline = model.pipeline()
    if model is not validation.model:
        ranking = rank_folds(
            [(part, champion.as_recorded(own)) for part, own in validation.folds], AS_PUBLISHED
        )
    return _scored(ranking), _scored(rank_by_popularity(pipeline, ranking.samples))


def _compare(final: TrainedModel, validation: Validation, champion: Champion) -> Verdict:
    held_out, items, pipeline = validation.held_out, final.items.table, validation.model.pipeline()
    chosen = champion.is_unseen[validation.ranking.samples.sessions]
    validated = _scored(rank_folds(validation.folds, AS_SERVED))
    serving = champion.serving(items)
    scored = {
        "candidate": validated.only(chosen),
        "live": _ranked(serving, held_out, items).only(chosen),
        "popularity": _ranked(pipeline, held_out, items, Options(strategy="popular")).only(chosen),
    }
    candidate, live, popularity = scored.values()
    where = f"the newest {candidate.session_count:,} sessions that neither has seen"
    # A live model that has seen some held-out sessions knows of later days than the validation run does.
    margin = rules.SAME if chosen.mean() > 0.9 else rules.CLOSE
    # The model that is saved has also learned the held-out sessions, so it must do no worse on them.
    newest = held_out.newest(CHECKED_SAMPLES)
    saved = _ranked(final.pipeline(), newest, items)
    tested = validated.only(validated.sessions >= len(held_out) - len(newest))
    own, popular = _as_recorded(validation, champion)
    reasons = [
        *rules.worse_than(candidate, live, margin, "the live model", where),
        *rules.no_better_than_popularity(own.only(chosen), popular.only(chosen), champion.records),
        *rules.worse_than(saved, tested, rules.CLOSE, "its own validation run", "the newest sessions"),
        *worse_on_orders(validation, serving, champion.is_unseen),
    ]
    grounds = (
        f"It is not clearly worse than the live model: on {where}, its list had the next click "
        f"{candidate.mean('hr@20'):.1f}% of the time, the live model's {live.mean('hr@20'):.1f}% and a list of "
        f"popular items {popularity.mean('hr@20'):.1f}%."
    )
    figures = {name: metrics(each.ranks) for name, each in scored.items()}
    return Verdict(
        passed=not reasons, reasons=reasons or [grounds], against=champion.version, figures=figures
    )


def _forgetting(final: TrainedModel, champion: Champion) -> list[str]:
    """A log that is tiny, or whose ids are mixed up, may look fine by itself and still not know the shop."""
    sessions, items, pipeline = (
        champion.known.sessions.newest(CHECKED_SAMPLES),
        champion.known.items,
        champion.as_recorded(final).pipeline(),
    )
    if not sessions.sample_count:
        return []
    ranking = rank_sessions(pipeline, sessions, items)
    rows = pipeline.catalogue.rows(items.ids)[ranking.samples.targets]
    counts = (rows < 0) | pipeline.catalogue.offered[rows]  # all but what the shop has taken off sale
    if not counts.any():
        return []
    live = _ranked(champion.as_recorded(champion.model).pipeline(), sessions, items, AS_PUBLISHED).only(
        counts
    )
    where = "the live model's newest sessions"
    return list(rules.short_of_record(_scored(ranking).only(counts), champion.records, where, live))


def _hold_to_records(final: TrainedModel, validation: Validation | None, champion: Champion) -> Verdict:
    records, reasons = champion.records, []
    if validation and _scored(validation.ranking).session_count >= rules.MIN_MEASURED_SESSIONS:
        own, popular = _as_recorded(validation, champion)
        reasons += rules.no_better_than_popularity(own, popular, records)
        reasons += rules.short_of_record(own, records, "its own newest sessions")
    if not reasons and records:
        reasons += _forgetting(final, champion)
    grounds = "Too few sessions are new for a test beside the live model, " + (
        f"so it was held to that model's recorded accuracy (HR@20 {records['hr@20'].mean:.1f}%), "
        "and is not clearly below it."
        if records
        else "and that model has no recorded accuracy to hold it to."
    )
    return Verdict(passed=not reasons, reasons=reasons or [grounds], against=champion.version)


def _with_older_traffic(verdict: Verdict, final: TrainedModel, champion: Champion) -> Verdict:
    """The newest sessions may be one burst, so the lists that they have little to do with must be no worse."""
    older, items, count = champion.older, final.items.table, len(final.items)
    if not older.sample_count:
        return verdict
    is_steady = session_counts(champion.newer, count) < CHANGED_SHARE * session_counts(older, count)
    spread = older.select(np.arange(0, len(older), max(1, older.sample_count // CHECKED_SAMPLES)))
    is_last = np.zeros(len(spread.items), bool)
    is_last[spread.offsets[1:] - 1] = True
    chosen = is_steady[spread.items[~is_last]]  # by each prefix's last click
    # Both models' tables hold these very sessions, so the one that leans more on its tables would win.
    if not champion.hands_on_head:
        final, champion = (
            replace(final, head=None),
            replace(champion, model=replace(champion.model, head=None)),
        )
    candidate = _ranked(final.pipeline(), spread, items).only(chosen)
    if candidate.session_count < rules.MIN_COMPARED_SESSIONS:
        return _extended(
            verdict,
            "Older traffic was not compared: too little of it is on items that the new sessions left alone.",
        )
    weight = final.weights.get(Neighbours.name)
    pipeline = champion.serving(items, weight)
    live = _ranked(pipeline, spread, items).only(chosen)
    if (recorded := champion.as_recorded(final)) is not final:
        pipeline = champion.serving(recorded.items.table, weight)
    memorised = rules.memorised_shares(
        _ranked(pipeline, spread, items, AS_PUBLISHED).only(chosen), champion.records
    )
    where = f"{candidate.session_count:,} older sessions"
    figures = {"older": {"candidate": metrics(candidate.ranks), "live": metrics(live.ranks)}}
    verdict = verdict.model_copy(update={"figures": verdict.figures | figures})
    if reasons := list(rules.worse_than(candidate, live, rules.CLOSE, "the live model", where, memorised)):
        return _extended(verdict, *reasons, fails=True)
    return _extended(
        verdict,
        f"Older traffic is served no worse, within the margin: on {where}, its list had the next click "
        f"{candidate.mean('hr@20'):.1f}% of the time and the live model's {live.mean('hr@20'):.1f}%.",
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
    lineage: Lineage,
    live: Manifest | None,
) -> Verdict:
    """A model that has learned nothing is told so, and fails unless there is no better one to keep."""
    reason = rules.nothing_learned(samples, assessment, lineage.records if lineage.parent else {})
    if reason is None:
        return verdict
    records, is_fed = (live.lineage.records, live.lineage.from_feed) if live and live.lineage else ({}, False)
    has_learned = live and not rules.nothing_learned(
        live.data["events"] - live.data["sessions"], live.metrics, records
    )
    if not lineage.from_feed:
        return _extended(verdict, reason, fails=bool(has_learned or is_fed) or not verdict.passed)
    if live and has_learned and not live.demo:
        advice = "`pasbr items import` gives the live model a new feed."
        return _extended(
            verdict, reason if samples else f"It has no clicks, and the live model has. {advice}", fails=True
        )
    return _extended(
        verdict, "It goes by the items' text, brand, category and price until clicks teach it more."
    )


def judge(final: TrainedModel, validation: Validation | None, champion: Champion) -> Verdict:
    if validation:
        usable = champion.is_unseen & (validation.held_out.lengths > 1)
        if np.count_nonzero(usable) >= rules.MIN_COMPARED_SESSIONS:
            return _with_older_traffic(_compare(final, validation, champion), final, champion)
    return _with_older_traffic(_hold_to_records(final, validation, champion), final, champion)
