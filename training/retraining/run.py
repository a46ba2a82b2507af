"""From a plan to a new version in the home directory."""

import numpy as np
import torch
from rich.console import Console

from ...cli.output.assessment import print_assessment
from ...data.evidence import with_next_clicks
from ...data.log import Log, Sessions
from ...home.registry import Home
from ...model.network.trained import TrainedModel
from ...model.vocabulary import Catalogue
from ..evaluation.ranking import rank_sessions
from ..fit.centring import centred, is_dense
from ..fit.checkpoints import Checkpoints
from ..fit.head import before_calibration, calibrated
from ..fit.validation import Validation, run_epochs, split_newest
from ..fit.warm_start import WarmTrainer, grown
from ..gate.champion import Rival
from ..gate.judging import Incumbent, judge, with_learning_checked
from ..gate.rules import MIN_COMPARED_SESSIONS
from ..releasing import release
from ..report import assess
from ..settings import for_log, for_sessions
from ..writing import Candidate, training_progress, write_version
from .inheriting import inherited
from .planning import COMMAND, Plan

# This saves time only where much is new. It errs on the safe side, since the saved model has rehearsed more.
VALIDATION_OLD_SHARE = 1 / 3


def _first_held_out(sessions: Sessions, first_unseen: int) -> int | None:
    """None where the unseen sessions are too few to test on some and learn from most."""
    unseen = sessions.between(first_unseen, len(sessions))
    if len(unseen) < 3 * MIN_COMPARED_SESSIONS:
        return None
    return first_unseen + min(len(split_newest(unseen)[0]), len(unseen) - MIN_COMPARED_SESSIONS)


def retrain_version(home: Home, plan: Plan, device: torch.device, console: Console, *, promote: bool) -> None:
    window, parent = plan.window, plan.live.manifest
    log, sessions, catalogue = window.log, with_next_clicks(window.log).sessions, Catalogue(window.log.items)
    first_new, first_unseen = (
        int(np.count_nonzero(log.sessions.lengths[:first] > 1))
        for first in (window.first_new, window.first_unseen)
    )
    news = f"{log.summary['new_sessions']:,} new sessions and {log.summary['new_items']:,} new items"
    console.print(f"Retraining model {parent.version} on {news}.")
    live = TrainedModel.load(plan.live)
    start, settings = inherited(home, plan.live, live)
    settings = for_log(settings, parent.training["preset"], sessions.sample_count, catalogue.scale.has_prices)
    settings = for_sessions(settings, sessions)
    # The count of events changes when a visitor is forgotten or a click expires.
    inputs = [plan.lineage.model_dump(), log.summary, log.items.fields, settings.values, device.type]
    checkpoints = Checkpoints(home, COMMAND, inputs)
    torch.manual_seed(settings.fit.seed)
    start, validation = grown(start, catalogue, settings.model), None

    with training_progress(console) as progress:
        if cut := _first_held_out(sessions, first_unseen):
            older, held_out = sessions.between(0, cut), sessions.between(cut, len(sessions))
            has_weights = settings.model.architecture == "default"
            settings = before_calibration(settings) if has_weights else settings
            trainer = WarmTrainer(older, first_new, start, settings, device, VALIDATION_OLD_SHARE)
            model, curve = run_epochs(trainer, progress, "Validation run", held_out, checkpoints)
            if has_weights:
                model, settings = calibrated(model, settings, older, held_out)
            ranking = rank_sessions(model, held_out, keep_top=True)
            validation = Validation(settings, older, held_out, model, curve, ranking)
        trainer = WarmTrainer(sessions, first_new, start, settings, device)
        model, _ = run_epochs(trainer, progress, "Final run", checkpoints=checkpoints)
    model, is_centred = centred(model, sessions), is_dense(model, sessions)

    with console.status("Judging the model"):
        metrics, records = assess(validation) if validation else {}, plan.lineage.records
        known, new = sessions.between(0, first_new), sessions.between(first_new, len(sessions))
        is_unseen = np.ones(len(validation.held_out) if validation else 0, bool)
        rival = Rival(live, catalogue)
        incumbent = Incumbent(parent.version, rival, records, Log(known, log.items), is_unseen, known, new)
        verdict = judge(model, validation, incumbent)
    verdict = with_learning_checked(verdict, sessions.sample_count, metrics, records, parent)
    training = parent.training | settings.fit.model_dump() | {"retrained_from": parent.version}
    candidate = Candidate(
        model, log, training, metrics, plan.lineage, verdict, parent.demo, settings.chosen, is_centred
    )
    manifest = write_version(home, candidate, console)
    checkpoints.clear()
    if metrics:
        print_assessment(metrics, console)
    release(home, manifest, console, override=promote)
