"""More versions in a home, without training them."""

import shutil
from datetime import UTC, datetime, timedelta

from pasbr.home.registry import new_version
from pasbr.model.bundle import MANIFEST_FILE, Bundle, seal, write_tables


def copy_version(home, bundle=None, **changes):
    """The bundle, by default the live one, as the newest version. It is not made live."""
    bundle = bundle or home.open()
    created = max(
        [datetime.now(UTC), *(manifest.created + timedelta(seconds=1) for manifest in home.manifests())]
    )
    version = new_version(created)
    with home.writing(version) as folder:
        shutil.copytree(bundle.path, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST_FILE))
        seal(folder, bundle.manifest.model_copy(update={"version": version, "created": created} | changes))
    return version


def with_other_items(bundle, folder, items, id_embeddings, tables, **changes):
    """A bundle in `folder` that has this one's network. `items` must have the same categories."""
    shutil.copytree(
        bundle.path, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST_FILE, "*.npy")
    )
    write_tables(folder, items, id_embeddings, tables)
    seal(folder, bundle.manifest.model_copy(update=changes))
    return Bundle.open(folder)
