import io
import json
import subprocess
import sys
from contextlib import contextmanager

from rich.console import Console
from typer.testing import CliRunner

from pasbr.cli.main import app
from pasbr.cli.output.progress import TerminalReporter
from pasbr.cli.output.summary import print_summary
from pasbr.common.progress import Reporter
from pasbr.data.readers import read_log

LOG = "session,[/bold]\n1,a\n1,b\n2,a\n2,\n"


def test_json_output(write):
    result = CliRunner().invoke(app, ["inspect", str(write(LOG)), "--column", "item=2", "--json"])
    summary = json.loads(result.stdout)
    assert [summary[key] for key in ("events", "sessions", "items", "dropped")] == [3, 2, 2, {"no_item": 1}]


def test_the_printed_summary_shows_names_as_they_are(read):
    console = Console(file=io.StringIO(), width=100)
    print_summary(read(LOG, item="2").summary, console)
    assert "item = [/bold]" in console.file.getvalue()
    assert "1: no item id (line 5)" in console.file.getvalue()


def test_each_step_is_reported_with_its_progress(write):
    finished = {}

    class Recorder(Reporter):
        @contextmanager
        def task(self, label, fraction=None):
            yield
            finished[label] = fraction() if fraction else None

    read_log([write(LOG, "1.csv"), write(LOG, "2.csv")], columns={"item": "2"}, reporter=Recorder())
    assert finished["Opening file 1 of 2"] == finished["Opening file 2 of 2"] == 1
    assert list(finished)[-3:] == ["Checking rows", "Grouping sessions", "Reading the log"]


def test_a_terminal_shows_progress(write):
    screen = io.StringIO()
    reporter = TerminalReporter(Console(file=screen, force_terminal=True, force_interactive=True))
    read_log([write(LOG)], columns={"item": "2"}, reporter=reporter)
    assert "Loading file 1 of 1" in screen.getvalue()


def test_the_reader_needs_no_torch_and_no_rich():
    check = "import sys, pasbr.data.readers; sys.exit('torch' in sys.modules or 'rich' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_an_items_file_alone(write):
    arguments = ["inspect", "--items", str(write("sku,cost,brand,weight\na,9.5,Acme,3\n"))]
    shown = CliRunner().invoke(app, [*arguments, "--column", "items.price=cost"]).stdout
    assert "a: price = 9.5, brand = Acme" in shown and "Not used   weight" in shown
    catalogue = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["catalogue"]
    assert catalogue["sample"] == [{"item_id": "a", "brand": "Acme"}]
    assert catalogue["unused_columns"] == ["cost", "weight"]


def test_what_was_understood_is_shown_and_no_click_is_stored(exports, read):
    files = [exports / "shopify-orders.csv", exports / "shopify-products.csv"]
    result = CliRunner().invoke(app, ["inspect", str(files[0]), "--items", str(files[1])])
    shown = " ".join(result.stdout.split())
    assert "Platform Shopify orders" in shown and "Not used Total" in shown
    assert "JUG-L (purchase), wool-sock (purchase)" in shown and "has 3 of the log's 3 items" in shown
    assert "sample_sessions" not in read(files[0]).summary
