import io
import json
import subprocess
import sys

from rich.console import Console
from typer.testing import CliRunner

from pasbr.cli.main import app
from pasbr.cli.output.summary import print_summary
from pasbr.data.readers import logs, read_log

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


def test_a_long_read_shows_progress(write, monkeypatch):
    monkeypatch.setattr(logs, "_QUIET_SECONDS", 0)
    console = Console(file=io.StringIO())
    read_log([write(LOG)], columns={"item": "2"}, console=console)
    assert "100%" in console.file.getvalue()


def test_the_reader_needs_no_torch():
    check = "import sys, pasbr.data.readers; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
