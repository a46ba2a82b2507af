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
    tune_allocator,
)


def evaluate(
    logs: Logs,
    version: Annotated[str | None, typer.Option(help="By default, the live one.")] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Let each session teach the later ones, as the service would.")
    ] = False,
    column: Columns = None,
    as_json: AsJson = False,
    device: Device = "auto",
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Score a model on these sessions: where does it rank each next click?"""
    from ..data.readers import read_log
    from ..home import open_home

    bundle = open_home(home, storage).open(version)
    log = read_log(logs, columns=parse_pairs(column, "--column"), reporter=reporter)

    from ..data.catalogue import Catalogue
    from ..model.engines import choose_engine, open_engine
    from ..model.ranking.pipeline import Pipeline
    from ..training.evaluation import ranking

    tune_allocator()
    pipeline = Pipeline(
        bundle, open_engine(bundle, *choose_engine(device, None)), Catalogue(bundle.packed_items)
    )
    pipeline.warm_up()
    with reporter.task("Ranking"):
        result = {"version": bundle.manifest.version, **ranking.evaluate(pipeline, log, live=live)}
    if as_json:
        print_json(result)
        return
    names = ("samples", "hr@10", "hr@20", "mrr@20", "ndcg@20")
    table = Table("Targets", "Samples", *map(str.upper, names[1:]), title=f"Model {result['version']}")
    frozen = {"all, without live counts": result["frozen"]} if live else {}
    for label, figures in {"all": result, **result["targets"], **frozen}.items():
        if figures["samples"]:
            table.add_row(label.replace("_", " "), *(f"{figures[name]:,}" for name in names))
    stdout.print(table)
