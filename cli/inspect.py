"""`pasbr inspect`."""

from .options import AsJson, Columns, ItemsFile, Logs, parse_pairs, print_json, reporter, stdout


def inspect(logs: Logs, items: ItemsFile = None, columns: Columns = None, as_json: AsJson = False) -> None:
    """Say how click logs are understood: columns, counts and dropped rows."""
    from ..data.readers import read_log
    from .output.summary import print_summary

    log = read_log(logs, items=items, columns=parse_pairs(columns, "--column"), reporter=reporter)
    if as_json:
        print_json(log.summary)
    else:
        print_summary(log.summary, stdout)
