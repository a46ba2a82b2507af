"""Judging settings on the newest sessions, with a model that has not seen them."""

import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import torch
from rich.progress import Progress

from ...data.log import Sessions
from ...model.network.network import Network
from ...model.network.trained import TrainedModel
from ...model.vocabulary import Catalogue
from ..evaluation.metrics import metrics
from ..evaluation.ranking import Ranking, rank_sessions
from ..settings import Settings, for_sessions
from .checkpoints import Checkpoints
from .head import calibrated
from .trainer import NetworkFactory, Trainer

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT_SAMPLES = 30_000
CURVE_SAMPLES = 4_000
CHECKPOINT_SECONDS = 60


def split_newest(sessions: Sessions) -> tuple[Sessions, Sessions]:
    """The older sessions, and the newest to validate on."""
    newest = sessions.newest(min(sessions.sample_count * HELD_OUT_SHARE, MAX_HELD_OUT_SAMPLES))
    return sessions.between(0, len(sessions) - len(newest)), newest


def fit(
    sessions: Sessions,
    catalogue: Catalogue,
    settings: Settings,
    device: torch.device,
    progress: Progress,
    label: str,
    held_out: Sessions | None = None,
    make_network: NetworkFactory = Network,
    checkpoints: Checkpoints | None = None,
) -> tuple[TrainedModel, list[dict[str, Any]]]:
    trainer = Trainer(sessions, catalogue, settings, device, make_network)
    return run_epochs(trainer, progress, label, held_out, checkpoints)


def run_epochs(
    trainer: Trainer,
    progress: Progress,
    label: str,
    held_out: Sessions | None = None,
    checkpoints: Checkpoints | None = None,
    stop: threading.Event | None = None,
) -> tuple[TrainedModel, list[dict[str, Any]]]:
    """A trained model and its learning curve: each epoch's loss, and its metrics on some of `held_out`."""
    epochs, curve = trainer.epochs, []
    if checkpoints and (saved := checkpoints.load(label)):
        trainer.restore(saved["trainer"])
        curve = saved["curve"]
        progress.console.print(f"{label}: resuming from its checkpoint.")
    done = len(curve) + trainer.steps_into_epoch / trainer.steps_per_epoch
    task = progress.add_task(
        label, total=trainer.samples_per_epoch * epochs, completed=int(trainer.samples_per_epoch * done)
    )

    def save() -> float:
        if checkpoints:
            checkpoints.save(label, {"trainer": trainer.state(), "curve": curve})
        return time.monotonic() + CHECKPOINT_SECONDS

    due = time.monotonic() + CHECKPOINT_SECONDS
    for epoch in range(len(curve) + 1, epochs + 1):
        for samples in trainer.epoch():
            if stop and stop.is_set():
                raise CancelledError
            progress.advance(task, samples)
            if time.monotonic() >= due and trainer.steps_into_epoch:
                due = save()
        point: dict[str, Any] = {"epoch": epoch, "loss": round(trainer.epoch_loss, 4)}
        line = f"{label}, epoch {epoch} of {epochs}: loss {trainer.epoch_loss:.3f}"
        if held_out is not None:
            some = held_out.newest(CURVE_SAMPLES)
            point |= metrics(rank_sessions(trainer.model(), some).ranks)
            line += f", HR@20 {point['hr@20']:.1f}, MRR@20 {point['mrr@20']:.1f}"
        curve.append(point)
        due = save()
        progress.console.print(line)
    progress.remove_task(task)
    return trainer.model(), curve


@dataclass(frozen=True)
class Validation:
    settings: Settings
    older: Sessions
    held_out: Sessions
    model: TrainedModel  # trained on `older` alone
    curve: list[dict[str, Any]]
    ranking: Ranking  # of `held_out`


def validate(
    sessions: Sessions,
    catalogue: Catalogue,
    settings: Settings,
    device: torch.device,
    progress: Progress,
    checkpoints: Checkpoints | None = None,
) -> Validation | None:
    """With the settings that it has fitted. None where the log is too small to spare a session."""
    older, held_out = split_newest(sessions)
    if not older.sample_count:
        return None
    settings = for_sessions(settings, sessions)
    model, curve = fit(
        older, catalogue, settings, device, progress, "Validation run", held_out, checkpoints=checkpoints
    )
    if settings.model.architecture == "default":
        model, settings = calibrated(model, settings, older, held_out)
    return Validation(settings, older, held_out, model, curve, rank_sessions(model, held_out, keep_top=True))
