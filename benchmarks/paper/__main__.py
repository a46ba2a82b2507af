"""`python -m benchmarks.paper baselines|ablations|sweeps DATA_FOLDER...`"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

import typer

from pasbr.common.errors import PasbrError

from .data import DataSet
from .experiments import ABLATIONS, SWEEPS, Row, sweep_rows, table
from .runs import MODELS

Folders = Annotated[
    list[Path],
    typer.Argument(metavar="DATA_FOLDER...", help="Each with train.csv.gz, test.csv.gz and items.csv."),
]
Only = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run just this one. Repeatable.")]
Seeds = Annotated[int, typer.Option(min=1, help="How many seeds, from 0.")]
Results = Annotated[Path, typer.Option(help="Finished runs are kept here, and are not run again.")]
RESULTS = Path("build/paper")

app = typer.Typer(help="The PASBR paper's experiments.", add_completion=False, pretty_exceptions_enable=False)


def _chosen(names: Collection[str], only: Sequence[str] | None) -> list[str]:
    for name in only or ():
        if name not in names:
            raise typer.BadParameter(f"There is no {name!r}. These exist: {', '.join(names)}.")
    return list(only or names)


def _print_tables(folders: Sequence[Path], rows: Sequence[Row], seeds: int, results: Path) -> None:
    for folder in folders:
        for line in table(DataSet(folder.resolve()), rows, seeds, results):
            print(line, flush=True)
        print()


@app.command()
def baselines(folders: Folders, only: Only = None, seeds: Seeds = 1, results: Results = RESULTS) -> None:
    """The paper's baselines and the `default` preset, beside `paper`."""
    rows = [Row(model) for model in _chosen(MODELS, only) if model != "paper"]
    _print_tables(folders, rows, seeds, results)


@app.command()
def ablations(folders: Folders, seeds: Seeds = 3, results: Results = RESULTS) -> None:
    """`paper` without price, without intent, and without dynamic interest."""
    _print_tables(folders, ABLATIONS, seeds, results)


@app.command()
def sweeps(folders: Folders, only: Only = None, seeds: Seeds = 1, results: Results = RESULTS) -> None:
    """`paper` with each fusion, dropout, number of layers and width."""
    _print_tables(folders, sweep_rows(_chosen(SWEEPS, only)), seeds, results)


if __name__ == "__main__":
    try:
        app()
    except PasbrError as error:
        raise SystemExit(str(error)) from error
