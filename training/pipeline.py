"""From a log to a new version in the home directory."""

import time
from collections.abc import Mapping
from typing import Any

import torch
from rich.console import Console

from ..cli.output.assessment import print_assessment
from ..common.errors import PasbrError
from ..data.evidence import with_next_clicks
from ..data.log import Log
from ..home.registry import Home
from ..model.bundle import Bundle, Lineage, Manifest, Verdict
from ..model.network.trained import TrainedModel
from ..model.vocabulary import Catalogue
from .fit.centring import centred, is_dense
from .fit.checkpoints import Checkpoints
from .fit.runs import validate_and_fit
from .fit.validation import Validation
from .gate.judging import judge, with_learning_checked
from .gate.overlap import incumbent_for
from .gate.rules import records_of
from .kept_log import keep_log
from .releasing import release, training_lock
from .report import assess
from .settings import for_sessions, settings_for
from .writing import Candidate, training_progress, write_version


def _verdict(
    home: Home, log: Log, model: TrainedModel, validation: Validation | None
) -> tuple[Verdict, Bundle | None]:
    version = home.live_version()
    if version is None:
        return Verdict(passed=True, reasons=["It is the first model."]), None
    try:
        live = home.open(version)
    except PasbrError as error:
        return Verdict(
            passed=True, reasons=[f"The live model cannot be used. {error}"], against=version
        ), None
    if live.manifest.demo:
        return Verdict(passed=True, reasons=["It replaces a demo model."], against=version), live
    held_out = len(validation.held_out) if validation else 0
    return judge(model, validation, incumbent_for(home, live, log, model.catalogue, held_out)), live


def _since(live: Bundle | None, now: float) -> float:
    """Clicks on the demo's shop say nothing of the one that replaces it."""
    if live is None or live.manifest.lineage is None:
        return 0.0
    return now if live.manifest.demo else live.manifest.lineage.since


def train_version(
    log: Log,
    home: Home,
    *,
    preset: str,
    changes: Mapping[str, Any],
    device: torch.device,
    console: Console,
    demo: bool = False,
    promote: bool = False,
) -> Manifest:
    """Validate on the newest sessions, then train afresh on all of them. It goes live if the gate lets it."""
    if not log.sessions.sample_count:
        raise PasbrError("No session in the log has two clicks, so there is no next click to learn from.")
    catalogue = Catalogue(log.items)
    if not catalogue.offered[log.sessions.items].any():
        raise PasbrError("None of the log's items is available in the items file. Do they use the same ids?")
    settings = settings_for(preset, log.sessions.sample_count, catalogue.scale.has_prices, changes)
    learned = with_next_clicks(log)
    sessions = learned.sessions
    with training_lock(home, console):
        # Before the long work, so that a visitor who is forgotten meanwhile does not come back with the copy.
        name, started = keep_log(home, log), time.time()
        checkpoints = Checkpoints(
            home, "train", [name, log.items.fields, repr(settings.model), repr(settings.fit), device.type]
        )
        with training_progress(console) as progress:
            model, validation = validate_and_fit(sessions, catalogue, settings, device, progress, checkpoints)
        settings = validation.settings if validation else for_sessions(settings, sessions)
        model, is_centred = centred(model, sessions), is_dense(model, sessions)
        with console.status("Judging the model"):
            metrics = assess(validation) if validation else {}
            verdict, live = _verdict(home, learned, model, validation)
        verdict = with_learning_checked(verdict, sessions.sample_count, metrics, {}, live and live.manifest)
        since = _since(live, time.time())
        lineage = Lineage(log=name, logged=started, records=records_of(metrics), since=since, until=since)
        training = {"preset": preset} | settings.fit.model_dump()
        candidate = Candidate(
            model, log, training, metrics, lineage, verdict, demo, settings.chosen, is_centred
        )
        manifest = write_version(home, candidate, console)
        checkpoints.clear()
        print_assessment(metrics, console)
        release(home, manifest, console, override=promote)
    return manifest
