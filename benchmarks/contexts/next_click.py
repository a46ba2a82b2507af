"""The next click of every prefix of a data set's test sessions, by the rules that PASBR is evaluated by."""

from collections.abc import Iterator

import numpy as np
import torch

from pasbr.data.log import Sessions
from pasbr.model.contexts.matching import Matcher
from pasbr.model.vocabulary import Catalogue
from pasbr.training.evaluation.baselines import rank_by_popularity
from pasbr.training.evaluation.metrics import gains
from pasbr.training.evaluation.ranking import Samples, Scorer, rank_samples
from pasbr.training.fit.popularity import recent_popularity

from .common import parser_for, print_table, read_set, with_interval
from .variants import ENGINE, variants

MAX_CLICKS = 50


def context_scorer(matcher: Matcher, popularity: np.ndarray) -> Scorer:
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
    catalogue = Catalogue(log.items)
    rows = np.array([catalogue.rows[item_id] for item_id in test.items.ids], np.int32)
    sessions = Sessions(rows[test.sessions.items], test.sessions.offsets)
    samples = Samples.of(sessions, np.ones(len(catalogue), bool), MAX_CLICKS)
    popularity = recent_popularity(log.sessions, len(catalogue))
    rankings = {"Popularity": rank_by_popularity(samples, popularity, catalogue.offered)}
    for name, contexts in variants(log).items():
        scorer = context_scorer(Matcher(contexts), popularity)
        rankings[name] = rank_samples(samples, scorer, popularity, catalogue.offered)
    values = {name: gains(ranking.ranks) for name, ranking in rankings.items()}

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
