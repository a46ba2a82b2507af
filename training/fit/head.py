"""Five weights that only sessions which a model has not seen can tell."""

from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax

from ...data.log import Sessions
from ...model.features import Candidates, ItemFeatures
from ...model.network.network import Network
from ...model.network.tolerance import PriceFit
from ...model.network.trained import TrainedModel, as_tensors
from ...model.ranking.signals.neighbours import no_neighbours
from ...model.vocabulary import is_readable
from ..evaluation.ranking import PREFIXES_AT_ONCE, Samples, bonuses_for, network_scorer
from ..settings import PRESETS, Settings
from .batches import key_matrix
from .item_history import trends, with_trends

WEIGHTS = ("trend", "repeat_shift", "novelty", "neighbour_weight", "price_emphasis")
# Small changes to the scores only reorder items that were near the top already.
CONTENDERS = 64
# Pulls each weight to its default, about as hard as a few hundred samples would.
PRIOR_PRECISION = 25.0
# A model serves for longer than the held-out sessions last, and trends fade meanwhile.
TREND_KEPT = 0.75
# Without an items file, the only new items are those that the held-out sessions click, which flatters them.
MAX_NOVELTY = 0.5


@torch.no_grad()
def _visited_price_fits(
    network: Network, features: ItemFeatures[torch.Tensor], keys: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """What each prefix's items gain in score for each unit of `price_emphasis`."""
    if network.head.price_fit is None:
        return np.zeros(items.shape, np.float32)
    device = features.own.device
    plain = PriceFit().to(device)
    plain.load_state_dict(network.head.price_fit.state_dict())
    encoding, rows = (
        network(torch.as_tensor(keys, device=device), features),
        torch.as_tensor(items, device=device),
    )
    candidates = Candidates(torch.empty(0), features.category[rows], features.rank[rows])
    return (plain(encoding, candidates) * encoding.visited.gather(1, candidates.categories)).cpu().numpy()


def _contests(model: TrainedModel, older: Sessions, held_out: Sessions) -> tuple[np.ndarray, np.ndarray]:
    """For the samples whose target is a contender: each one's score and the terms of WEIGHTS, and which it is."""
    features = model.catalogue.features(model.own)
    samples = Samples.of(held_out, is_readable(features), model.network.config.max_clicks)
    scorer, trend = network_scorer(model, features), trends(older, len(model.catalogue))
    tensors = as_tensors(features, next(model.network.parameters()).device)
    is_new = ~np.asarray(model.own.any(axis=1))
    size = min(CONTENDERS, len(model.catalogue))
    terms = np.zeros((len(samples), size, 1 + len(WEIGHTS)), np.float32)
    is_target = np.zeros((len(samples), size), bool)
    waiting = np.flatnonzero(samples.ends >= samples.begins)
    for first in range(0, len(waiting), PREFIXES_AT_ONCE):
        chosen = waiting[first : first + PREFIXES_AT_ONCE]
        keys = key_matrix(samples.clicks, samples.begins[chosen], samples.ends[chosen])
        best = zip(*(scores.topk(size) for scores in scorer(keys)), strict=True)
        scores, items = (torch.cat(blocks).cpu().numpy() for blocks in best)
        is_repeat = (items[:, :, None] == keys[:, None]).any(2)
        near, values = bonuses_for(model, keys)
        bonuses = ((items[:, :, None] == near[:, None]) * values[:, None]).sum(2)
        price_fits = _visited_price_fits(model.network, tensors, keys, items)
        terms[chosen] = np.stack([scores, trend[items], is_repeat, is_new[items], bonuses, price_fits], 2)
        is_target[chosen] = items == samples.targets[chosen, None]
    return terms[is_target.any(1)], is_target[is_target.any(1)]


def likeliest_changes(terms: np.ndarray, is_target: np.ndarray) -> np.ndarray:
    """How much of each later term to add to the first, the score, so that a softmax best finds the targets."""
    start = np.eye(terms.shape[2])[0]

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_q, pull = log_softmax(terms @ weights, axis=1), PRIOR_PRECISION * (weights - start)
        gradient = np.tensordot(np.exp(log_q) - is_target, terms, 2)
        return pull @ (weights - start) / 2 - log_q[is_target].sum(), gradient + pull

    # The score's own weight is free too, or an overconfident model would bend the others to make up for it.
    weights = minimize(cost, start, jac=True, bounds=[(0.5, 2), *[(-2, 2)] * (len(start) - 1)]).x
    return weights[1:] / weights[0]


def calibrated(
    model: TrainedModel, settings: Settings, older: Sessions, held_out: Sessions
) -> tuple[TrainedModel, Settings]:
    """`model` was trained on `older` with `settings`. Both come back with the weights that suit `held_out`."""
    terms, is_target = _contests(model, older, held_out)
    # The others must suit a weight that the user has set, and not the value that it would have had.
    terms[:, :, 1:] *= [key not in settings.chosen for key in WEIGHTS]
    trend, shift, novelty, neighbours, emphasis = likeliest_changes(terms, is_target).tolist()
    fitted = {
        "trend": TREND_KEPT * max(0.0, settings.fit.trend + trend),
        "repeat_shift": settings.model.repeat_shift + shift,
        "novelty": min(MAX_NOVELTY, settings.fit.novelty + novelty),
        "neighbour_weight": max(0.0, settings.model.neighbour_weight + neighbours),
        "price_emphasis": max(0.0, settings.model.price_emphasis + emphasis),
    }
    settings = settings.adapted(
        {key: round(float(np.clip(value, -10, 10)), 2) for key, value in fitted.items()}
    )
    return reweighted(model, settings, older), settings


def before_calibration(settings: Settings) -> Settings:
    """Fitted weights as the start of another fit, which cuts the trend again and needs a neighbour table."""
    neighbours = settings.model.neighbour_weight or PRESETS["default"].model.neighbour_weight
    return settings.adapted(
        {"trend": min(10, settings.fit.trend / TREND_KEPT), "neighbour_weight": neighbours}
    )


def reweighted(model: TrainedModel, settings: Settings, sessions: Sessions) -> TrainedModel:
    """A model that was trained on `sessions`, with the WEIGHTS of `settings`."""
    network = Network(settings.model, len(model.catalogue.category_names))
    network.load_state_dict(model.network.state_dict())
    network.to(next(model.network.parameters()).device).eval()
    own = with_trends(model.own, sessions, settings.fit)
    neighbours = model.neighbours if settings.model.neighbour_weight else no_neighbours(len(own))
    return replace(model, network=network, own=own, neighbours=neighbours)
