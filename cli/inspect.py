"""`pasbr inspect`."""

from typing import Annotated

import typer

from ..common.errors import PasbrError
from .options import AsJson, Columns, ItemsFile, parse_pairs, print_json, reporter, stdout


def inspect(
    logs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LOG...]", help="Click log files, or folders of them, here or on s3://."),
    ] = None,
    items: ItemsFile = None,
    columns: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Say how click logs, an items file or both are understood: columns, counts and dropped rows."""
    from ..data.readers import parse_items, read_log, with_samples
    from .output.summary import print_summary

    options = parse_pairs(columns, "--column")
    if logs:
        summary = with_samples(read_log(logs, items=items, columns=options, reporter=reporter))
    elif items:
        summary = parse_items(items, columns=options).document
    else:
        raise PasbrError("Name a log, an items file with --items, or both.")
    if as_json:
        print_json(summary)
    else:
        print_summary(summary, stdout)
