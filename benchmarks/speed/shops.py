"""The models and sessions that the serving benchmarks use."""

import csv
import shutil
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from pasbr.common.row_files import whole
from pasbr.data.items import ItemTable
from pasbr.data.log import Sessions
from pasbr.data.readers import read_items, read_log
from pasbr.home.registry import Home
from pasbr.model import format_1
from pasbr.model.bundle import FORMAT_VERSION, MANIFEST_FILE, Bundle, seal, write_tables
from pasbr.model.ranking.signals.text import TextLikeness
from pasbr.model.ranking.text_index import TEXT_TABLES

from .processes import run_pasbr

TAGS = ("new", "sale", "sugar", "organic")
SESSION_COUNT = 10_000
# How far a copy's ID embedding lies from its original's, as a share of that vector's length.
SCATTER = 0.5


@dataclass(frozen=True)
class Shop:
    home: Path
    sessions: list[list[str]]  # prefixes of real test sessions, with their real spread of lengths

    def fresh_home(self, folder: Path) -> Path:
        """A home with the model and an empty store."""
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(
            self.home / "models", folder / "models", copy_function=lambda old, new: Path(new).hardlink_to(old)
        )
        return folder


def _write_priced_items(source: Path, target: Path) -> None:
    """Diginetica has no prices or tags. Made-up ones make every request pay for `price_fit`."""
    items, random = read_items(source), np.random.default_rng(0)
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item_id", "category", "price", "tags"])
        for item_id, category in zip(items.ids, items.column("category"), strict=True):
            tags = "|".join(tag for tag in TAGS if random.random() < 0.2)
            writer.writerow([item_id, category, round(random.lognormal(3.5, 1), 2), tags])


def prefixes_of(log_file: Path) -> list[list[str]]:
    log = read_log([log_file])
    ids, offsets = [log.items.ids[row] for row in log.sessions.items], log.sessions.offsets.tolist()
    bounds = [(start, end) for start, stop in pairwise(offsets) for end in range(start + 1, stop)]
    return [ids[slice(*bounds[i])] for i in np.random.default_rng(0).choice(len(bounds), SESSION_COUNT)]


def trained_shop(data: Path, work: Path) -> Shop:
    """The default model of a data set (train.csv.gz, test.csv.gz, items.csv), trained once and kept in `work`."""
    home = work / data.name
    if not Home(home).live_version():
        items = data / "items.csv"
        if "price" not in read_items(items).fields:
            items = work / "priced-items.csv"
            _write_priced_items(data / "items.csv", items)
        # More epochs would change nothing that is timed here.
        run_pasbr("train", data / "train.csv.gz", "--items", items, "--set", "epochs=1", "--home", home)
    return Shop(home, prefixes_of(data / "test.csv.gz"))


def _on_copies(sessions: list[list[str]], items: ItemTable, size: int) -> list[list[str]]:
    """The sessions, spread over the whole of a grown catalogue."""
    count, ids = len(items), items.ids
    moved = []
    for number, session in enumerate(sessions):
        rows = (items.rows[item_id] + number % (size // count) * count for item_id in session)
        moved.append([ids[row] if row < count else f"copy-{row}" for row in rows])
    return moved


def write_copy(
    bundle: Bundle, home: Home, version: str, items: ItemTable, originals: np.ndarray, scatter: float = 0
) -> None:
    """The bundle's network as a version of `home`, over `items`, each of which copies one of the bundle's rows."""
    embeddings = whole(bundle.id_embeddings)[originals]
    copies = embeddings[len(bundle.items) :]
    spread = scatter * np.linalg.norm(copies, axis=1, keepdims=True) / copies.shape[1] ** 0.5
    copies += spread * np.random.default_rng(0).standard_normal(copies.shape, np.float32)
    by_row = (name for name in bundle.tables if name not in TEXT_TABLES)
    tables = {name: whole(bundle.tables[name])[originals] for name in by_row}
    if bundle.signals:
        tables |= TextLikeness.count(Sessions.none(), items, bundle.config)
    replaced = shutil.ignore_patterns(MANIFEST_FILE, format_1.ITEMS_FILE, format_1.EMBEDDINGS_FILE)
    with home.writing(version) as folder:
        shutil.copytree(bundle.path, folder, dirs_exist_ok=True, ignore=replaced)
        write_tables(folder, items, embeddings, tables)
        if bundle.is_format_1:  # whose graphs differ
            from pasbr.model.network.engine import load_network
            from pasbr.training.export import export_onnx

            export_onnx(load_network(bundle), {}, folder)
        seal(
            folder, bundle.manifest.model_copy(update={"version": version, "format_version": FORMAT_VERSION})
        )


def grown_shop(shop: Shop, size: int, work: Path, scatter: float = SCATTER) -> Shop:
    """The same network over `size` items: the trained ones, and copies scattered around them."""
    bundle, home = Home(shop.home).open(), Home(work / f"{shop.home.name}-{size}-{scatter}")
    if home.live_version() != bundle.manifest.version:
        items = bundle.items
        originals = np.arange(size) % len(items)
        rows = originals.tolist()
        grown = ItemTable(
            ids=items.ids + [f"copy-{row}" for row in range(len(items), size)],
            fields={field: [values[row] for row in rows] for field, values in items.fields.items()},
        )
        write_copy(bundle, home, bundle.manifest.version, grown, originals, scatter)
        home.promote(bundle.manifest.version)
    return Shop(home.path, _on_copies(shop.sessions, bundle.items, size))
