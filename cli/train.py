"""`pasbr train`."""

from typing import Annotated, Literal

import typer

from ..common.errors import PasbrError
from .options import (
    DEFAULT_HOME,
    NOTHING_TO_READ,
    Columns,
    Device,
    HomeFolder,
    ItemsFile,
    OptionalLogs,
    StorageUrl,
    parse_pairs,
    reporter,
    stderr,
    tune_allocator,
)

Promote = Annotated[bool, typer.Option("--promote", help="Make it live even if it fails the gate.")]


def train(
    logs: OptionalLogs = None,
    items: ItemsFile = None,
    column: Columns = None,
    dimension: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column that divides contexts, such as country."),
    ] = None,
    preset: Annotated[
        Literal["default", "paper"], typer.Option(help="`paper` is PASBR as published, for comparison.")
    ] = "default",
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as epochs=6.")
    ] = None,
    promote: Promote = False,
    device: Device = "auto",
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Train a new version on a click log, or on an items file alone. It goes live if it passes the gate."""
    from ..data.readers import read_feed, read_log, with_samples
    from ..home import open_home
    from ..training.settings import PRESETS
    from .output.summary import print_summary

    settings = parse_pairs(changes, "--set")
    PRESETS[preset].changed(settings)  # a mistyped setting is refused before the log is read
    opened = open_home(home, storage)
    columns = parse_pairs(column, "--column")
    if logs:
        log = read_log(
            logs,
            items=items,
            columns=columns,
            dimensions=dimension or (),
            visitor_keys=True,
            reporter=reporter,
        )
    elif items and dimension:
        raise PasbrError("--dimension names a column of a log, and there is no log.")
    elif items:
        log = read_feed(items, columns=columns)
    else:
        raise PasbrError(NOTHING_TO_READ)
    print_summary(with_samples(log) if logs else log.summary, stderr)

    from ..model.network.devices import choose_device
    from ..training.from_scratch import train_version

    tune_allocator(preset)
    train_version(
        log,
        opened,
        preset=preset,
        changes=settings,
        device=choose_device(device),
        reporter=reporter,
        promote=promote,
    )
