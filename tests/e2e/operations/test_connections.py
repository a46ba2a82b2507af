"""pasbr opens no connection that its user did not ask for, and keeps no id of the machine.

Whatever could call out runs in a network namespace that has only a loopback, so that a failure sends nothing.
"""

import ipaddress
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from pasbr.common.database import connect
from support.faults import tool
from support.image import compose_config
from support.processes import PASBR

TESTS = Path(__file__).parents[2]


@pytest.fixture
def user_home(tmp_path):
    (tmp_path / "user").mkdir()
    return tmp_path / "user"


@pytest.fixture
def offline(user_home):
    """Runs a command as a new user would. ONNX Runtime keeps quiet by itself where it finds a variable such as CI."""
    isolated = [tool("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("This user may not make a network namespace.")
    variables = {"HOME": user_home, "PATH": os.environ["PATH"], "PYTHONPATH": TESTS, "OMP_NUM_THREADS": "1"}
    return lambda *command: subprocess.run([*isolated, *command], env=variables, cwd=user_home, check=True)


@pytest.mark.parametrize("module", ["pasbr", "pasbr.service.api.app"])
def test_a_program_that_imports_pasbr_keeps_no_device_id(offline, user_home, module):
    offline(sys.executable, "-c", f"import {module}, onnxruntime")
    assert list(user_home.rglob("*")) == []


def test_duckdb_fetches_no_extension(tmp_path):
    # Were it to try, it would look in this empty folder, and fail in other words.
    with (
        connect(autoinstall_extension_repository=str(tmp_path), home_directory=str(tmp_path)) as database,
        pytest.raises(duckdb.CatalogException, match="it exists in the excel extension"),
    ):
        database.sql("FROM read_xlsx('shop.xlsx')")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_training_and_serving_stay_on_this_machine(offline, user_home, tmp_path):
    tool("redis-server")
    trace, shop = tmp_path / "trace", tmp_path / "shop"
    shop.mkdir()
    tracing = [
        tool("strace"),
        "-f",
        "--seccomp-bpf",
        "-o",
        trace,
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
    ]
    with_loopback = ["sh", "-c", f'{tool("ip")} link set lo up && exec "$@"', "sh"]
    offline(*with_loopback, *tracing, sys.executable, "-m", "support.cycle", PASBR, shop)
    contacted = set(re.findall(r'port=htons\((\d+)\)[^"]*"([^"]+)"', trace.read_text()))
    assert contacted  # Redis and the service
    # Port 53 is a name's look-up, even where the resolver is on this machine.
    assert [
        (port, host) for port, host in contacted if port == "53" or not ipaddress.ip_address(host).is_loopback
    ] == []
    assert [path for path in user_home.rglob("*") if path.is_file()] == []


@pytest.mark.slow
def test_grafana_is_told_to_contact_no_other_site():
    told = compose_config("--profile", "monitoring")["grafana"]["environment"]
    off = ["ANALYTICS_REPORTING_ENABLED", "ANALYTICS_CHECK_FOR_UPDATES", "ANALYTICS_CHECK_FOR_PLUGIN_UPDATES"]
    off += ["NEWS_NEWS_FEED_ENABLED", "PLUGINS_PLUGIN_ADMIN_ENABLED", "SNAPSHOTS_EXTERNAL_ENABLED"]
    on = ["PLUGINS_PREINSTALL_DISABLED", "PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED", "SECURITY_DISABLE_GRAVATAR"]
    assert {told.get(f"GF_{name}") for name in off} == {"false"}
    assert {told.get(f"GF_{name}") for name in on} == {"true"}
