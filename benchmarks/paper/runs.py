"""Training one model on a data set, and ranking the test sessions with it."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from pasbr.cli.options import reporter, tune_allocator
from pasbr.model.network.network import Network
from pasbr.training.evaluation.baselines import baseline_ranks, popularity_ranks, session_knn
from pasbr.training.evaluation.ranking import Samples, rank_sessions
from pasbr.training.fit.epochs import run_epochs
from pasbr.training.fit.finishing import count_tables, finished
from pasbr.training.fit.runs import Fitting, validate
from pasbr.training.settings import PRESETS, Settings, for_sessions, settings_for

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
    settings = settings_for(preset, samples, data.items.vocabulary.scale.has_prices, budget | dict(changes))
    return for_sessions(settings, data.train.sessions)


def _count(data: DataSet, model: str) -> Result:
    sessions, offered = data.train.sessions, data.train.items.offered
    clicks = np.bincount(sessions.items, minlength=len(offered))
    samples = Samples.of(data.test_sessions, np.append(clicks > 0, False), PRESETS["paper"].model.max_clicks)
    if model == "POP":
        return Result(popularity_ranks(samples, clicks, offered))
    return Result(baseline_ranks(samples, session_knn(sessions, clicks), clicks, offered))


def run(data: DataSet, model: str, changes: Mapping[str, Any]) -> Result:
    if model in ("POP", "SKNN"):
        return _count(data, model)
    sessions, settings = data.train.sessions, _settings(data, model, changes)
    tune_allocator(settings.model.architecture)
    items, make_network = data.items, Network
    if model in ENCODERS:
        items, make_network = data.bare_items, partial(BaselineNetwork, ENCODERS[model])
    fitting = Fitting(sessions, items, settings, CPU, make_network)
    # As in `pasbr train`, the default takes its head from a validation run.
    validation = validate(fitting, reporter) if model == "default" else None
    label = " ".join([data.folder.name, model, *(f"{key}={value}" for key, value in changes.items())])
    start = time.process_time()
    fitted, _ = run_epochs(fitting.trainer(), label, reporter)
    epoch_seconds = (time.process_time() - start) / settings.fit.epochs
    trained = finished(fitted, sessions, count_tables(sessions, items.table, settings.model), settings)
    trained = replace(trained, head=validation.model.head if validation else None)
    ranking = rank_sessions(trained.pipeline(), data.test.sessions, data.test.items)
    return Result(ranking.ranks, settings.fit.epochs, epoch_seconds)
