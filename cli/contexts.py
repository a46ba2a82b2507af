"""`pasbr contexts`."""

from typing import Annotated

import typer

from .options import DEFAULT_HOME, AsJson, HomeFolder, StorageUrl, print_json, stdout


def contexts(
    communities: Annotated[
        int, typer.Option(min=1, help="How many of the heaviest communities to show.")
    ] = 30,
    patterns: Annotated[int, typer.Option(min=1, help="How many of each one's heaviest patterns.")] = 5,
    version: Annotated[str | None, typer.Option(metavar="V", help="By default, the live model.")] = None,
    as_json: AsJson = False,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Show the shop's missions: the patterns and communities mined with the model."""
    from ..home import open_home
    from .output.contexts import list_contexts, print_contexts

    document = list_contexts(open_home(home, storage).open(version), communities, patterns)
    if as_json:
        print_json(document)
    else:
        print_contexts(document, stdout)
