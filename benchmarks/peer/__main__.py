"""Accuracy against training time, for pasbr and for RecTools' SASRec, on one thread and by the same rules."""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from ..accuracy import (
    BEAUTY,
    figures,
    last_items,
    logarithmic,
    next_clicks,
    read_clicks,
    reciprocal,
    served_lists,
)
from ..speed.output import print_table
from ..speed.processes import run_pasbr

PACKAGES = ("torch==2.13.0", "rectools[torch]==0.19.0")
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
LEARNING_RATE = 0.003  # as pasbr's


def peer_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not any(folder.glob("lib/*/site-packages/rectools")):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", *PACKAGES], check=True, stdout=sys.stderr)
    return python


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rows(folder: Path, work: Path, epochs: list[int]) -> Iterator[tuple[object, ...]]:
    test, is_beauty = read_clicks(folder / "test.csv.gz"), folder.name == BEAUTY
    cases, k, discount = (
        (last_items(test), 10, logarithmic) if is_beauty else (next_clicks(test), 20, reciprocal)
    )
    prefixes, home = [prefix for prefix, _ in cases], work / folder.name
    for label, settings in {"1": ["--set", "epochs=1"], "default": []}.items():
        shutil.rmtree(home, ignore_errors=True)
        start = _children_seconds()
        run_pasbr(
            "train",
            folder / "train.csv.gz",
            "--items",
            folder / "items.csv",
            "--home",
            home,
            *settings,
            **ONE_THREAD,
        )
        lists = served_lists(home, prefixes, k=k, exclude_seen="all" if is_beauty else "none")
        yield "pasbr", label, _children_seconds() - start, figures(lists, cases, discount)

    job = {
        "train": read_clicks(folder / "train.csv.gz"),
        "prefixes": prefixes,
        "k": k,
        "without_seen": is_beauty,
    }
    job |= {"epochs": epochs, "learning_rate": LEARNING_RATE}
    command = [peer_python(work / "venv"), Path(__file__).with_name("sasrec.py")]
    output = subprocess.check_output(command, input=json.dumps(job), text=True, env=os.environ | ONE_THREAD)
    for done, seconds, lists in map(json.loads, output.splitlines()):
        yield "SASRec", done, seconds, figures(lists, cases, discount)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="Data sets.")
    parser.add_argument("--epochs", type=int, nargs="+", default=[2, 5], help="When SASRec is measured.")
    parser.add_argument("--work", type=Path, default=Path("build/peer"))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for folder in arguments.folders:
        header = (
            "Model",
            "Epochs",
            "CPU s",
            "Recall@10 / NDCG@10" if folder.name == BEAUTY else "HR@20 / MRR@20",
        )
        print_table(folder.name, header, rows(folder, arguments.work, sorted(arguments.epochs)))


if __name__ == "__main__":
    main()
