"""The home: what a shop's pasbr keeps on a disk or in a bucket."""

from pathlib import Path

from .registry import Home


def open_home(path: Path, url: str | None, *, refresh: bool = True) -> Home:
    """The folder alone, or as a cache of the storage at `url`. `refresh` brings a cache up to date."""
    if not url:
        home = Home(path)
        home.require_unshared()
        return home
    from ..common.objects.stores import open_objects
    from .remote.home import SharedHome

    home = SharedHome(path, open_objects(url))
    home.join()
    if refresh:
        home.refresh()
    return home
