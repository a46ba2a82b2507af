"""`pasbr forget`."""

from typing import Annotated

import typer

from .options import DEFAULT_HOME, HomeFolder, StorageUrl, stderr
from .serve import RedisUrls, StoreGone


def forget(
    session: Annotated[str | None, typer.Option(metavar="ID")] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Every session that has this user.")] = None,
    redis: RedisUrls = None,
    store_gone: StoreGone = False,
    drop_damaged: Annotated[
        bool, typer.Option("--drop-damaged", help="Delete the files that cannot be read, whoever is in them.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Erase a session or a user from the store, the archive and the home's copies of logs."""
    from ..service.maintenance import forgetting
    from ..service.settings import load_settings

    erased = forgetting.forget(
        load_settings(home=home, storage=storage),
        session,
        user,
        redis_urls=redis or (),
        store_gone=store_gone,
        drop_damaged=drop_damaged,
    )
    stderr.print(
        f"Erased {erased.served_clicks:,} served clicks and {erased.logged_events:,} events of logs."
    )
    if not erased.is_scrubbed:
        stderr.print(
            "Redis did not rewrite its append-only file. If it keeps one, run BGREWRITEAOF on it, "
            "or allow this Redis user INFO and BGREWRITEAOF."
        )
    if erased.is_copy:
        stderr.print(
            "This home is a copy, so Redis was left alone. Erase the visitor from the served home too."
        )
