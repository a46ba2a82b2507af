"""`pasbr train`: a training run that starts from a log and random weights."""

import time
from collections.abc import Mapping
from typing import Any

import torch

from ..common.errors import PasbrError
from ..common.progress import SILENT, Reporter
from ..data.items import ItemTable
from ..data.log import Log, Sessions
from ..home.registry import Home
from ..model.bundle import Lineage, Manifest, Verdict
from ..model.network.trained import TrainingItems
from .fit.runs import Fitting
from .fit.untrained import has_content
from .gate.champion import Champion, champion_for_log
from .gate.rules import records_of
from .kept_log import keep_log
from .lock import training_lock
from .pipeline import run_training
from .settings import PRESETS, Settings


class FromScratch:
    command = "train"

    def __init__(self, home: Home, log: Log, preset: str, settings: Settings, demo: bool) -> None:
        self._home, self.log, self.preset, self.settings, self.demo = home, log, preset, settings, demo
        self.live: Manifest | None = None
        # Before the long work, so that a visitor who is forgotten meanwhile does not come back with the copy.
        self._log_name, self._started = keep_log(home, log), time.time()

    def fitting(
        self, sessions: Sessions, items: TrainingItems, settings: Settings, device: torch.device
    ) -> Fitting:
        return Fitting(sessions, items, settings, device)

    def identity(self) -> Any:
        return self._log_name

    def champion(self, learned: Log, items: TrainingItems, held_out: int) -> Champion | Verdict:
        version = self._home.live_version()
        if version is None:
            return Verdict(passed=True, reasons=["It is the first model."])
        try:
            live = self._home.open(version)
        except PasbrError as error:
            return Verdict(passed=True, reasons=[f"The live model cannot be used. {error}"], against=version)
        self.live = live.manifest
        if live.manifest.demo:
            return Verdict(passed=True, reasons=["It replaces a demo model."], against=version)
        if not len(self.log.sessions):
            return Verdict(passed=True, reasons=["It has no sessions to be compared on."], against=version)
        return champion_for_log(self._home, live, learned, items, held_out)

    def lineage(self, metrics: dict[str, Any]) -> Lineage:
        since = 0.0
        if self.live and self.live.lineage:
            # Clicks on the demo's shop say nothing of the one that replaces it.
            since = time.time() if self.live.demo else self.live.lineage.since
        return Lineage(
            log=self._log_name,
            logged=self._started,
            records=records_of(metrics),
            since=since,
            until=since,
            restarted_with=None if len(self.log.sessions) else 0,
        )


def _check_feed(items: ItemTable, settings: Settings) -> None:
    if not settings.model.learned_head or settings.model.architecture != "default":
        raise PasbrError("Only the default network with its learned head works without a click log.")
    if not has_content(items):
        raise PasbrError("Without a click log, the items need titles, descriptions, brands or categories.")
    if not items.offered.any():
        raise PasbrError("None of the items is available, so there is nothing to recommend.")


def train_version(
    log: Log,
    home: Home,
    *,
    preset: str,
    changes: Mapping[str, Any],
    device: torch.device,
    reporter: Reporter = SILENT,
    demo: bool = False,
    promote: bool = False,
) -> Manifest:
    settings = PRESETS[preset].changed(changes)
    if not len(log.sessions):
        _check_feed(log.items, settings)
    elif not log.sessions.sample_count:
        raise PasbrError("No session in the log has two clicks, so there is no next click to learn from.")
    elif not log.items.offered[log.sessions.items].any():
        raise PasbrError("None of the log's items is available in the items file. Do they use the same ids?")
    with training_lock(home, reporter):
        return run_training(
            home, FromScratch(home, log, preset, settings, demo), device, reporter, promote=promote
        )
