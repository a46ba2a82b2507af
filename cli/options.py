"""Arguments and output that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.console import Console

from ..common.errors import PasbrError
from ..common.memory import reuse_freed_memory
from .output.progress import TerminalReporter

# Markup is off so that a shop's own text, such as `[sale]`, prints as it is.
stderr = Console(stderr=True, markup=False, highlight=False)
stdout = Console(markup=False, highlight=False)
reporter = TerminalReporter(stderr)

_LOGS_HELP = "Click log files, or folders of them, here or on s3://."
Logs = Annotated[list[str], typer.Argument(metavar="LOG...", help=_LOGS_HELP)]
OptionalLogs = Annotated[list[str] | None, typer.Argument(metavar="[LOG...]", help=_LOGS_HELP)]
NOTHING_TO_READ = "Name a log, an items file with --items, or both."
ItemsFile = Annotated[str | None, typer.Option("--items", metavar="FILE", help="The shop's catalogue.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="The column that fills a role, by name or from 1."),
]
HomeFolder = Annotated[
    Path, typer.Option("--home", envvar="PASBR_HOME", metavar="DIR", help="Where models and state are kept.")
]
DEFAULT_HOME = Path("pasbr-home")
StorageUrl = Annotated[
    str | None,
    typer.Option(
        "--storage",
        envvar="PASBR_STORAGE",
        metavar="URL",
        help="Keep the home's contents on s3://BUCKET/PATH. The home is then a cache.",
    ),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    typer.Option(envvar="PASBR_DEVICE", help="`auto` takes a GPU if there is one."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def parse_pairs(values: list[str] | None, option_name: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values or ():
        key, equals, text = value.partition("=")
        if not equals or not key.strip():
            raise PasbrError(f"{option_name} takes KEY=VALUE, but got {value!r}.")
        pairs[key.strip().lower()] = text
    return pairs


def tune_allocator(preset: str = "default") -> None:
    """For a process that trains. The paper's full softmax frees over 1 GB in a step."""
    reuse_freed_memory(megabytes=2000 if preset == "paper" else 512)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
