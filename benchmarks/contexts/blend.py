"""Whether adding context scores to PASBR's helps, on the validation sessions of each set's training file.

Both learn from the older sessions. Half of the validation sessions choose the blend, and the other half judge it.
"""

from itertools import product

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress

from pasbr.data.log import Log
from pasbr.model.contexts.matching import Matcher
from pasbr.model.vocabulary import Catalogue
from pasbr.training.contexts.mining import mine
from pasbr.training.evaluation.metrics import gains
from pasbr.training.evaluation.ranking import network_scorer
from pasbr.training.fit.batches import key_matrix
from pasbr.training.fit.validation import Validation, validate
from pasbr.training.settings import settings_for

from .common import parser_for, print_table, read_set, with_interval

# A blend adds `weight * log(1 + context score / scale)`.
BLENDS = [(0.0, 1.0), *product((0.03, 0.1, 0.3, 1.0), (0.001, 0.01, 0.1, 1.0))]
AT_ONCE = 512
CONTENDERS = 21  # PASBR's best that can keep a target out of the top 20


def validated(log: Log) -> Validation:
    catalogue = Catalogue(log.items)
    settings = settings_for("default", log.sessions.sample_count, catalogue.scale.has_prices, {})
    progress = Progress(console=Console(stderr=True), disable=True)
    validation = validate(log.sessions, catalogue, settings, torch.device("cpu"), progress)
    assert validation is not None
    return validation


def blended_ranks(validation: Validation, matcher: Matcher, chosen: np.ndarray) -> np.ndarray:
    """`[blends, samples]`, exact up to 20. A blend only raises scores, so few items can pass the target."""
    model, samples = validation.model, validation.ranking.samples
    scorer = network_scorer(model, model.catalogue.features(model.own))
    weights, scales = np.array(BLENDS).T[..., None]
    ranks = []
    for first in range(0, len(chosen), AT_ONCE):
        some = chosen[first : first + AT_ONCE]
        keys = key_matrix(samples.clicks, samples.begins[some], samples.ends[some])
        rows = (row for block in scorer(keys) for row in block.numpy())
        for clicks, target, scores in zip(keys, samples.targets[some], rows, strict=True):
            supported, amounts = matcher.evidence(matcher.match(clicks[clicks >= 0].tolist())).ranking()
            items = np.unique(np.r_[supported, target, scores.argpartition(-CONTENDERS)[-CONTENDERS:]])
            context = np.bincount(items.searchsorted(supported), amounts, len(items))
            blended = scores[items] + weights * np.log1p(context / scales)
            ranks.append((blended >= blended[:, items == target]).sum(axis=1))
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
