"""The manual's examples run as printed, its links lead somewhere, and it names every setting."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from pasbr.client import Client
from pasbr.service.settings import ServiceSettings
from pasbr.training.settings import PRESETS
from support.processes import PASBR, Service, environment, eventually, free_port

ROOT = Path(__file__).parents[1]
PAGES = {name: ROOT / name for name in ("README.md", "CHANGELOG.md", "benchmarks/README.md")}
PAGES |= {page.name: page for page in sorted((ROOT / "docs").glob("*.md"))}
EXPORTS = ROOT / "tests" / "data" / "readers" / "exports"
ON_AN_EXPORT = "README.md", "quickstart.md"
CHANGE_THE_MODEL = "experiments.md", "retraining.md"  # the other pages share one service
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Any failure ends the script, an HTTP error included.
STRICT_SHELL = 'set -euo pipefail; curl() { command curl --silent --show-error --fail-with-body "$@"; }\n'


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def code_of(name):
    return "".join(code for _, code in EXAMPLE.findall(text_of(name)))


def run(language, code, folder, variables):
    command = [sys.executable, "-c", code] if language == "python" else ["bash", "-c", STRICT_SHELL + code]
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"


def shell_variables(**settings):
    variables = environment(device="cpu", **settings)
    return variables | {"PATH": f"{Path(PASBR).parent}:{variables['PATH']}"}


@contextmanager
def demo_in(folder, demo_home):
    with Service(shutil.copytree(demo_home, folder / "pasbr-demo"), admin_key=None) as service:
        yield folder, service


@pytest.fixture(scope="module")
def shared_demo(demo_home, tmp_path_factory):
    with demo_in(tmp_path_factory.mktemp("manual"), demo_home) as demo:
        yield demo


@pytest.fixture
def own_demo(demo_home, tmp_path):
    with demo_in(tmp_path, demo_home) as demo:
        yield demo


@pytest.mark.parametrize("name", [name for name in PAGES if name not in ON_AN_EXPORT and code_of(name)])
def test_a_page_s_examples_run_against_the_demo(name, request):
    if "dgl" in code_of(name):
        pytest.importorskip("pasbr.model.dgl_graphs", reason="The dgl extra is not installed.")
    folder, service = request.getfixturevalue("own_demo" if name in CHANGE_THE_MODEL else "shared_demo")
    examples = EXAMPLE.findall(text_of(name).replace("http://127.0.0.1:8000", service.url))
    variables = shell_variables(port=service.settings["port"])
    run("sh", "".join(code for language, code in examples if language == "sh"), folder, variables)
    for code in (code for language, code in examples if language == "python"):
        run("python", code, folder, variables)


def test_the_quickstart_leads_from_an_export_to_linked_recommendations(tmp_path):
    for kind in ("products", "orders"):
        shutil.copy(EXPORTS / f"shopify-{kind}.csv", tmp_path / f"{kind}_export.csv")
    port = free_port()
    code = code_of("quickstart.md").replace(":8000", f":{port}")
    before, serve, after = re.split(r"^(.*pasbr serve)\n", code, flags=re.MULTILINE)
    variables, log = shell_variables(port=port, workers=1), tmp_path / "serve.log"
    run("sh", before, tmp_path, variables)
    with (
        log.open("w") as output,
        subprocess.Popen(["env", *serve.split()], cwd=tmp_path, env=variables, stderr=output) as server,
    ):
        try:
            eventually(lambda: "Serving on" in log.read_text())
            run("sh", after, tmp_path, variables)
            with Client(f"http://127.0.0.1:{port}", trust_env=False) as client:
                eventually(lambda: client.similar("JUG-L").items[0].url == "/products/wool-sock")
        finally:
            server.terminate()


def test_the_readme_s_commands_are_the_quickstart_s():
    for line in code_of("README.md").splitlines():
        assert f"{line.partition('#')[0].strip()}\n" in code_of("quickstart.md")


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(name)):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_setting_is_documented():
    variables = {f"PASBR_{name.upper()}" for name in ServiceSettings.model_fields}
    assert variables <= set(re.findall(r"PASBR_\w+", text_of("configuration.md")))
    default = PRESETS["default"]
    keys = default.model.model_dump().keys() | default.fit.model_dump().keys()
    assert keys <= set(re.findall(r"`(\w+)`", text_of("model.md")))
