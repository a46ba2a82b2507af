"""Publishing a model: writing its bundle, promoting it if the gate allows, and pruning old versions."""

from pathlib import Path

from safetensors.torch import save

from ..common.errors import PasbrError
from ..common.progress import Reporter
from ..data.log import Log
from ..home.registry import Home
from ..home.training_logs import TrainingLogs
from ..model.bundle import REPORT_FILE, WEIGHTS_FILE, Bundle, Manifest, head_files, seal, write_tables
from ..model.network.trained import TrainedModel
from .contexts import mine_into, report_section
from .export import export_onnx
from .gate.soundness import faults
from .report import write_report


def write_model(model: TrainedModel, folder: Path) -> None:
    """All of a bundle that is needed to serve, but its manifest."""
    network = model.network.cpu()
    write_tables(folder, model.items.table, model.id_embeddings, model.tables)
    (folder / WEIGHTS_FILE).write_bytes(save(network.state_dict()))
    for name, head in model.heads.items():
        (folder / head_files(name).weights).write_bytes(save(head.state_dict()))
    export_onnx(network, model.heads, folder)


def write_version(home: Home, model: TrainedModel, log: Log, manifest: Manifest, reporter: Reporter) -> None:
    """The manifest gains the contexts' summary, and its verdict any fault of the files. Nothing goes live."""
    assert manifest.gate is not None
    with home.writing(manifest.version) as folder:
        with reporter.task("Exporting to ONNX"):
            write_model(model, folder)
        sections = []
        if len(log.sessions):
            with reporter.task("Mining contexts"):
                manifest.contexts = mine_into(folder, log)
            sections.append(report_section(folder, log.items))
        if found := faults(Bundle(folder, manifest), log.sessions):
            reasons = found + ([] if manifest.gate.passed else manifest.gate.reasons)
            manifest.gate = manifest.gate.model_copy(update={"passed": False, "reasons": reasons})
        write_report(folder / REPORT_FILE, manifest, sections)
        seal(folder, manifest)
    for cap in manifest.contexts.get("caps", ()):
        reporter.say(f"Contexts: {cap}")


def _prune(home: Home) -> None:
    home.prune()
    manifests = home.manifests()
    if len(manifests) == len(home.versions()):  # or a version that cannot be read may need any copy
        TrainingLogs(home).keep_only([manifest.lineage.log for manifest in manifests if manifest.lineage])


def release(home: Home, manifest: Manifest, reporter: Reporter, *, override: bool) -> None:
    """Promote a new version if it may be. One that the gate refuses is a `PasbrError`. Needs the lock."""
    version, verdict = manifest.version, manifest.gate
    assert verdict is not None
    reporter.say(f"Report: {home.models / version / REPORT_FILE}")
    reasons, by_hand = " ".join(verdict.reasons), f"`pasbr models promote {version}` makes it live."
    with home.lock():
        live, obstacle = home.live_version(), None
        if home.releases().pinned:
            obstacle = f"model {live} is pinned"
        elif live != verdict.against:
            obstacle = f"model {live} went live while it was being trained"
        if override or (verdict.passed and not obstacle):
            home.promote(version)
        _prune(home)
    if not verdict.passed and not override:
        raise PasbrError(f"Model {version} is kept but not promoted: it failed the gate. {reasons} {by_hand}")
    reporter.say(f"Gate {'passed' if verdict.passed else 'failed, and overridden'}. {reasons}")
    if obstacle and not override:
        reporter.say(f"Model {version} is kept but not promoted: {obstacle}. {by_hand}")
    else:
        reporter.say(f"Model {version} is live.")
