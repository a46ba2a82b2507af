"""Deciding whether there is anything to retrain on. It needs no PyTorch, so an idle round costs little."""

from dataclasses import dataclass
from typing import Any

from ...common.errors import PasbrError
from ...common.files import read_document, replacing, write_document
from ...data.edits import Edits
from ...data.items import ItemTable
from ...home.archive import open_archive
from ...home.edits import read_edits
from ...home.registry import Home
from ...model.bundle import Bundle, Lineage
from .growing import has_prices, with_edits
from .window import Window, read_window

FORMAT_VERSION = 2  # of a snapshot. One of format 1 is dropped, which costs only the interrupted run's time.
COMMAND = "retrain"


@dataclass(frozen=True)
class Plan:
    live: Bundle
    lineage: Lineage  # the new version's
    window: Window
    is_behind: bool  # it takes up an interrupted run, and clicks have come since


def _prices_came_or_went(home: Home, live: Bundle, items: ItemTable) -> bool:
    """Since the live version, and no retraining of it has tried that yet."""
    children = (
        each for each in home.manifests() if each.lineage and each.lineage.parent == live.manifest.version
    )
    return has_prices(items) not in [
        has_prices(live.items),
        *(each.data.get("has_prices") for each in children),
    ]


def plan_retraining(home: Home) -> Plan | None:
    """None if nothing has come since the last attempt, whether that went live, failed or was rolled back."""
    live = home.open()
    version, lineage = live.manifest.version, live.manifest.lineage
    if lineage is None:
        raise PasbrError(f"Model {version} has no copy of its log in the home. Run `pasbr train` once more.")
    relatives = (manifest.lineage for manifest in home.manifests() if manifest.lineage)
    tried = max(each.until for each in relatives if (each.log, each.logged) == (lineage.log, lineage.logged))

    # An interrupted run gets the snapshot that it had, or its checkpoints would not fit.
    path, items_path = (home.checkpoints(COMMAND) / name for name in ("snapshot.json", "items.safetensors"))
    snapshot: dict[str, Any] = read_document(path, FORMAT_VERSION, lambda *_: {})
    with open_archive(home) as archive:
        newest = archive.newest_batch()
        if snapshot.get("live") == version and snapshot["until"] > tried:
            items = Edits.open(items_path).table()
        else:
            snapshot, edits = {"live": version, "until": max(newest, lineage.until)}, read_edits(home)
            if snapshot["until"] <= tried and not any("price" in each.times for each in edits):
                return None
            items = with_edits(live.packed_items, edits)
        is_repriced = _prices_came_or_went(home, live, items)
        if snapshot["until"] <= tried and not is_repriced:
            return None
        window = read_window(home, archive, live, lineage, items, snapshot["until"])
    is_behind = snapshot["until"] < newest
    if window.newest_sample <= tried and not is_repriced:
        path.unlink(missing_ok=True)
        return plan_retraining(home) if is_behind else None
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(items_path) as draft:
        Edits.of_table(items).save(draft)
    write_document(path, FORMAT_VERSION, snapshot)
    return Plan(
        live, lineage.model_copy(update={"parent": version, "until": snapshot["until"]}), window, is_behind
    )
