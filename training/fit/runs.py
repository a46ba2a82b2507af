"""The two runs of a training: hold-out validation, which also fits the head, and a final run on every session."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from ...common.progress import SILENT, Reporter
from ...data.histories import Histories
from ...data.log import Sessions
from ...model.network.head import HeadNetwork
from ...model.network.network import Network
from ...model.network.trained import TrainedModel, TrainingItems
from ...model.ranking.request import Options
from ...model.ranking.signals.live import WEIGHTS as LIVE_WEIGHTS
from ..evaluation.metrics import metrics
from ..evaluation.ranking import AS_PUBLISHED, Ranking, rank_sessions
from ..settings import Settings
from .distributed import is_shared
from .epochs import Checkpoints, Curve, run_epochs
from .finishing import count_tables, finished, needs_centring
from .head import cross_fits, shortlists, starting_head
from .live_head import fit_live_weights
from .order_heads import carried_on, fit_order_heads
from .trainer import NetworkFactory, Trainer
from .untrained import stays_untrained, untrained

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT_SAMPLES = 30_000
CURVE_SAMPLES = 4_000
# Each run holds arrays as long as the log and as the catalogue, so beyond these they run one after the other.
MAX_EVENTS, MAX_ITEMS = 10_000_000, 500_000

# Cross-fitting: each part of the held-out sessions, with the model whose head has not seen that part.
Folds = list[tuple[Sessions, TrainedModel]]


def split_newest(sessions: Sessions) -> tuple[Sessions, Sessions]:
    """The older sessions, and the newest to validate on."""
    newest = sessions.newest(min(sessions.sample_count * HELD_OUT_SHARE, MAX_HELD_OUT_SAMPLES))
    return sessions.between(0, len(sessions) - len(newest)), newest


@dataclass(frozen=True)
class Fitting:
    """What to fit, and from where. This one starts from scratch; warm_start.py has the other."""

    sessions: Sessions
    items: TrainingItems
    settings: Settings
    device: torch.device
    make_network: NetworkFactory = Network
    histories: Histories | None = None  # of the customers in the whole log
    with_purchases: Sessions | None = None  # `sessions`, and among them the orders of one line

    def first_held_out(self) -> int | None:
        """The first of the sessions that validation leaves out. None where there are too few to spare any."""
        older, _ = split_newest(self.sessions)
        return len(older) if older.sample_count else None

    def tables(self, end: int | None = None) -> dict[str, np.ndarray]:
        """Of the sessions before `end`, and the orders of one line between them; by default, of all."""
        sessions, whole = self.sessions.between(0, end or len(self.sessions)), self.with_purchases
        if whole and end:
            whole = whole.between(0, int(np.flatnonzero(whole.lengths > 1)[end]))
        return count_tables(sessions, self.items.table, self.settings.model, whole)

    def trainer(self, end: int | None = None) -> Trainer:
        """For the sessions before `end`; by default, for all."""
        sessions = self.sessions if end is None else self.sessions.between(0, end)
        return Trainer(sessions, self.items, self.settings, self.device, self.make_network)

    def stays_untrained(self) -> bool:
        return stays_untrained(self.sessions.sample_count, self.items.table, self.settings.model)

    def earlier(self) -> TrainedModel | None:
        """The model whose fitted weights and heads this one carries on from."""
        return None

    def starting_head(self) -> HeadNetwork | None:
        density = self.sessions.sample_count / len(self.items)
        return starting_head(self.settings, density) if self.settings.model.learned_head else None


@dataclass(frozen=True)
class Validation:
    older: Sessions
    held_out: Sessions
    model: TrainedModel  # its network is trained on `older` alone, and its head on `held_out`
    curve: Curve
    folds: Folds
    ranking: Ranking  # of `held_out`, by the folds
    histories: Histories | None = None


@dataclass(frozen=True)
class Fitted:
    model: TrainedModel
    validation: Validation | None
    is_centred: bool


def rank_folds(folds: Folds, options: Options) -> Ranking:
    return Ranking.joined(
        [rank_sessions(model.pipeline(), part, model.items.table, options) for part, model in folds]
    )


def validate(
    fitting: Fitting, reporter: Reporter = SILENT, checkpoints: Checkpoints | None = None
) -> Validation | None:
    if (cut := fitting.first_held_out()) is None:
        return None
    sessions, items, settings = fitting.sessions, fitting.items, fitting.settings
    older, held_out = sessions.between(0, cut), sessions.between(cut, len(sessions))
    finish = partial(finished, sessions=older, tables=fitting.tables(cut), settings=settings)

    def measure(fitted: TrainedModel) -> dict[str, Any]:
        return metrics(
            rank_sessions(finish(fitted).pipeline(), held_out.newest(CURVE_SAMPLES), items.table).ranks
        )

    if settings.model.orders_only:
        fitted, curve = untrained(items, settings.model), []
    else:
        fitted, curve = run_epochs(fitting.trainer(cut), "Validation run", reporter, measure, checkpoints)
    model = _with_heads(finish(fitted), fitting.starting_head(), fitting.earlier())
    folds = [(held_out, model)]
    if model.head:
        with reporter.task("Fitting the head"):
            model, folds = _cross_fitted(model, fitting, held_out)
    model = replace(
        model, weights={**model.weights, **fit_live_weights(model.pipeline(), held_out, items.table)}
    )
    return Validation(
        older, held_out, model, curve, folds, rank_folds(folds, AS_PUBLISHED), fitting.histories
    )


def _with_heads(model: TrainedModel, head: HeadNetwork | None, earlier: TrainedModel | None) -> TrainedModel:
    """With the earlier model's weights on live counts, and its heads for orders."""
    weights = {name: earlier.weights[name] for name in LIVE_WEIGHTS if earlier and name in earlier.weights}
    heads = carried_on(model.tables, earlier.order_networks if earlier else {})
    return replace(model, head=head, weights={**model.weights, **weights}, order_networks=heads)


def _cross_fitted(model: TrainedModel, fitting: Fitting, held_out: Sessions) -> tuple[TrainedModel, Folds]:
    """The model with heads that are fitted to all the sessions, and each half with those fitted to the other."""
    assert model.head is not None
    middle, heads = len(held_out) // 2, [model.head] * 3
    halves = held_out.between(0, middle), held_out.between(middle, len(held_out))
    if not model.config.orders_only:
        # Where only a click brings an item into the catalogue, each unseen one is sure of a held-out click.
        is_clicked = np.bincount(fitting.sessions.items, minlength=len(model.items)) > 0
        is_fair = model.is_trained | (model.items.table.offered & ~is_clicked).any()
        pipeline = replace(model, head=HeadNetwork(model.signals)).pipeline()
        lists, (cut, _) = shortlists(pipeline, halves, model.items.table, is_fair, fitting.histories)
        heads = cross_fits(model.head, lists, cut, fitting.settings.chosen)
    whole, *others = (
        replace(model, head=head, order_networks=order_heads)
        for head, order_heads in zip(heads, fit_order_heads(model, halves, fitting.histories), strict=True)
    )
    return whole, [(half, other) for half, other in zip(halves, others, strict=True) if len(half)]


def _gains_side_by_side(fitting: Fitting) -> bool:
    """A sampled softmax leaves only small operations, which share out badly over cores. Whole runs share well."""
    has_spare_cores = fitting.device.type == "cpu" and torch.get_num_threads() > 1 and not is_shared()
    fits_twice = len(fitting.sessions.items) <= MAX_EVENTS and len(fitting.items) <= MAX_ITEMS
    return (
        has_spare_cores
        and fitting.settings.fit.negatives > 0
        and fits_twice
        and bool(fitting.first_held_out())
    )


@contextmanager
def _half_the_cores() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(threads // 2)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def validate_and_fit(
    fitting: Fitting, reporter: Reporter = SILENT, checkpoints: Checkpoints | None = None
) -> Fitted:
    """The final run need not wait for validation, since training does not read the head's weights."""
    sessions, stop = fitting.sessions, threading.Event()

    def final_run(trainer: Trainer) -> tuple[TrainedModel, dict[str, Any]]:
        fitted, _ = run_epochs(trainer, "Final run", reporter, None, checkpoints, stop)
        return fitted, fitting.tables()

    if (is_for_orders := fitting.settings.model.orders_only) or fitting.stays_untrained():
        fitted = untrained(fitting.items, fitting.settings.model)
        validation = validate(fitting, reporter) if is_for_orders else None
        tables = fitting.tables()
    elif _gains_side_by_side(fitting):
        with _half_the_cores(), ThreadPoolExecutor(1, "final-run") as thread:
            try:
                # The trainer is built here, since networks draw their first weights from one generator.
                running = thread.submit(final_run, fitting.trainer())
                validation = validate(fitting, reporter, checkpoints)
                fitted, tables = running.result()
            finally:
                stop.set()
    else:
        validation = validate(fitting, reporter, checkpoints)
        fitted, tables = final_run(fitting.trainer())
    head = validation.model.head if validation else fitting.starting_head()
    model = finished(fitted, sessions, tables, fitting.settings)
    model = _with_heads(model, head, validation.model if validation else fitting.earlier())
    return Fitted(model, validation, needs_centring(fitted, sessions))
