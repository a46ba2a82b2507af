"""Whether adding context scores to PASBR's helps, on the validation sessions of each set's training file.

Both learn from the older sessions. Half of the validation sessions choose the blend, and the other half judge it.
"""

from itertools import product

import numpy as np
import torch

from pasbr.cli.options import tune_allocator
from pasbr.data.events import views
from pasbr.data.log import Log
from pasbr.model.contexts.matching import Matcher
from pasbr.model.network.trained import TrainingItems
from pasbr.model.ranking.request import RankingRequest
from pasbr.model.ranking.strategies import NETWORK
from pasbr.training.contexts.mining import mine
from pasbr.training.evaluation.metrics import gains
from pasbr.training.evaluation.ranking import AS_PUBLISHED, MISS
from pasbr.training.fit.runs import Fitting, Validation, validate
from pasbr.training.settings import for_sessions, settings_for

from .common import parser_for, print_table, read_set, with_interval

# A blend adds `weight * log(1 + context score / scale)`.
BLENDS = [(0.0, 1.0), *product((0.03, 0.1, 0.3, 1.0), (0.001, 0.01, 0.1, 1.0))]
AT_ONCE = 64


def validated(log: Log) -> Validation:
    items, sessions = TrainingItems(log.items), log.sessions
    settings = settings_for("default", sessions.sample_count, items.vocabulary.scale.has_prices, {})
    validation = validate(Fitting(sessions, items, for_sessions(settings, sessions), torch.device("cpu")))
    assert validation is not None
    return validation


def blended_ranks(validation: Validation, matcher: Matcher, chosen: np.ndarray) -> np.ndarray:
    """`[blends, samples]`, exact up to 20.

    A blend only raises scores, so only PASBR's top 20 and the items that contexts support can pass the target.
    """
    pipeline, ids = validation.model.pipeline(), validation.model.items.table.ids
    samples, top = validation.ranking.samples, validation.ranking.top
    weights, scales = np.array(BLENDS).T[..., None]
    ranks = []
    for first in range(0, len(chosen), AT_ONCE):
        some, requests, evidence = chosen[first : first + AT_ONCE], [], []
        for sample in some:
            clicks = samples.clicks[samples.begins[sample] : samples.ends[sample] + 1].tolist()
            evidence.append(matcher.evidence(matcher.match(clicks)).ranking())
            among = [
                ids[row] for row in np.r_[evidence[-1][0], samples.targets[sample], top[sample]] if row >= 0
            ]
            requests.append(RankingRequest(AS_PUBLISHED, views(ids[row] for row in clicks), among))
        scored = pipeline.score(NETWORK, pipeline.batch(requests), 2 * len(ids))
        for rows, scores, target, (supported, amounts) in zip(
            scored.rows, scored.scores.total, samples.targets[some], evidence, strict=True
        ):
            blended = scores + weights * np.log1p(np.bincount(supported, amounts, len(ids))[rows] / scales)
            of_target = blended[:, rows == target]
            ranks.append((blended >= of_target).sum(axis=1) if of_target.size else [MISS] * len(BLENDS))
    return np.array(ranks).T


def judge(log: Log, validation: Validation) -> list[object]:
    samples = validation.ranking.samples
    chosen = np.flatnonzero(samples.ends >= samples.begins)
    matcher = Matcher(mine(log.select(np.arange(len(validation.older)))))
    values = [gains(ranks) for ranks in blended_ranks(validation, matcher, chosen)]
    sessions = samples.sessions[chosen]
    judging = sessions % 2 == 1
    best = int(np.argmax([each["ndcg@20"][~judging].mean() for each in values]))
    cells: list[object] = [f"{judging.sum():,}", "{:g}, {:g}".format(*BLENDS[best]) if best else "none"]
    for metric in ("hr@20", "mrr@20"):
        alone, blend = values[0][metric][judging], values[best][metric][judging]
        cells += [alone.mean(), with_interval(blend - alone, sessions[judging])]
    return cells


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=["eshop-clothing", "yoochoose-1-10", "rees46"])
    options = parser.parse_args()
    tune_allocator()
    logs = ((name, read_set(options.data, name)) for name in options.sets)
    print_table(
        [
            "Data set",
            "Samples",
            "Weight, scale",
            "PASBR's HR@20",
            "Blend's gain",
            "PASBR's MRR@20",
            "Blend's gain",
        ],
        ([name, *judge(log, validated(log))] for name, log in logs),
    )


if __name__ == "__main__":
    main()
