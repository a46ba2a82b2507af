"""`pasbr evaluate`."""

from typing import Annotated

import typer
from rich.table import Table

from .options import (
    DEFAULT_HOME,
    AsJson,
    Columns,
    Device,
    HomeFolder,
    Logs,
    StorageUrl,
    parse_pairs,
    print_json,
    reporter,
    stdout,
)


def evaluate(
    logs: Logs,
    version: Annotated[str | None, typer.Option(help="By default, the live one.")] = None,
    column: Columns = None,
    as_json: AsJson = False,
    device: Device = "auto",
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Score a model on these sessions: where does it rank each next click?"""
    from ..data.readers import read_log
    from ..home.remote import open_home

    bundle = open_home(home, storage).open(version)
    log = read_log(logs, columns=parse_pairs(column, "--column"), reporter=reporter)

    from ..model.network.devices import choose_device
    from ..training.evaluation.ranking import evaluate_bundle

    result = evaluate_bundle(bundle, log, choose_device(device))
    if as_json:
        print_json(result)
        return
    names = ("samples", "hr@10", "hr@20", "mrr@20", "ndcg@20")
    table = Table("Targets", "Samples", *map(str.upper, names[1:]), title=f"Model {result['version']}")
    for label, figures in {"all": result, **result["targets"]}.items():
        if figures["samples"]:
            table.add_row(label.replace("_", " "), *(f"{figures[name]:,}" for name in names))
    stdout.print(table)
