import json

import pytest

from pasbr.common.errors import PasbrError
from pasbr.home.registry import Home
from pasbr.model.bundle import ID_EMBEDDINGS_FILE, MANIFEST_FILE


def test_a_changed_file_is_refused(home):
    path = Home(home).open().path / ID_EMBEDDINGS_FILE
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    with pytest.raises(PasbrError, match=f"damaged: {ID_EMBEDDINGS_FILE}"):
        Home(home).open()


def test_a_later_format_is_refused(home):
    path = Home(home).open().path / MANIFEST_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(PasbrError, match="format 99"):
        Home(home).open()


def test_a_bundle_that_fails_half_way_leaves_nothing(tmp_path):
    home = Home(tmp_path)
    with pytest.raises(OSError, match="full"), home.writing("20300101-000000-0000") as folder:
        (folder / "part").write_text("half")
        raise OSError("The disk is full.")
    assert not any(path.is_dir() for path in home.models.iterdir())


def test_a_bundle_names_no_path_of_the_machine_that_trained_it(demo_home):
    import pasbr.model

    for path in Home(demo_home).open().path.iterdir():
        content = path.read_bytes()
        assert pasbr.model.__path__[0].encode() not in content and b"site-packages" not in content, path.name
