import pytest

from pasbr.common.errors import PasbrError
from pasbr.data.readers import read_log


@pytest.fixture
def log_file(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("session_id,item_id,Ship Country\n1,a,\n1,b,France\n2,a,\n3,b, Chile \n")
    return path


def test_a_dimension_has_one_value_a_session(log_file):
    dimension = read_log([log_file], dimensions=["ship_country"]).dimensions["Ship Country"]
    assert (dimension.values, dimension.codes.tolist()) == (["Chile", "France"], [1, -1, 0])


def test_a_missing_dimension_is_named(log_file):
    with pytest.raises(PasbrError, match="--dimension 'Region'"):
        read_log([log_file], dimensions=["Region"])
