"""`pasbr items`: the catalogue of a running service."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..common.errors import PasbrError
from ..common.memory import collect_garbage_rarely
from .options import DEFAULT_HOME, Columns, HomeFolder, parse_pairs, stderr, stdout

if TYPE_CHECKING:
    from ..client import Client

PAGE_SIZE = 2_000
EDITS_AT_ONCE = 200  # few enough that shoppers' requests hardly wait behind them

items = typer.Typer(
    name="items", help="Import or export a running service's catalogue.", no_args_is_help=True
)

Url = Annotated[str | None, typer.Option(envvar="PASBR_URL", help="By default, where `pasbr serve` listens.")]


@contextmanager
def _connected(url: str | None, home: Path) -> Iterator["Client"]:
    """An admin client. Its failures become the command's error, with any note that was added to them."""
    from httpx import InvalidURL

    from ..client import Client, ClientError, RefusedError
    from ..service.settings import load_settings, read_admin_key

    settings = load_settings(home=home)
    url = url or settings.url
    try:
        with Client(url, read_admin_key(settings), timeout=60) as client:
            yield client
    except (ClientError, InvalidURL) as error:
        if isinstance(error, RefusedError) and error.code != "http_error":
            problem = f"The service answered {error.status}: {error.detail}"
        else:
            problem = f"No pasbr service answers at {url} ({error}). See --url."
        raise PasbrError(" ".join([problem, *getattr(error, "__notes__", ())])) from error


def _catalogue(client: "Client") -> Iterator[dict[str, Any]]:
    offset = 0
    while page := client.items(offset=offset, limit=PAGE_SIZE).items:
        yield from (vars(item) | (item.model_extra or {}) for item in page)
        offset += len(page)


def _send(client: "Client", edits: list[dict[str, Any]]) -> None:
    for first in range(0, len(edits), EDITS_AT_ONCE):
        try:
            client.edit_items(edits[first : first + EDITS_AT_ONCE])
        except Exception as error:
            error.add_note(f"{first:,} of {len(edits):,} items are in; run it again.")
            raise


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
    from ..data.feed import Feed
    from ..data.readers import parse_items
    from .output.summary import print_summary

    collect_garbage_rarely()
    with _connected(url, home) as client:
        current = {item["item_id"]: item for item in _catalogue(client)}
        parsed = parse_items(file, columns=parse_pairs(column, "--column"), wanted=current)
        feed = Feed.of(parsed.items, current, replace=replace)
        if not dry_run:
            print_summary({"notes": parsed.document["notes"]}, stderr)
        else:
            joined = {"joined": len(parsed.items) - feed.added, "live_items": len(current)}
            print_summary(parsed.document | {"catalogue": parsed.summary | joined}, stdout)
            stdout.print(f"Dry run: {feed}", soft_wrap=True)
        if not force:
            feed.require_plausible()
        if not dry_run:
            with stderr.status(f"Sending {len(feed.edits):,} items"):
                _send(client, feed.edits)
            stdout.print(str(feed), soft_wrap=True)


@items.command("export")
def export_items(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    url: Url = None,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Write the catalogue as it is served now, as CSV."""
    from ..data.feed import write_csv

    collect_garbage_rarely()
    with _connected(url, home) as client:
        records = list(_catalogue(client))  # whole, before an earlier export is overwritten
    if file is None:
        write_csv(records, sys.stdout)
        return
    with file.open("w", encoding="utf-8", newline="") as output:
        write_csv(records, output)
