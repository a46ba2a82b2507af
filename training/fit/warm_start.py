"""Warm start with experience replay: training that carries on from a model's weights, on new and old sessions."""

from dataclasses import dataclass

import numpy as np
import torch

from ...common.row_files import rows_or_zeros
from ...data.counting import co_visits, first_steps, session_counts, steps
from ...data.log import Sessions
from ...model.config import ModelConfig
from ...model.network.embedding import TABLE_DEVIATION
from ...model.network.head import HeadNetwork
from ...model.network.network import Network
from ...model.network.trained import TrainedModel, TrainingItems
from ..settings import Settings
from .embeddings import shrinkage_factors
from .runs import Fitting, split_newest
from .trainer import Trainer

# The fewest sessions that are held out. Twice as many must remain to learn from.
MIN_HELD_OUT = 30
# The validation run replays less. That errs on the safe side, since the saved model has replayed more.
VALIDATION_OLD_SHARE = 1 / 3
# Rounds over the new sessions: one for each so many of them, since a few gain nothing by being repeated.
ROUNDS, NEW_FOR_A_ROUND = 3, 30
# An item that has a vector moves as if it had this many more old sessions.
PRIOR_SESSIONS = 20
OLD_FOR_EACH_NEW, MIN_OLD_SESSIONS = 9, 2_000
MIN_STEPS = 150
# The learning rate falls in step with the new sessions' share below this one. At the full rate, each small
# retraining would add more noise than news, and a chain of them would drift down.
FULL_RATE_SHARE, LEAST_RATE = 0.1, 0.05
KEEP_ORDER = 20.0  # a `recency` that only mixes sessions with their neighbours


def grown(model: TrainedModel, items: TrainingItems, config: ModelConfig) -> TrainedModel:
    """The model's weights for other items. Categories are numbered anew, and new ones get fresh weights.

    `config` may switch `price_fit` on or off, and otherwise has the model's shapes.
    """
    names = model.vocabulary.category_names
    network = Network(config, len(items.vocabulary.category_names))
    numbers = torch.tensor([items.vocabulary.numbers.get(name, 0) for name in names])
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
    if not model.vocabulary.scale.has_prices:
        # No price level was ever trained, so each starts as no price did.
        weights["encoder.levels.weight"][1:] = weights["encoder.levels.weight"][0]
        if "embed.levels.weight" in weights:
            weights["embed.levels.weight"].zero_()
    embeddings = rows_or_zeros(model.id_embeddings, model.items.catalogue.rows(items.table.ids))
    return TrainedModel(
        network.eval(),
        items,
        embeddings,
        weights=model.weights,
        head=model.head,
        order_networks=model.order_networks,
    )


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
    positions = np.r_[(old / len(sessions) + random.random(len(old))) / 2, stretches]
    return _without_repeated_steps(sessions.select(np.r_[old, np.tile(new, rounds)][positions.argsort()]))


def _rate_shares(new_shares: np.ndarray) -> np.ndarray:
    return np.clip(new_shares / FULL_RATE_SHARE, LEAST_RATE, 1)


class WarmTrainer(Trainer):
    """Carries on from a model that has learned `sessions` up to `first_new`, for one epoch of replay."""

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
        self._is_learned = start.is_trained
        # An old session is new in part if the shop added one of its items only later.
        self._is_new = ~np.logical_and.reduceat(self._is_learned[sessions.items], sessions.offsets[:-1])
        self._is_new[first_new:] = True
        self._replay = _replay(sessions, self._is_new, old_share, np.random.default_rng(settings.fit.seed))
        batch_size = min(settings.fit.batch_size, max(32, self._replay.sample_count // MIN_STEPS))
        # The vectors were pulled together already. Only as much is made up as this training can undo.
        pull = settings.fit.neighbour_pull * min(1, self._replay.sample_count / sessions.sample_count)
        changes = {"epochs": 1, "recency": KEEP_ORDER, "batch_size": batch_size, "neighbour_pull": pull}
        self._rate_share = float(_rate_shares(self._is_new.mean()))
        changes["learning_rate"] = settings.fit.learning_rate * self._rate_share
        super().__init__(sessions, start.items, settings.changed(changes), device)
        self.network.load_state_dict(start.network.state_dict())

    def _training_set(self) -> Sessions:
        return self._replay

    def _session_counts(self) -> np.ndarray:
        """An item whose sessions have left the window keeps its vector."""
        return np.maximum(super()._session_counts(), self._is_learned)

    def _row_speeds(self) -> np.ndarray:
        """An item with more news than the shop, such as a new one, goes by its own share."""
        new = session_counts(self._sessions.select(np.flatnonzero(self._is_new)), len(self._is_learned))
        return np.maximum(_rate_shares(new / np.maximum(self._counts, 1)) / self._rate_share, 1)

    def _starting_vectors(self) -> np.ndarray:
        """The vectors as training had them, each moved towards the items that it has newly been clicked with.

        The more of an item's sessions are new, the further it moves; so a new item starts among its neighbours.
        """
        sessions, count, config = self._sessions, len(self._is_learned), self._settings.model
        earlier = session_counts(sessions.between(0, self._first_new), count) * self._is_learned
        embeddings = (
            self._start.id_embeddings
            / shrinkage_factors(np.maximum(earlier, 1), self._settings.fit.shrinkage)[:, None]
        )
        visits = co_visits(sessions.select(np.flatnonzero(self._is_new)), count, config.max_clicks)
        weights = visits @ self._is_learned
        neighbours = visits @ embeddings / np.maximum(weights, 1e-6)[:, None]
        counts = np.maximum(self._session_counts(), 1)
        news = (weights > 0) * (counts - earlier) / (counts + PRIOR_SESSIONS * self._is_learned)
        embeddings += news.astype(np.float32)[:, None] * (neighbours - embeddings / 2)
        # Without this, new items that are only clicked with each other would have nothing to tell them apart.
        unlearned = np.flatnonzero(~self._is_learned)
        embeddings[unlearned] += self._random.normal(0, TABLE_DEVIATION / 5, (len(unlearned), config.width))
        return embeddings


@dataclass(frozen=True, kw_only=True)
class WarmFitting(Fitting):
    start: TrainedModel  # over `items`
    first_new: int  # the sessions from here on have clicks that it has not seen
    first_unseen: int  # and from here on, no others
    starts_afresh: bool = False  # with nothing of `start`

    def first_held_out(self) -> int | None:
        if self.starts_afresh:
            return super().first_held_out()
        unseen = self.sessions.between(self.first_unseen, len(self.sessions))
        if len(unseen) < 3 * MIN_HELD_OUT:
            return None
        return self.first_unseen + min(len(split_newest(unseen)[0]), len(unseen) - MIN_HELD_OUT)

    def trainer(self, end: int | None = None) -> Trainer:
        if self.starts_afresh:
            return super().trainer(end)
        sessions, old_share = (
            (self.sessions, 1) if end is None else (self.sessions.between(0, end), VALIDATION_OLD_SHARE)
        )
        return WarmTrainer(sessions, self.first_new, self.start, self.settings, self.device, old_share)

    def stays_untrained(self) -> bool:
        return self.starts_afresh and super().stays_untrained()

    def earlier(self) -> TrainedModel:
        return self.start

    def starting_head(self) -> HeadNetwork | None:
        """The live model's, unless the signals have changed since."""
        fresh, live = super().starting_head(), self.start.head
        return live if fresh and live and live.signals == fresh.signals and not self.starts_afresh else fresh
