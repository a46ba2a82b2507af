"""The `pasbr` command. Each command imports its work when it runs, so that `--help` answers at once."""

import os
import sys

import typer

from ..common.errors import PasbrError
from .backup import backup
from .contexts import contexts
from .evaluate import evaluate
from .forget import forget
from .inspect import inspect
from .items import items
from .models import models
from .options import stderr
from .recommend import recommend
from .retrain import retrain
from .serve import demo, serve
from .train import train

app = typer.Typer(
    help="Price-aware session recommendations: train on a click log, serve the next items.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, inspect, train, retrain, evaluate, serve, recommend, forget, backup, contexts):
    app.command()(command)
app.add_typer(items)
app.add_typer(models)


def _run() -> None:
    try:
        app()
    except (PasbrError, OSError) as error:
        stderr.print(f"Error: {error}", style="red", soft_wrap=True)
        sys.exit(1)


def main() -> None:
    if "TORCHELASTIC_RUN_ID" in os.environ:
        from ..training.fit.distributed import run_under_torchrun

        run_under_torchrun(_run)
    else:
        _run()
