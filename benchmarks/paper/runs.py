"""Training one model on a data set, and ranking the test sessions with it."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress

from pasbr.model.network.network import Network
from pasbr.training.evaluation.baselines import rank_by_popularity, session_knn
from pasbr.training.evaluation.ranking import Samples, rank_log, rank_samples
from pasbr.training.fit.validation import fit, validate
from pasbr.training.settings import PRESETS, Settings, settings_for

from .data import DataSet
from .graph_encoders import GCSAN, LESSR, SRGNN
from .network import BaselineEncoder, BaselineNetwork
from .results import Result
from .sequence_encoders import NARM, STAMP, GRU4Rec, NextItNet

ENCODERS: dict[str, type[BaselineEncoder]] = {
    "GRU4Rec": GRU4Rec,
    "NARM": NARM,
    "STAMP": STAMP,
    "NextItNet": NextItNet,
    "SR-GNN": SRGNN,
    "GC-SAN": GCSAN,
    "LESSR": LESSR,
}
MODELS = ("POP", "SKNN", *ENCODERS, "paper", "default")

# The `paper` preset's schedule gives a small log too few steps for any of the encoders to settle.
SMALL_LOG_SAMPLES = 50_000
SMALL_LOG_BUDGET = {"epochs": 12, "batch_size": 128}

CPU = torch.device("cpu")


def _settings(data: DataSet, model: str, changes: Mapping[str, Any]) -> Settings:
    """Every neural baseline trains just as `paper` does."""
    samples = data.train.sessions.sample_count
    preset = "default" if model == "default" else "paper"
    budget = SMALL_LOG_BUDGET if preset == "paper" and samples < SMALL_LOG_SAMPLES else {}
    return settings_for(preset, samples, data.catalogue.scale.has_prices, budget | dict(changes))


def _count(data: DataSet, model: str) -> Result:
    sessions, offered = data.train.sessions, data.catalogue.offered
    clicks = np.bincount(sessions.items, minlength=len(offered))
    samples = Samples.of(data.test_sessions, np.append(clicks > 0, False), PRESETS["paper"].model.max_clicks)
    if model == "POP":
        return Result(rank_by_popularity(samples, clicks, offered).ranks)
    return Result(rank_samples(samples, session_knn(sessions, clicks), clicks, offered).ranks)


def run(data: DataSet, model: str, changes: Mapping[str, Any]) -> Result:
    if model in ("POP", "SKNN"):
        return _count(data, model)
    sessions, settings = data.train.sessions, _settings(data, model, changes)
    catalogue, make_network = data.catalogue, Network
    if model in ENCODERS:
        catalogue, make_network = data.bare_catalogue, partial(BaselineNetwork, ENCODERS[model])
    progress = Progress(console=Console(stderr=True, markup=False, highlight=False), disable=True)
    # As in `pasbr train`, the default takes its last settings from a validation run.
    if model == "default" and (validation := validate(sessions, catalogue, settings, CPU, progress)):
        settings = validation.settings
    label = " ".join([data.folder.name, model, *(f"{key}={value}" for key, value in changes.items())])
    start = time.process_time()
    trained, _ = fit(sessions, catalogue, settings, CPU, progress, label, make_network=make_network)
    epoch_seconds = (time.process_time() - start) / settings.fit.epochs
    return Result(rank_log(trained, data.test).ranks, settings.fit.epochs, epoch_seconds)
