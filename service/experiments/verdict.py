"""An experiment's report: each arm's sessions and money, the sequential test's verdict, and both in words."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...home.archive import open_archive
from ...home.impressions import read_enrolments
from ...home.registry import EXTERNAL, POPULAR, Experiment, Home
from ..maintenance.ownership import bring_home_up_to_date
from ..settings import ServiceSettings
from .enrolment import UNIT_BUCKETS, session_keys
from .purchases import ORDER_LINES, first_trusted_purchase
from .sequential import Comparison, Sample, compare, is_mismatched

ORDERS = f"""
    SELECT session_id, coalesce(sum(amount), 0) AS value, count(*) - count(amount) AS unpriced
    FROM ({ORDER_LINES}) WHERE received >= $started AND time <= $ended GROUP BY session_id, order_id"""
UNTRUSTED = """
    SELECT count(*) FROM clicks
    WHERE type = 'purchase' AND trusted IS NOT TRUE AND received BETWEEN $started AND $ended"""
CONTROL_NAMES = {POPULAR: "the list of popular items", EXTERNAL: "the external arm"}


class Orders(NamedTuple):
    keys: np.ndarray  # of their sessions
    values: np.ndarray
    unpriced: np.ndarray  # lines
    need_admin_key: bool
    ignored: int  # purchases that lacked it


def _read_orders(home: Home, experiment: Experiment) -> Orders:
    """All orders of the experiment's time, whether their sessions are in it or not."""
    ended = experiment.ended.timestamp() if experiment.ended else math.inf
    period = {"started": experiment.started.timestamp(), "ended": ended}
    with open_archive(home) as archive:
        first = first_trusted_purchase(archive)
        need_key = first is not None and first <= ended
        found = archive.query(ORDERS, trusted_from=0 if need_key else math.inf, **period).fetchnumpy()
        ignored = archive.query(UNTRUSTED, **period).fetchall()[0][0] if need_key else 0
    keys = np.array(session_keys(experiment, found["session_id"]), np.uint64)
    return Orders(keys, np.asarray(found["value"]), np.asarray(found["unpriced"]), need_key, ignored)


def _ratio(amount: float, count: int) -> float | None:
    return round(amount / count, 4) if count else None


def _arm(name: str, sessions: np.ndarray, orders: Orders) -> tuple[dict[str, Any], Sample]:
    """An arm's plain sums, and what the test reads. `sessions` are its enrolments, in the order of their keys."""
    is_ours = np.isin(orders.keys, sessions["key"])
    buyers, values = np.searchsorted(sessions["key"], orders.keys[is_ours]), orders.values[is_ours]
    revenue = math.fsum(values)
    figures = {
        "arm": name,
        "sessions": len(sessions),
        "orders": len(values),
        "revenue": round(revenue, 4),
        "conversion": _ratio(100 * len(np.unique(buyers)), len(sessions)),
        "revenue_per_session": _ratio(revenue, len(sessions)),
        "order_value": _ratio(revenue, len(values)),
    }
    buckets = sessions["bucket"]
    return figures, Sample(np.bincount(buckets, minlength=UNIT_BUCKETS), buckets[buyers], values)


def _money(amount: float) -> str:
    return f"{amount:,.2f}" if abs(amount) >= 0.1 else f"{amount:.4f}"


def _roughly(count: int) -> str:
    return f"{round(count, 2 - len(str(count))):,}"


def _sentence(experiment: Experiment, comparison: Comparison | None) -> str:
    opening = "It ended undecided" if experiment.ended else "It is too early to tell"
    if comparison is None:
        return f"{opening}: a comparison needs sessions in both arms, and an order with a price."
    if forecast := comparison.forecast:
        size = format(forecast.difference, ".0%" if forecast.difference >= 0.02 else ".1%")
        needs = "would have needed" if experiment.ended else "needs"
        return (
            f"{opening}. A difference of {size} in revenue for each session {needs} about "
            f"{_roughly(forecast.more_sessions)} more sessions to show."
        )
    names = ["the live model", CONTROL_NAMES.get(experiment.version, f"model {experiment.version}")]
    leader, trailer = reversed(names) if comparison.difference > 0 else names
    lead, base = abs(comparison.difference), min(comparison.live, comparison.experiment)
    return (
        f"{leader[0].upper()}{leader[1:]} leads {trailer} by {_money(lead)} a session"
        f"{f', or {100 * lead / base:,.1f}%' if base else ''}. With 95% confidence the lead lies between "
        f"{_money(lead - comparison.margin)} and {_money(lead + comparison.margin)}."
    )


def _difference(comparison: Comparison) -> dict[str, Any]:
    difference, margin = comparison.difference, comparison.margin
    return {
        "revenue_per_session": round(difference, 4),
        "interval": [round(difference - margin, 4), round(difference + margin, 4)],
        "percent": round(100 * difference / comparison.live, 2) if comparison.live else None,
        "order_cap": round(comparison.cap, 4),
    }


def _warnings(
    experiment: Experiment, live: Sample, other: Sample, orders: Orders, is_in: np.ndarray
) -> list[str]:
    """`is_in` says which orders are of the experiment's sessions."""
    warnings = []
    if is_mismatched(live.sessions, other.sessions, experiment.share):
        share = other.sessions.sum() / (live.sessions + other.sessions).sum()
        warnings.append(
            f"The arms' sizes do not fit the share: the experiment has {share:.1%} of the sessions, and should have "
            f"{experiment.share:.1%}. Do not rely on the verdict. Look for a page or a robot that draws new session "
            "ids in one arm, or for one user id that many visitors share."
        )
    if unpriced := int(orders.unpriced[is_in].sum()):
        warnings.append(f"Order lines without a price count as 0, and there are {unpriced:,} of them.")
    if orders.ignored and not is_in.any():
        warnings.append(
            f"The shop has sent purchases with the admin key, so those without it do not count: {orders.ignored:,}."
        )
    if is_in.sum() < len(is_in) / 2:
        warnings.append(
            f"Only {is_in.sum():,} of {len(is_in):,} orders came from a session in the experiment. Check that "
            "purchases carry the session id with which the pages ask for recommendations."
        )
    return warnings


def experiment_report(home: Home) -> dict[str, Any]:
    """Of the running experiment, or else of the last one."""
    releases = home.releases()
    experiment = releases.experiment or releases.last_experiment
    if experiment is None:
        return {"running": False, "verdict": "undecided", "summary": "No experiment has run yet.", "arms": []}
    sessions = read_enrolments(home, experiment.name, experiment.started.timestamp())
    orders = _read_orders(home, experiment)
    live_figures, live = _arm("live", sessions[~sessions["in_experiment"]], orders)
    other_figures, other = _arm("experiment", sessions[sessions["in_experiment"]], orders)
    comparison = compare(live, other)
    return experiment.model_dump(mode="json") | {
        "running": experiment.ended is None,
        "verdict": comparison.verdict if comparison else "undecided",
        "summary": _sentence(experiment, comparison),
        "arms": [live_figures, other_figures],
        "difference": comparison and _difference(comparison),
        "more_sessions": comparison and comparison.forecast and comparison.forecast.more_sessions,
        "admin_purchases_only": orders.need_admin_key,
        "warnings": _warnings(experiment, live, other, orders, np.isin(orders.keys, sessions["key"])),
    }


def current_report(settings: ServiceSettings) -> dict[str, Any]:
    """With the purchases that are still in the store."""
    return experiment_report(bring_home_up_to_date(settings).home)
