"""Online Retail, split by time: each returning customer's first order in the last 30 days, from their earlier ones."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from pasbr.data.log import Log
from pasbr.model.contexts.lifts import Lifts
from pasbr.model.contexts.matching import Matcher
from pasbr.model.contexts.stored import Contexts

from .common import RETAIL, parser_for, print_table, read_set, recent_popularity, with_interval
from .variants import ENGINE, variants

K, DAYS = 20, 30
DISCOUNTS = 1 / np.log2(np.arange(K) + 2)


class Case(NamedTuple):
    history: list[int]  # the lines of the earlier orders, which the engine reads as a session's clicks
    order: set[int]
    segments: dict[str, str]  # the order's country and month, as `context=` takes them


Method = Callable[[Case], np.ndarray]


def engine(contexts: Contexts, dimension: str | None = None) -> Method:
    matcher, lifts = Matcher(contexts), Lifts(contexts)

    def scores_for(case: Case) -> np.ndarray:
        evidence = matcher.evidence(matcher.match(case.history))
        for segment in lifts.known([case.segments[dimension]] if dimension else []):
            evidence = lifts.applied(segment, evidence)
        return np.bincount(evidence.items, evidence.amounts, len(contexts.items.trends))

    return scores_for


def split(log: Log) -> tuple[Log, list[Case]]:
    assert log.times is not None and log.users is not None
    orders = np.split(log.sessions.items, log.sessions.offsets[1:-1])
    ends = log.times[log.sessions.offsets[1:] - 1]
    cut = int(ends.searchsorted(ends[-1] - DAYS * 86_400))
    histories: dict[int, list[int]] = {}
    cases, countries = [], log.dimensions["Country"]
    for number, (user, order) in enumerate(zip(log.users.tolist(), orders, strict=True)):
        if number < cut and user >= 0:
            histories.setdefault(user, []).extend(order.tolist())
        elif user in histories:
            month = datetime.fromtimestamp(ends[number], UTC).month
            segments = {
                "country": f"Country:{countries.values[countries.codes[number]]}",
                "month": f"month:{month}",
            }
            cases.append(Case(histories.pop(user), set(order.tolist()), segments))
    return log.select(np.arange(cut)), cases


def recall_and_ndcg(ranking: np.ndarray, wanted: set[int]) -> tuple[float, float]:
    hits = np.isin(ranking[:K], list(wanted))
    return 100 * hits.sum() / len(wanted), 100 * DISCOUNTS[hits].sum() / DISCOUNTS[: len(wanted)].sum()


def measure(scores_for: Method, cases: list[Case], popularity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each case's recall and NDCG, on all items and on new ones. Ties go to what is popular lately.

    For new items, those that the customer has had are taken out of both the list and the order.
    """
    popular = np.argsort(-popularity, kind="stable")
    on_all, on_new = [], []
    for case in cases:
        history, order = case.history, case.order
        ranking = popular[np.argsort(-scores_for(case)[popular], kind="stable")]
        on_all.append(recall_and_ndcg(ranking, order))
        if new := order.difference(history):
            on_new.append(recall_and_ndcg(ranking[~np.isin(ranking, history)], new))
    return np.array(on_all), np.array(on_new)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--validation", action="store_true", help="the 30 days before those, to choose settings on"
    )
    options = parser.parse_args()
    log, cases = split(read_set(options.data, RETAIL))
    if options.validation:
        log, cases = split(log)
    count = len(log.items)
    lately, ever = recent_popularity(log), np.bincount(log.sessions.items, minlength=count)
    methods = {
        "Popularity, all time": lambda _: ever,
        "Popularity, lately": lambda _: lately,
        "Buying again": lambda case: np.bincount(case.history, minlength=count),
    }
    mined = variants(log)
    methods |= {name: engine(contexts) for name, contexts in mined.items()}
    methods |= {f"{ENGINE} with the {name}": engine(mined[ENGINE], name) for name in ("country", "month")}
    results = {name: measure(method, cases, lately) for name, method in methods.items()}

    ours = results[ENGINE][1][:, 0]
    print(f"{len(cases):,} customers, {len(ours):,} of whom ordered something new to them.")
    print_table(
        [
            "",
            "Recall, all",
            "NDCG, all",
            "Recall, new",
            "NDCG, new",
            "Contexts' lead in recall, new",
            "Ratio",
        ],
        (
            [
                name,
                *on_all.mean(axis=0),
                *on_new.mean(axis=0),
                with_interval(ours - on_new[:, 0], np.arange(len(ours))),
                ours.mean() / on_new[:, 0].mean(),
            ]
            for name, (on_all, on_new) in results.items()
        ),
    )


if __name__ == "__main__":
    main()
