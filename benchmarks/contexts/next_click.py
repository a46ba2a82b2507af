"""The next click of every prefix of a data set's test sessions, by the rules that PASBR is evaluated by."""

from collections.abc import Iterator

import numpy as np
import torch

from pasbr.data.log import Sessions
from pasbr.model.contexts.matching import Matcher
from pasbr.training.evaluation.baselines import Baseline, baseline_ranks, popularity_ranks
from pasbr.training.evaluation.metrics import gains
from pasbr.training.evaluation.ranking import Samples

from .common import parser_for, print_table, read_set, recent_popularity, with_interval
from .variants import ENGINE, variants

MAX_CLICKS = 50


def context_scorer(matcher: Matcher, popularity: np.ndarray) -> Baseline:
    """Popular items follow those that the contexts support."""
    fallback = -1 / (1 + popularity.astype(np.float64))

    def score(keys: np.ndarray) -> Iterator[torch.Tensor]:
        for row in keys:
            evidence = matcher.evidence(matcher.match(row[row >= 0].tolist()))
            scores = np.bincount(evidence.items, evidence.amounts, len(popularity))
            yield torch.from_numpy(np.where(scores > 0, scores, fallback))[None]

    return score


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--set", default="eshop-clothing")
    options = parser.parse_args()
    log, test = (read_set(options.data, options.set, part) for part in ("train", "test"))
    rows = np.array([log.items.rows[item_id] for item_id in test.items.ids], np.int32)
    sessions = Sessions(rows[test.sessions.items], test.sessions.offsets)
    samples = Samples.of(sessions, np.ones(len(log.items), bool), MAX_CLICKS)
    popularity, offered = recent_popularity(log), log.items.offered
    ranks = {"Popularity": popularity_ranks(samples, popularity, offered)}
    for name, contexts in variants(log).items():
        ranks[name] = baseline_ranks(
            samples, context_scorer(Matcher(contexts), popularity), popularity, offered
        )
    values = {name: gains(each) for name, each in ranks.items()}

    print(f"{len(samples):,} samples.")
    print_table(
        ["", "HR@20", "MRR@20", "NDCG@20", "Contexts' lead in HR@20"],
        (
            [
                name,
                *(each[metric].mean() for metric in ("hr@20", "mrr@20", "ndcg@20")),
                with_interval(values[ENGINE]["hr@20"] - each["hr@20"], samples.sessions),
            ]
            for name, each in values.items()
        ),
    )


if __name__ == "__main__":
    main()
