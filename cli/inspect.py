"""`pasbr inspect`."""

from ..common.errors import PasbrError
from .options import (
    NOTHING_TO_READ,
    AsJson,
    Columns,
    ItemsFile,
    OptionalLogs,
    parse_pairs,
    print_json,
    reporter,
    stdout,
)


def inspect(
    logs: OptionalLogs = None,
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
        raise PasbrError(NOTHING_TO_READ)
    if as_json:
        print_json(summary)
    else:
        print_summary(summary, stdout)
