"""Training against the plain way, and the commands that a user waits for."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice, repeat
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from pasbr.cli.options import tune_allocator
from pasbr.data.log import Log
from pasbr.data.readers import read_log
from pasbr.home.registry import Home
from pasbr.model.network.engine import as_tensors
from pasbr.model.network.network import Network
from pasbr.model.network.trained import TrainedModel, TrainingItems
from pasbr.training.export import export_onnx
from pasbr.training.fit.batches import Batches
from pasbr.training.fit.trainer import Trainer
from pasbr.training.settings import PRESETS, settings_for

from .output import print_table
from .processes import PASBR

# A process inherits its parent's peak memory, so commands get a small parent of their own.
MEASURING = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def _read(data: Path) -> Log:
    return read_log([data / "train.csv.gz"], items=data / "items.csv")


def plain_steps(log: Log) -> Iterator[int]:
    """Our DGL layers at width 32 and L = 2, graphs built per sample, batches of 512, a full softmax."""
    from pasbr.model.network.dgl_layers import DglNetwork

    known, config = TrainingItems(log.items), PRESETS["paper"].model
    network = DglNetwork(Network(config, len(known.vocabulary.category_names)))
    items = as_tensors(known.features(np.zeros((len(known), config.width), np.float32)))
    optimizer = torch.optim.Adam(
        [*network.parameters(), items.id_embedding.normal_(std=0.05).requires_grad_()], 2e-3
    )
    for batch in Batches(log.sessions, config.max_clicks, shared=False).epoch(
        512, 0, np.random.default_rng(0)
    ):
        sessions = [keys[: end + 1] for keys, end in zip(batch.keys.tolist(), batch.ends, strict=True)]
        optimizer.zero_grad()
        scores = network(sessions, items).vector @ items.id_embedding.T
        torch.nn.functional.cross_entropy(scores, torch.from_numpy(batch.targets)).backward()
        optimizer.step()
        yield len(sessions)


def default_trainer(log: Log, device: str) -> Trainer:
    tune_allocator()
    items = TrainingItems(log.items)
    settings = settings_for("default", log.sessions.sample_count, items.vocabulary.scale.has_prices, {})
    return Trainer(log.sessions, items, settings, torch.device(device))


def default_steps(log: Log) -> Iterator[int]:
    return default_trainer(log, "cpu").epoch()


def _samples_a_second(make_steps: Callable[[Log], Iterator[int]], data: Path, count: int) -> float:
    steps = chain.from_iterable(map(make_steps, repeat(_read(data))))  # a small log has fewer than `count`
    sum(islice(steps, count // 4))  # to warm up
    start = time.perf_counter()
    return sum(islice(steps, count)) / (time.perf_counter() - start)


def _timed(*arguments: object) -> tuple[float, float, int, str]:
    """A command's seconds, processor seconds, peak MiB and output."""
    start = time.perf_counter()
    command = [sys.executable, "-c", MEASURING, PASBR, *map(str, arguments)]
    output, _, usage = subprocess.check_output(command, text=True).rstrip().rpartition("\n")
    processor_seconds, kibibytes = usage.split()
    return time.perf_counter() - start, float(processor_seconds), int(kibibytes) // 1024, output


def training(data: Path, work: Path) -> None:
    # A process each, so that the plain way gains nothing from our allocator settings.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        plain = pool.submit(_samples_a_second, plain_steps, data, 24).result()
        ours = pool.submit(_samples_a_second, default_steps, data, 200).result()
    rates = [("Plain, on DGL", plain, 1.0), ("The default", ours, ours / plain)]
    print_table("Training", ("Training", "Samples a second", "× plain"), rates)

    home, plain_epoch = work / "trained", _read(data).sessions.sample_count / plain
    shutil.rmtree(home, ignore_errors=True)
    options = "--home", home, "--device", "cpu"
    results = {
        "`pasbr --help`": _timed("--help"),
        "`pasbr inspect`": _timed("inspect", data / "train.csv.gz"),
        "`pasbr train`": _timed("train", data / "train.csv.gz", "--items", data / "items.csv", *options),
        "`pasbr evaluate`": _timed("evaluate", data / "test.csv.gz", "--json", *options),
    }
    with TemporaryDirectory() as folder:
        results["`pasbr demo --train-only`"] = _timed("demo", "--train-only", "--home", Path(folder) / "demo")
        network, start = TrainedModel.load(Home(home).open()).network, time.perf_counter()
        export_onnx(network, Path(folder))
        results["The export to ONNX, a part of training"] = time.perf_counter() - start, "", "", ""
    rows = ((name, took, f"{took / plain_epoch:.3f}", *rest) for name, (took, *rest, _) in results.items())
    print_table(
        "What a user waits for", ("Command", "Seconds", "Plain epochs", "CPU seconds", "Peak MiB"), rows
    )
    figures = json.loads(results["`pasbr evaluate`"][-1])
    print(f"\nThat model's HR@20 is {figures['hr@20']} and its MRR@20 {figures['mrr@20']}.")
