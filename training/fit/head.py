"""Fit the head's weights, and `price_emphasis`, on held-out sessions by maximum likelihood."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ...common.arrays import along_rows, best_columns
from ...data.log import Sessions
from ...model.network.trained import TrainedModel
from ...model.ranking.signals.network import PriceFit
from ...model.ranking.strategies import FITTED_SIGNALS, NETWORK
from ..evaluation.ranking import prefix_requests
from ..settings import SIGNAL_KEYS, Settings

KEYS = (*SIGNAL_KEYS.values(), "price_emphasis")
# Small changes to the scores only reorder items that were near the top already.
CONTENDERS = 64
# Pulls each weight to its starting value, about as hard as a few hundred samples would.
PRIOR_PRECISION = 25.0


def _contenders(model: TrainedModel, held_out: Sessions) -> tuple[np.ndarray, np.ndarray]:
    """For the samples whose target is near the top: the best items' scores and terms for KEYS, and which it is."""
    pipeline = model.pipeline()
    terms, is_target = (
        [np.zeros((0, CONTENDERS, 1 + len(KEYS)), np.float32)],
        [np.zeros((0, CONTENDERS), bool)],
    )
    for requests, targets in prefix_requests(pipeline, held_out, model.items.table):
        batch = pipeline.batch(requests)
        if not (placed := [number for number, query in enumerate(batch.queries) if NETWORK.applies(query)]):
            continue
        batch = pipeline.batch([requests[number] for number in placed]) if len(placed) < len(batch) else batch
        scored = pipeline.score(NETWORK, batch)
        visited = along_rows(batch.encoding.visited, pipeline.index.categories(scored.rows))
        columns = [scored.scores.total, *(scored.signals[signal.name] for signal in FITTED_SIGNALS)]
        columns.append(scored.signals[PriceFit.name] * visited / (model.config.price_emphasis or 1))
        spare = (0, 0), (0, max(0, CONTENDERS - scored.rows.shape[1]))
        best = best_columns(np.pad(scored.scores.total, spare, constant_values=-np.inf), CONTENDERS)
        rows = along_rows(np.pad(scored.rows, spare, constant_values=-1), best)
        found = np.stack(
            [np.where(rows >= 0, along_rows(np.pad(each, spare), best), 0) for each in columns], 2
        )
        found[rows < 0, 0] = -1e3  # a small catalogue has fewer contenders
        is_hit = (rows == targets[placed, None]) & (rows >= 0)
        terms.append(found[is_hit.any(axis=1)])
        is_target.append(is_hit[is_hit.any(axis=1)])
    return np.concatenate(terms), np.concatenate(is_target)


def likeliest_changes(terms: np.ndarray, is_target: np.ndarray) -> np.ndarray:
    """How much of each later term to add to the first, the score, so that a softmax best finds the targets."""
    start = np.eye(terms.shape[2])[0]

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities, pull = log_softmax(terms @ weights, axis=1), PRIOR_PRECISION * (weights - start)
        gradient = np.tensordot(np.exp(log_probabilities) - is_target, terms, 2)
        return pull @ (weights - start) / 2 - log_probabilities[is_target].sum(), gradient + pull

    # The score's own weight is free too, or an overconfident model would bend the others to make up for it.
    weights = minimize(cost, start, jac=True, bounds=[(0.5, 2), *[(-2, 2)] * (len(start) - 1)]).x
    return weights[1:] / weights[0]


def fit_head(model: TrainedModel, settings: Settings, held_out: Sessions) -> Settings:
    """The settings with the weights that suit sessions which `model` has not seen."""
    if settings.model.architecture != "default":
        return settings
    terms, is_target = _contenders(model, held_out)
    # The others must suit a weight that the user has set, and not the value that it would have had.
    terms[:, :, 1:] *= [key not in settings.chosen for key in KEYS]
    changes = dict(zip(KEYS, likeliest_changes(terms, is_target).tolist(), strict=True))
    fitted = {key: settings.values[key] + change for key, change in changes.items()}
    for signal, key in SIGNAL_KEYS.items():
        fitted[key] = signal.weight.kept * np.clip(fitted[key], signal.weight.low, signal.weight.high)
    fitted["price_emphasis"] = np.clip(fitted["price_emphasis"], 0, 10)
    return settings.adapted({key: round(float(value), 2) for key, value in fitted.items()})


def before_refitting(settings: Settings) -> Settings:
    """Fitted weights as the start of another fit, which keeps only a share of some again."""
    values = settings.values
    start = {key: min(10, values[key] / signal.weight.kept) for signal, key in SIGNAL_KEYS.items()}
    return settings.adapted(start | {"price_emphasis": values["price_emphasis"] or 1})
