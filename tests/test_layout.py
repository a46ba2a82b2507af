"""The wheel has every file, and the command starts quickly. `make lint` checks the direction of imports."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = "cli", "client", "common", "data", "demo", "home", "model", "service", "training"


def test_the_wheel_gets_every_package_and_every_file():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    files = {
        path for name in PACKAGES for path in (ROOT / name).rglob("*.*") if path.suffix not in (".pyc", "")
    }
    packed = set()
    for package in setuptools["packages"]:
        data = setuptools["package-data"]
        for pattern in ["*.py", *data.get("*", []), *data.get(package, [])]:
            packed |= set(ROOT.joinpath(*package.split(".")[1:]).glob(pattern))
    assert files - packed == set()
    assert all(ROOT.joinpath(*package.split(".")[1:]).is_dir() for package in setuptools["packages"])


def test_the_command_starts_without_its_heavy_libraries():
    code = "import sys, pasbr.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "duckdb", "fastapi", "onnxruntime"} & set(loaded)
