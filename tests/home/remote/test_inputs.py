import os
import sys

import pytest

from pasbr.common.errors import PasbrError
from pasbr.common.objects.stores import open_objects
from pasbr.data.readers import read_items, read_log
from pasbr.home import open_home
from support.object_stores import ACCESS_KEY, SECRET_KEY
from support.processes import pasbr

FILES = {
    "shop/day=1/part [1].csv": "session_id,item_id\ns1,a\ns1,b\n",
    "shop/day=2/part.csv": "session_id,item_id\ns2,b\ns2,c\ns2,a\n",
    "shop/items.csv": "item_id,price\na,1\nb,2\nc,3\n",
    "shop/_temporary/part.csv": "session_id,item_id\nno,no\n",
    "shop-of-another/part.csv": "session_id,item_id\nno,no\n",
    "odd.csv": "colour,size\nred,1\n",
}


@pytest.fixture
def files(url, tmp_path):
    for name, text in FILES.items():
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        open_objects(url).upload(path, name)
    return tmp_path / "files"


def test_a_folder_or_a_file_reads_as_it_would_from_a_disk(url, files):
    remote = read_log([f"{url}/shop/"], items=f"{url}/shop/items.csv")
    assert remote.summary == read_log([files / "shop"], items=files / "shop/items.csv").summary
    assert remote.summary["events"] == 5
    assert read_log([f"{url}/shop/day=1/part [1].csv", files / "shop/day=2"]).summary["events"] == 5


def test_an_items_file_keeps_its_time(url, files):
    if url.startswith("file"):
        os.utime(f"{url.removeprefix('file://')}/shop/items.csv", (1e9, 1e9))
    written = open_objects(url).files("shop")["items.csv"].modified
    assert read_items(f"{url}/shop/items.csv").file_time == pytest.approx(written, abs=1e-3)


def test_messages_name_the_url(url, files):
    with pytest.raises(PasbrError, match=f"nothing at {url}/sho\\.$"):
        read_log([f"{url}/sho"])
    with pytest.raises(PasbrError, match=f"{url}/odd.csv"):
        read_log([f"{url}/odd.csv"])


@pytest.mark.parametrize(
    "url",
    ["s3://me:hush@shop/x", "s3://me:hush/x@shop", "s3://shop/x?secret=hush", "hush://shop", "file://hush"],
)
def test_a_url_that_is_refused_is_not_shown(url, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)  # so that nothing is sent, should one get through
    for use in (lambda: open_home(tmp_path, url), lambda: read_log([url])):
        with pytest.raises(PasbrError, match="holds no credentials") as caught:
            use()
        assert "hush" not in str(caught.value)


def test_the_extra_is_named_where_it_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(PasbrError, match=r"pip install 'pasbr\[s3\]'"):
        open_home(tmp_path, "s3://shop/home")


@pytest.mark.slow
def test_wrong_credentials_are_named_and_not_shown(seaweed, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"not-{SECRET_KEY}")
    url = seaweed.new_url()
    for command in (("models", "list", "--storage", url), ("inspect", url)):
        result = pasbr(*command, check=False, home=tmp_path)
        assert result.returncode == 1
        assert f"{url} is not available (SignatureDoesNotMatch)" in result.stderr
        assert SECRET_KEY not in result.stderr and ACCESS_KEY not in result.stderr
