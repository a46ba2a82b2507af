"""Training that starts from a model's weights, with a grown catalogue."""

import numpy as np
import torch

from ...data.evidence import first_steps, steps
from ...data.log import Sessions
from ...model.config import ModelConfig
from ...model.network.embedding import TABLE_DEVIATION
from ...model.network.network import Network
from ...model.network.trained import TrainedModel
from ...model.vocabulary import Catalogue
from ..settings import Settings
from .co_visits import co_visits
from .item_history import session_counts, trust
from .trainer import Trainer

# Rounds over the new sessions: one for each so many of them, since a few gain nothing by being repeated.
ROUNDS, NEW_FOR_A_ROUND = 3, 30
# An item that has a vector moves as if it had this many more old sessions.
PRIOR_SESSIONS = 20
OLD_FOR_EACH_NEW, MIN_OLD_SESSIONS = 9, 2_000
MIN_STEPS = 150
KEEP_ORDER = 20.0  # a `recency` that only mixes sessions with their neighbours


def grown(model: TrainedModel, catalogue: Catalogue, config: ModelConfig) -> TrainedModel:
    """`catalogue` starts with the model's items. Categories are numbered anew, and new ones get fresh weights.

    `config` may switch `price_fit` on or off, and otherwise has the model's shapes.
    """
    names = model.catalogue.category_names
    network = Network(config, len(catalogue.category_names))
    numbers = torch.from_numpy(catalogue.category_numbers(names))
    stays = numbers > 0
    stays[0] = True
    # The weights that have a row for each category are those whose shape depends on their number.
    probe = Network(config, len(names) + 1).state_dict()
    weights = network.state_dict()
    for key, learned in model.network.state_dict().items():
        if key not in weights:
            continue
        if probe[key].shape == learned.shape:
            weights[key].copy_(learned)
        else:
            weights[key][numbers[stays]] = learned[stays]
    if not model.catalogue.scale.has_prices:
        # No price level was ever trained, so each starts as no price did.
        weights["encoder.levels.weight"][1:] = weights["encoder.levels.weight"][0]
        if "embed.levels.weight" in weights:
            weights["embed.levels.weight"].zero_()
    added = 0, len(catalogue) - len(model.catalogue)
    own, neighbours = (np.pad(table, (added, (0, 0))) for table in (model.own, model.neighbours))
    return TrainedModel(network.eval(), catalogue, own, np.pad(model.popularity, added), neighbours)


def _without_repeated_steps(sessions: Sessions) -> Sessions:
    """Going to and fro between two items counts once each way."""
    is_kept = np.ones(len(sessions.items), bool)
    is_kept[steps(sessions)] = False
    is_kept[first_steps(sessions)[0]] = True
    return Sessions(sessions.items[is_kept], np.r_[0, is_kept.cumsum()][sessions.offsets])


def _replay(
    sessions: Sessions, is_new: np.ndarray, old_share: float, random: np.random.Generator
) -> Sessions:
    """What to train on, in order: the new sessions a few times, among enough old ones to forget nothing."""
    new, old = (np.flatnonzero(chosen & (sessions.lengths > 1)) for chosen in (is_new, ~is_new))
    count = max(min(OLD_FOR_EACH_NEW * len(new), round(old_share * len(old))), MIN_OLD_SESSIONS)
    # Half are on the new sessions' items, or a few new ones would be all that is heard of those.
    is_shared = np.isin(sessions.items, sessions.select(new).items)
    old = random.permutation(old)
    related = old[np.logical_or.reduceat(is_shared, sessions.offsets[:-1])[old]][: count // 2]
    old = np.r_[related, old[~np.isin(old, related)]][:count]
    rounds = int(np.clip(len(new) // NEW_FOR_A_ROUND, 1, ROUNDS))
    # From 0 to 1. Each round has a stretch of its own, and the newer of the old sessions tend to come later.
    stretches = (np.arange(rounds).repeat(len(new)) + random.random(rounds * len(new))) / rounds
    places = np.r_[(old / len(sessions) + random.random(len(old))) / 2, stretches]
    return _without_repeated_steps(sessions.select(np.r_[old, np.tile(new, rounds)][places.argsort()]))


class WarmTrainer(Trainer):
    """Carries on from a model that has learned `sessions` up to `first_new`, for one epoch of a rehearsal."""

    def __init__(
        self,
        sessions: Sessions,
        first_new: int,
        start: TrainedModel,
        settings: Settings,
        device: torch.device,
        old_share: float = 1.0,
    ) -> None:
        """`old_share` is the most of the old sessions that it goes through again."""
        self._start, self._first_new = start, first_new
        self._is_learned = np.asarray(start.own.any(axis=1))
        # An old session is new in part if the shop added one of its items only later.
        self._is_new = ~np.logical_and.reduceat(self._is_learned[sessions.items], sessions.offsets[:-1])
        self._is_new[first_new:] = True
        self._replay = _replay(sessions, self._is_new, old_share, np.random.default_rng(settings.fit.seed))
        batch_size = min(settings.fit.batch_size, max(32, self._replay.sample_count // MIN_STEPS))
        # The vectors were pulled together already. Only as much is made up as this training can undo.
        pull = settings.fit.neighbour_pull * min(1, self._replay.sample_count / sessions.sample_count)
        changes = {"epochs": 1, "recency": KEEP_ORDER, "batch_size": batch_size, "neighbour_pull": pull}
        super().__init__(sessions, start.catalogue, settings.changed(changes), device)
        self.network.load_state_dict(start.network.state_dict())

    def _training_set(self) -> Sessions:
        return self._replay

    def _session_counts(self) -> np.ndarray:
        """An item whose sessions have left the window keeps its vector."""
        return np.maximum(super()._session_counts(), self._is_learned)

    def _starting_vectors(self) -> np.ndarray:
        """The vectors as training had them, each moved towards the items that it has newly been clicked with.

        The more of an item's sessions are new, the further it moves; so a new item starts among its neighbours.
        """
        sessions, count, config = self._sessions, len(self._is_learned), self._settings.model
        earlier = session_counts(sessions.between(0, self._first_new), count) * self._is_learned
        own = self._start.own / trust(np.maximum(earlier, 1), self._settings.fit.shrinkage)[:, None]
        visits = co_visits(sessions.select(np.flatnonzero(self._is_new)), count, config.max_clicks)
        weights = visits @ self._is_learned
        neighbours = visits @ own / np.maximum(weights, 1e-6)[:, None]
        counts = np.maximum(self._session_counts(), 1)
        news = (weights > 0) * (counts - earlier) / (counts + PRIOR_SESSIONS * self._is_learned)
        own += news.astype(np.float32)[:, None] * (neighbours - own / 2)
        # Without this, new items that are only clicked with each other would have nothing to tell them apart.
        unlearned = np.flatnonzero(~self._is_learned)
        own[unlearned] += self._random.normal(0, TABLE_DEVIATION / 5, (len(unlearned), config.width))
        return own
