"""The rows of each experiment, and their table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pasbr.training.evaluation.metrics import gains, mean_interval
from pasbr.training.settings import PRESETS

from .data import DataSet
from .results import Result, remembered
from .runs import run

FIGURES = ("hr@20", "mrr@20")
SWEEPS = {
    "fusion": ("add", "concat", "mul", "gated"),
    "dropout": (0.1, 0.2, 0.3, 0.4, 0.5),
    "layers": (1, 2, 3, 4),
    "width": (16, 32, 64, 128, 256),
}


@dataclass(frozen=True)
class Row:
    model: str
    changes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return ",".join([self.model, *(f"{key}={value}" for key, value in self.changes.items())])


ABLATIONS = [Row("paper", {part: False}) for part in ("price", "intent", "dynamic_interest")]


def sweep_rows(settings: Sequence[str]) -> list[Row]:
    """One setting at a time, away from `paper`."""
    usual = PRESETS["paper"].model.model_dump()
    return [Row("paper", {key: value}) for key in settings for value in SWEEPS[key] if value != usual[key]]


def _results(data: DataSet, row: Row, seeds: int, folder: Path) -> list[Result]:
    return [
        remembered(
            folder / data.folder.name / f"{row.name},seed={seed}.npz",
            partial(run, data, row.model, {**row.changes, "seed": seed}),
        )
        for seed in range(seeds)
    ]


def _figure(results: Sequence[Result], name: str) -> np.ndarray:
    """`[seeds, samples]`"""
    return np.stack([gains(result.ranks)[name] for result in results])


def _mean(values: np.ndarray) -> str:
    means = values.mean(axis=1)
    return f"{means.mean():.1f}" + (f" ± {means.std(ddof=1):.1f}" if len(means) > 1 else "")


def _difference(values: np.ndarray, reference: np.ndarray, sessions: np.ndarray) -> str:
    differences = (values - reference).mean(axis=0)
    interval = mean_interval(differences, sessions)
    return f"{differences.mean():+.1f}" + (" ({:+.1f} to {:+.1f})".format(*interval) if interval else "")


def table(data: DataSet, rows: Sequence[Row], seeds: int, folder: Path) -> Iterator[str]:
    """Lines of Markdown, each as soon as its runs are done. `paper` comes first, and the rest face it."""
    yield f"| {data.folder.name} | HR@20 | MRR@20 | HR@20 − paper | MRR@20 − paper | Epochs | CPU s/epoch |"
    yield "|---" * 7 + "|"
    lengths = data.test.sessions.lengths
    sessions = np.repeat(np.arange(len(lengths)), lengths - 1)
    paper = _results(data, Row("paper"), seeds, folder)
    for row in (Row("paper"), *rows):
        results = _results(data, row, seeds, folder)
        means = [_mean(_figure(results, name)) for name in FIGURES]
        differences = [
            _difference(_figure(results, name), _figure(paper, name), sessions) if row != Row("paper") else ""
            for name in FIGURES
        ]
        epochs, seconds = results[0].epochs, np.mean([result.epoch_seconds for result in results])
        cost = [str(epochs), f"{seconds:.1f}"] if epochs else ["", ""]
        yield "| " + " | ".join([row.name, *means, *differences, *cost]) + " |"
