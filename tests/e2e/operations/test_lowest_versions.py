"""pasbr works with the lowest version of each dependency that pyproject.toml admits."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions, version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from support.cycle import Cycle
from support.image import CHECKOUT, copy_build_context
from support.object_stores import SeaweedServer, use_only

pytestmark = pytest.mark.slow

# A machine with wheels of its own may not reach PyTorch's index. There PyTorch alone stays at the installed version.
OWN_WHEELS = os.environ.get("PIP_FIND_LINKS", "").split()


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """An environment of its own, with PyTorch's CPU build, since the usual one is gigabytes."""
    folder = tmp_path_factory.mktemp("lowest")
    copy_build_context(folder / "source")
    options = ["--resolution=lowest-direct", "--only-binary=:all:"]
    if OWN_WHEELS:
        (folder / "torch.txt").write_text(f"torch=={version('torch')}")
        options += ["--constraints=torch.txt", *(f"--find-links={link}" for link in OWN_WHEELS)]
    else:
        options.append("--torch-backend=cpu")
    for command in (
        ["venv", "--python", sys.executable, "venv"],
        ["pip", "install", "--python=venv", *options, "-r", "source/pyproject.toml", "--extra=s3"],
        ["pip", "install", "--python=venv", "--no-deps", "./source"],
    ):
        subprocess.run([sys.executable, "-m", "uv", *command], cwd=folder, check=True)
    yield folder / "venv"
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cycle(installation, tmp_path_factory):
    return Cycle(installation / "bin" / "pasbr", tmp_path_factory.mktemp("shop")).on_one_machine()


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="Some of the lowest versions have no wheels for it.")
def test_each_declared_minimum_is_the_version_that_gets_tested(installation):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {
        canonicalize_name(each.name): Version(bound.version)
        for each in map(Requirement, project["dependencies"] + project["optional-dependencies"]["s3"])
        for bound in each.specifier
        if bound.operator == ">=" and not (OWN_WHEELS and each.name == "torch")
    }
    found = distributions(path=list(map(str, installation.glob("lib/*/site-packages"))))
    installed = {canonicalize_name(each.name): Version(Version(each.version).public) for each in found}
    assert {name: installed[name] for name in declared} == declared


def test_it_trains_and_serves_from_a_folder(cycle, tmp_path):
    cycle.on_storage(f"file://{tmp_path}/storage", "folder")


def test_it_serves_from_s3(cycle, tmp_path, monkeypatch):
    server = SeaweedServer(tmp_path)
    use_only(server, monkeypatch)
    with server:
        cycle.on_storage(server.new_url(), "s3")
