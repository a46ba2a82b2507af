"""A users file, as shops save one."""

import gzip

import duckdb
import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.readers import open_users, users


def read(tmp_path, content, **columns):
    path = tmp_path / "users.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_users(path, columns=columns) as found:
        ids = list(found)
        assert len(found) == len(ids)
        return ids


@pytest.mark.parametrize(
    "content",
    [
        "user_id\n17\n9",
        "user_id\n17,\n9,\n",
        "```\nuser_id\n17\n9\n```\n",
        "Newsletter, March\n\nUser ID\n 17\n\n9\nTotal\n",
        'Export\nName;Customer ID\nDoe, Jo;\'17\nAl;="9"\nBo;NULL\n',
        "customer_id,user_id,note\n1,17.0,a\n2,,b\n3,9.0,c\n4,17.0,d\n",
        "user_id,note\n17\nuser_id,note\n9,b\n",
        "user_id\r\n17\r\n9\r\n".encode("utf-16"),
        gzip.compress(b'{"user": {"id": 17}}\n{"user": {"id": 9}}\n'),
    ],
    ids=range(9),
)
def test_each_form_gives_the_same_users_once_and_in_order(tmp_path, content):
    assert read(tmp_path, content) == ["17", "9"]


def test_ids_stay_text_however_many_chunks_they_fill(tmp_path, monkeypatch):
    monkeypatch.setattr(users, "_ROWS_AT_ONCE", 2)
    assert read(tmp_path, "user_id\n007\n7\n7.0\n8.0\nZoë\n7\n") == ["007", "7", "7.0", "8.0", "Zoë"]
    assert read(tmp_path, "user_id\nauth0|17\nauth0|9\n") == ["auth0|17", "auth0|9"]


def test_parquet_and_a_named_column(tmp_path):
    duckdb.execute(f"COPY (SELECT 2 ** 3 AS spent, 9007199254740993 AS user_id) TO '{tmp_path}/u.parquet'")
    assert read(tmp_path, (tmp_path / "u.parquet").read_bytes()) == ["9007199254740993"]
    assert read(tmp_path, "17\n9\n", user="1") == ["17", "9"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user_id\n", "has no users"),
        ("email,name\na@example.com,Jo\n", "no column for the user. Add --column user="),
        ("user_id,name\n,Jo\n", "has no ids"),
        ("user_id\n1.23457E+15\n", "rounded"),
        ("name,user_id\nAl,1\nDoe, Jo,2\nBo,3\n", "line 3: too many or too few cells"),
        ('{"user_id": 1}\n{"user_id": \n{"user_id": 3}\n', "line 2: .*broken record"),
        (f"user_id\n{'x' * 999}\n", "longer than the limit"),
    ],
    ids=range(7),
)
def test_a_file_that_could_give_the_wrong_users_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(PasbrError, match=message):
        read(tmp_path, content)
