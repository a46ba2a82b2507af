"""`pasbr backup`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import DEFAULT_HOME, HomeFolder, StorageUrl, stderr
from .serve import RedisUrls, StoreGone


def backup(
    folder: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")],
    redis: RedisUrls = None,
    store_gone: StoreGone = False,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Copy the home, with every click so far, while the service runs. To restore, use the copy as the home."""
    from ..service.maintenance.backup import back_up
    from ..service.settings import load_settings

    back_up(load_settings(home=home, storage=storage), folder, redis_urls=redis or (), store_gone=store_gone)
    stderr.print(f"{folder} is a copy of {storage or home}.", soft_wrap=True)
