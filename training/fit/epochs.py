"""Running a trainer's epochs, with checkpoints so that the same command carries on after an interruption."""

import hashlib
import pickle
import re
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import orjson
import torch

from ...common.files import replacing
from ...common.progress import Reporter
from ...model.network.trained import TrainedModel
from .trainer import Trainer

FORMAT_VERSION = 1
CHECKPOINT_SECONDS = 60

Curve = list[dict[str, Any]]


class Checkpoints:
    """The newest state of each of one command's runs. A state holds weights, and no session."""

    def __init__(self, folder: Path, inputs: Any) -> None:
        """A state is used only by a run that has the same `inputs`, which are anything that JSON can hold."""
        self._folder = folder
        self._key = hashlib.sha256(orjson.dumps([FORMAT_VERSION, inputs])).hexdigest()

    def _path(self, label: str) -> Path:
        return self._folder / (re.sub(r"\W+", "-", label.lower()) + ".pt")

    def load(self, label: str) -> dict[str, Any] | None:
        try:
            saved = torch.load(self._path(label), map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return None  # starting afresh costs only time
        return saved["state"] if saved["key"] == self._key else None

    def save(self, label: str, state: dict[str, Any]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._path(label)) as draft, draft.open("wb") as file:
            torch.save({"key": self._key, "state": state}, file)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def run_epochs(
    trainer: Trainer,
    label: str,
    reporter: Reporter,
    measure: Callable[[TrainedModel], dict[str, Any]] | None = None,
    checkpoints: Checkpoints | None = None,
    stop: threading.Event | None = None,
) -> tuple[TrainedModel, Curve]:
    """The fitted model and its learning curve: each epoch's loss, and what `measure` says of the model then."""
    epochs, curve = trainer.epochs, []
    if checkpoints and (saved := checkpoints.load(label)):
        trainer.restore(saved["trainer"])
        curve = saved["curve"]
        reporter.say(f"{label}: resuming from its checkpoint.")

    def save() -> float:
        if checkpoints:
            checkpoints.save(label, {"trainer": trainer.state(), "curve": curve})
        return time.monotonic() + CHECKPOINT_SECONDS

    due = time.monotonic() + CHECKPOINT_SECONDS
    with reporter.task(label, lambda: trainer.progress):
        for epoch in range(len(curve) + 1, epochs + 1):
            for _ in trainer.epoch():
                if stop and stop.is_set():
                    raise CancelledError
                if time.monotonic() >= due and trainer.steps_into_epoch:
                    due = save()
            point: dict[str, Any] = {"epoch": epoch, "loss": round(trainer.epoch_loss, 4)}
            line = f"{label}, epoch {epoch} of {epochs}: loss {trainer.epoch_loss:.3f}"
            if measure:
                point |= measure(trainer.model())
                line += f", HR@20 {point['hr@20']:.1f}, MRR@20 {point['mrr@20']:.1f}"
            curve.append(point)
            due = save()
            reporter.say(line)
    return trainer.model(), curve
