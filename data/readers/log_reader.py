"""From files to a `Log`: the steps of a read, in order."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from ...common.errors import PasbrError
from ..log import Log
from .assembly import assemble
from .catalogue import Catalogue, read_catalogue
from .choices import Choices, split_choices
from .events import Events
from .files import Source, find_files
from .ledger import RejectedRows
from .log_roles import find_log_roles
from .merging import with_catalogue
from .opening import open_table
from .progress import Steps, show_progress
from .reasons import Reason
from .remote import Location, local_copies
from .roles import matching_columns
from .staging import Staging
from .summary import summarise
from .workspace import Workspace, open_workspace, reading


def read_log(
    locations: Sequence[Location],
    *,
    items: Location | None = None,
    columns: Mapping[str, str] | None = None,
    dimensions: Sequence[str] = (),
    visitor_keys: bool = False,
    console: Console | None = None,
) -> Log:
    """Reads files, folders and URLs as one log, or raises a `PasbrError` that says what to mend.

    `columns` maps a role to a column's name or number from 1. A long read shows its progress on `console`.
    With `visitor_keys`, the log has the hashes of its session and user ids, by which they can be erased later.
    """
    choices, item_choices = split_choices(columns or {})
    choices = replace(choices, dimensions=tuple(dict.fromkeys(dimensions)))
    if item_choices.given and not items:
        role = next(iter(item_choices.given))
        raise PasbrError(f"The {role} column is to come from an items file, but --items is missing.")
    with (
        local_copies([*locations, *([items] if items else [])]) as paths,
        reading("the log"),
        open_workspace() as workspace,
        show_progress(console) as steps,
    ):
        items_path = paths.pop() if items else None
        catalogue = read_catalogue(items_path, item_choices, workspace, choices.given) if items_path else None
        staging = Staging(workspace, lasting_keys=visitor_keys)
        _stage(staging, find_files(paths, but=items_path), choices, catalogue, workspace, steps)
        ledger = RejectedRows(staging, workspace)
        log = assemble(Events(workspace, staging, ledger, choices), steps)
        if catalogue:
            log = with_catalogue(log, catalogue.items)
        summary = summarise(log, ledger, catalogue)
        steps.begin("Reading", 0.0)
    return replace(log, summary=summary)


def _stage(
    staging: Staging,
    paths: list[Path],
    choices: Choices,
    catalogue: Catalogue | None,
    workspace: Workspace,
    steps: Steps,
) -> None:
    for path in paths:
        with reading(path), closing(Source(path)) as source:
            steps.begin("Opening", 0.15 / len(paths), source.fraction_read)
            table = open_table(source, choices, workspace)
            if not table.sample[0] and Reason.MALFORMED not in table.set_aside:
                staging.notes.append(f"{path.name} has no events.")
                continue
            # `--column price=cost` may be meant for the items file alone.
            given = {
                role: name
                for role, name in choices.given.items()
                if not (catalogue and role in catalogue.named) or matching_columns(table, name)
            }
            steps.begin("Reading", 0.4 / len(paths), lambda: workspace.db.query_progress() / 100)
            staging.add(table, find_log_roles(table, replace(choices, given=given)))
    if not staging.files:
        others = " and the other files have" if paths[1:] else " has"
        raise PasbrError(f"The log is empty: {paths[0]}{others} no events.")
