"""The two runs of a training: one that is validated, and one on everything."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from rich.progress import Progress

from ...data.log import Sessions
from ...model.network.trained import TrainedModel
from ...model.vocabulary import Catalogue
from ..settings import Settings, for_sessions
from .checkpoints import Checkpoints
from .distributed import is_shared
from .head import reweighted
from .trainer import Trainer
from .validation import Validation, fit, run_epochs, validate

LABEL = "Final run"
# Each run holds arrays as long as the log and as the catalogue, so beyond these they take turns.
MAX_EVENTS, MAX_ITEMS = 10_000_000, 500_000


def _gain_side_by_side(
    sessions: Sessions, catalogue: Catalogue, settings: Settings, device: torch.device
) -> bool:
    """A sampled softmax leaves only small operations, which share out badly over cores. Whole runs share well."""
    has_spare_cores = device.type == "cpu" and torch.get_num_threads() > 1 and not is_shared()
    fits_twice = len(sessions.items) <= MAX_EVENTS and len(catalogue) <= MAX_ITEMS
    return has_spare_cores and settings.fit.negatives > 0 and fits_twice


@contextmanager
def _half_the_cores() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(threads // 2)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def validate_and_fit(
    sessions: Sessions,
    catalogue: Catalogue,
    settings: Settings,
    device: torch.device,
    progress: Progress,
    checkpoints: Checkpoints | None = None,
) -> tuple[TrainedModel, Validation | None]:
    """The final run need not wait: what validation fits are weights that training does not read."""
    settings = for_sessions(settings, sessions)
    if _gain_side_by_side(sessions, catalogue, settings, device):
        stop = threading.Event()
        with _half_the_cores(), ThreadPoolExecutor(1, "final-run") as thread:
            # Here, since networks draw their first weights from one generator for all threads.
            trainer = Trainer(sessions, catalogue, settings, device)
            try:
                final = thread.submit(run_epochs, trainer, progress, LABEL, None, checkpoints, stop)
                validation = validate(sessions, catalogue, settings, device, progress, checkpoints)
                model, _ = final.result()
            finally:
                stop.set()
    else:
        validation = validate(sessions, catalogue, settings, device, progress, checkpoints)
        model, _ = fit(sessions, catalogue, settings, device, progress, LABEL, checkpoints=checkpoints)
    if validation and settings.model.architecture == "default":
        model = reweighted(model, validation.settings, sessions)
    return model, validation
