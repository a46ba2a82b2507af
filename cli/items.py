"""`pasbr items`: the catalogue of a running service."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import DEFAULT_HOME, Columns, HomeFolder, parse_pairs, stderr, stdout

if TYPE_CHECKING:
    from ..service.catalogue.feed import CatalogueClient

items = typer.Typer(
    name="items", help="Import or export a running service's catalogue.", no_args_is_help=True
)

Url = Annotated[str | None, typer.Option(envvar="PASBR_URL", help="By default, where `pasbr serve` listens.")]


def _client(url: str | None, home: Path) -> "CatalogueClient":
    from ..service.api.keys import read_admin_key
    from ..service.catalogue.feed import CatalogueClient
    from ..service.settings import load_settings

    settings = load_settings(home=home)
    return CatalogueClient(url or settings.url, read_admin_key(settings))


@items.command("import")
def import_items(
    file: Annotated[str, typer.Argument(help="An items file, here or on s3://.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Items that the file lacks become unavailable.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if most items go or change price.")] = False,
    column: Columns = None,
    url: Url = None,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Add and change items from a file, while the service runs."""
    from ..data.readers import read_items
    from ..service.catalogue.feed import Feed

    client = _client(url, home)
    table = read_items(file, columns=parse_pairs(column, "--column"))
    feed = Feed.of(table, {item["item_id"]: item for item in client.items()}, replace=replace)
    if dry_run:
        stdout.print(f"Dry run: {feed}", soft_wrap=True)
    if not force:
        feed.require_plausible()
    if not dry_run:
        with stderr.status(f"Sending {len(feed.edits):,} items"):
            client.send(feed.edits)
        stdout.print(str(feed), soft_wrap=True)


@items.command("export")
def export_items(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    url: Url = None,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Write the catalogue as it is served now, as CSV."""
    from ..service.catalogue.feed import write_csv

    records = list(_client(url, home).items())  # whole, before an earlier export is overwritten
    if file is None:
        write_csv(records, sys.stdout)
        return
    with file.open("w", encoding="utf-8", newline="") as output:
        write_csv(records, output)
