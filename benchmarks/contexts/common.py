"""What these benchmarks share: their arguments, their logs and their tables."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pasbr.data.log import Log
from pasbr.data.readers import read_log
from pasbr.model.config import ModelConfig
from pasbr.model.ranking.signals.popularity import Popularity
from pasbr.training.evaluation.metrics import mean_interval

RETAIL = "online-retail"


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that has a folder for each public data set")
    return parser


def read_set(data: Path, name: str, part: str = "train") -> Log:
    if name == RETAIL:
        return read_log([data / name / "online-retail.csv.gz"], dimensions=["Country"])
    return read_log([data / name / f"{part}.csv.gz"], items=data / name / "items.csv")


def recent_popularity(log: Log) -> np.ndarray:
    return Popularity.count(log.sessions, len(log.items), ModelConfig())


def with_interval(differences: np.ndarray, groups: np.ndarray) -> str:
    low, high = mean_interval(differences, groups) or (np.nan, np.nan)
    return f"{differences.mean():+.2f} ({low:+.2f} to {high:+.2f})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
