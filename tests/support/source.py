"""A copy of the source that a test may change. `pasbr` processes run it once PYTHONPATH names its folder."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_source(folder):
    """Returns the copy of the package."""
    for marker in ROOT.glob("*/__init__.py"):
        shutil.copytree(marker.parent, folder / "pasbr" / marker.parent.name)
    shutil.copy(ROOT / "__init__.py", folder / "pasbr")
    return folder / "pasbr"
