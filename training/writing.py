"""Writing a trained model as a new version, with the gate's verdict in it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress
from safetensors.torch import save

from ..data.log import Log
from ..home.registry import Home, new_version
from ..model.bundle import REPORT_FILE, WEIGHTS_FILE, Bundle, Lineage, Manifest, Verdict, seal, write_items
from ..model.network.trained import TrainedModel
from .contexts import mine_into, report_section
from .export import export_onnx
from .gate.soundness import faults
from .report import write_report


@dataclass(frozen=True)
class Candidate:
    model: TrainedModel
    log: Log
    training: dict[str, Any]
    metrics: dict[str, Any]
    lineage: Lineage
    verdict: Verdict  # on its figures; its files are checked once they are written
    demo: bool
    chosen: frozenset[str]
    centred: bool


def training_progress(console: Console) -> Progress:
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def write_model(model: TrainedModel, folder: Path) -> None:
    """All of a bundle that is needed to serve, but its manifest."""
    network = model.network.cpu()
    write_items(folder, model.catalogue.items, model.own, model.popularity, model.neighbours)
    (folder / WEIGHTS_FILE).write_bytes(save(network.state_dict()))
    export_onnx(network, folder)


def write_version(home: Home, candidate: Candidate, console: Console) -> Manifest:
    """The version is not made live."""
    now, log, verdict = datetime.now(UTC), candidate.log, candidate.verdict
    version = new_version(now)
    with console.status("Exporting to ONNX") as status, home.writing(version) as folder:
        write_model(candidate.model, folder)
        status.update("Mining contexts")
        manifest = Manifest(
            version=version,
            created=now,
            demo=candidate.demo,
            model=candidate.model.network.config,
            training=candidate.training,
            chosen=sorted(candidate.chosen),
            centred=candidate.centred,
            data=log.summary,
            metrics=candidate.metrics,
            contexts=mine_into(folder, log),
            lineage=candidate.lineage,
        )
        if found := faults(Bundle(folder, manifest), log.sessions):
            reasons = found + ([] if verdict.passed else verdict.reasons)
            verdict = verdict.model_copy(update={"passed": False, "reasons": reasons})
        manifest.gate = verdict
        write_report(folder / REPORT_FILE, manifest, [report_section(folder, log.items)])
        seal(folder, manifest)
    for cap in manifest.contexts["caps"]:
        console.print(f"Contexts: {cap}")
    return manifest
