"""The training sequence of `train` and `retrain`: dataset, fit, count, fit the head, evaluate, gate, publish."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Protocol

import torch

from ..common.progress import Reporter
from ..data.counting import with_next_clicks
from ..data.histories import Histories
from ..data.log import Log, Sessions
from ..data.orders import for_learning, with_lone_purchases
from ..home.registry import Home, new_version
from ..model.bundle import Lineage, Manifest, Verdict
from ..model.network.trained import TrainingItems
from .fit.epochs import Checkpoints
from .fit.runs import Fitting, validate_and_fit
from .gate.champion import Champion
from .gate.judging import judge, with_learning_checked
from .publishing import release, write_version
from .report import assess
from .settings import Settings, for_log, for_sessions


class Origin(Protocol):
    """Where a run starts from: scratch (from_scratch.py) or the live model (retraining/from_live.py)."""

    command: str
    log: Log
    preset: str
    settings: Settings  # before the rules that follow the data
    demo: bool
    live: Manifest | None  # known once `champion` has been called

    def fitting(
        self, sessions: Sessions, items: TrainingItems, settings: Settings, device: torch.device
    ) -> Fitting: ...

    def identity(self) -> Any:
        """What tells this run's data from another's, for its checkpoints."""
        ...

    def champion(self, learned: Log, items: TrainingItems, held_out: int) -> Champion | Verdict:
        """The model to beat; or, where there is none, the verdict."""
        ...

    def lineage(self, metrics: dict[str, Any]) -> Lineage: ...


def run_training(
    home: Home, origin: Origin, device: torch.device, reporter: Reporter, *, promote: bool
) -> Manifest:
    """Add a version to the home, which goes live if the gate lets it. The caller holds the training lock."""
    whole, settings = for_learning(origin.log), origin.settings
    learned = with_next_clicks(replace(origin.log, sessions=whole))
    sessions, items = (
        learned.sessions,
        TrainingItems(origin.log.items, follows_paths=settings.model.learned_head),
    )
    settings = for_log(settings, origin.preset, sessions.sample_count, items.vocabulary.scale.has_prices)
    settings = for_sessions(settings, sessions)

    identity = [origin.identity(), items.table.fields, settings.values, device.type]
    checkpoints = Checkpoints(home.checkpoints(origin.command), identity)
    fitting = replace(
        origin.fitting(sessions, items, settings, device),
        histories=Histories.of_sessions(whole),
        with_purchases=with_lone_purchases(whole),
    )
    fitted = validate_and_fit(fitting, reporter, checkpoints)
    model, validation = fitted.model, fitted.validation

    with reporter.task("Judging the model"):
        metrics = assess(validation) if validation else {}
        champion = origin.champion(learned, items, len(validation.held_out) if validation else 0)
        verdict = judge(model, validation, champion) if isinstance(champion, Champion) else champion
    lineage, now = origin.lineage(metrics), datetime.now(UTC)
    manifest = Manifest(
        version=new_version(now),
        created=now,
        demo=origin.demo,
        model=model.config,
        head=dict(model.weights),
        signals=list(model.signals),
        order_heads={name: list(head.signals) for name, head in model.order_networks.items()},
        training={"preset": origin.preset}
        | settings.fit.model_dump()
        | ({"retrained_from": lineage.parent} if lineage.parent else {}),
        chosen=sorted(settings.chosen),
        centred=fitted.is_centred,
        data=origin.log.summary,
        metrics=metrics,
        lineage=lineage,
        gate=with_learning_checked(verdict, sessions.sample_count, metrics, lineage, origin.live),
    )
    write_version(home, model, origin.log, manifest, reporter)
    checkpoints.clear()
    if metrics or not lineage.parent:
        reporter.show_figures(metrics)
    release(home, manifest, reporter, override=promote)
    return manifest
