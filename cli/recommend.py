"""`pasbr recommend`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..common.errors import PasbrError
from ..common.memory import collect_garbage_rarely, reuse_freed_memory
from .options import DEFAULT_HOME, Columns, Device, HomeFolder, StorageUrl, parse_pairs, reporter
from .serve import RedisUrl

if TYPE_CHECKING:
    from ..model.ranking.request import Options


def _filter(description: str, metavar: str = "NAME") -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Filters")


def _options(**given: Any) -> "Options":
    """The request's options, validated as the service does."""
    from pydantic import ValidationError

    from ..model.ranking.request import Options

    try:
        return Options(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        names = "".join(f"--{name}: ".replace("_", "-") for name in problem["loc"][:1])
        raise PasbrError(f"{names}{problem['msg'].removeprefix('Value error, ')}.") from error


def recommend(
    source: Annotated[Literal["items", "users"], typer.Option("--for", help="What each list is for.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    users: Annotated[
        str | None, typer.Option(metavar="FILE", help="With a user_id column; here or on s3://.")
    ] = None,
    strategy: Annotated[
        str, typer.Option(metavar="NAME", help="As in a request, such as bought_together or buy_again.")
    ] = "pasbr",
    k: Annotated[int, typer.Option("--k", help="The length of a list.")] = 20,
    placement: Annotated[
        str | None, typer.Option(metavar="NAME", help="The rules of this placement apply too.")
    ] = None,
    category: Annotated[list[str] | None, _filter("Only items in or below any of these.")] = None,
    exclude_category: Annotated[list[str] | None, _filter("No item in or below any of these.")] = None,
    brand: Annotated[list[str] | None, _filter("Only items of any of these brands.")] = None,
    exclude_brand: Annotated[list[str] | None, _filter("No item of any of these brands.")] = None,
    tag: Annotated[list[str] | None, _filter("Only items with all of these tags.")] = None,
    exclude_tag: Annotated[list[str] | None, _filter("No item with any of these tags.")] = None,
    exclude: Annotated[list[str] | None, _filter("None of these items.", "ID")] = None,
    min_price: Annotated[float | None, _filter("Inclusive.", "PRICE")] = None,
    max_price: Annotated[float | None, _filter("Inclusive.", "PRICE")] = None,
    max_per_category: Annotated[int | None, _filter("A cap, for variety.", "COUNT")] = None,
    column: Columns = None,
    workers: Annotated[
        int | None,
        typer.Option(envvar="PASBR_WORKERS", help="By default, one a core for many lists; on a GPU, one."),
    ] = None,
    redis: RedisUrl = None,
    device: Device = "auto",
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Write the list that the service would give for each item or user, for e-mail and static pages."""
    if source == "users" and not users:
        raise PasbrError("--for users needs --users FILE, with a user_id column.")
    if source == "items" and (users or column):
        raise PasbrError("--users and --column go with --for users.")
    if users and Path(users).resolve() == out.resolve():
        raise PasbrError("--out would replace the users file. Name another.")
    # Before NumPy loads: as in the service, each process takes one core.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

    from ..data.list_files import ListFile
    from ..data.readers import open_users
    from ..model.ranking.strategies import READINGS
    from ..service.bulk import write_lists
    from ..service.maintenance.ownership import bring_home_up_to_date
    from ..service.settings import load_settings

    options = _options(
        strategy=strategy,
        k=k,
        placement=placement,
        category=category,
        exclude_category=exclude_category,
        brand=brand,
        exclude_brand=exclude_brand,
        tag=tag,
        exclude_tag=exclude_tag,
        exclude=exclude,
        min_price=min_price,
        max_price=max_price,
        max_per_category=max_per_category,
    )
    if source == "items" and READINGS.get(strategy) == "whole":
        raise PasbrError(f"{strategy} lists a customer's own items, so it needs --for users.")
    file = ListFile(out)
    settings = load_settings(home=home, storage=storage, redis=redis, device=device, workers=workers)
    reuse_freed_memory(megabytes=64)
    collect_garbage_rarely()

    with open_users(users, columns=parse_pairs(column, "--column")) if users else nullcontext() as listed:
        for note in listed.notes if listed else ():
            reporter.say(note)
        with reporter.task("Fetching clicks and edits"):
            stores = bring_home_up_to_date(settings)
        for store in stores.missing:
            reporter.say(
                f"Without --redis for {store}, only the clicks and edits saved from there so far count."
            )
        written = write_lists(stores.home, settings, options, file, listed, reporter)

    reporter.say(f"Wrote {written.sources - written.empty:,} lists of model {written.version} to {out}.")
    if written.without_history:
        reporter.say(f"Users without a history: {written.without_history:,} of {written.sources:,}.")
    if written.empty:
        reporter.say(f"Empty lists, which have no rows: {written.empty:,}.")
