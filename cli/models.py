"""`pasbr models`. A running service follows each change within seconds."""

from typing import Annotated, Any

import typer
from rich.table import Table

from ..common.errors import PasbrError
from .options import DEFAULT_HOME, AsJson, HomeFolder, StorageUrl, print_json, stderr, stdout
from .serve import RedisUrl

models = typer.Typer(name="models", help="List, promote and compare model versions.", no_args_is_help=True)

ROLES = {"live": "live", "pinned": "pinned", "predecessor": "previous", "rolled_back": "rolled back"}
ARM_COLUMNS = {
    "sessions": ("Sessions", ","),
    "orders": ("Orders", ","),
    "conversion": ("Buying %", ".2f"),
    "revenue": ("Revenue", ",.2f"),
    "revenue_per_session": ("A session", ",.3f"),
    "order_value": ("An order", ",.2f"),
}


def _row(entry: dict[str, Any]) -> list[str]:
    roles = [label for key, label in (ROLES | {"demo": "demo"}).items() if entry.get(key)]
    roles += [] if entry["readable"] else ["unreadable"]
    figures, gate = entry.get("validation") or {}, entry.get("gate")
    verdict = "" if not gate else "passed" if gate["passed"] else " ".join(["Failed.", *gate["reasons"]])
    return [
        entry["version"],
        ", ".join(roles),
        *(str(figures.get(key, "")) for key in ("hr@20", "mrr@20")),
        verdict,
    ]


@models.command("list")
def list_models(as_json: AsJson = False, home: HomeFolder = DEFAULT_HOME, storage: StorageUrl = None) -> None:
    """Every version, oldest first."""
    from ..home import open_home
    from ..home.registry import list_versions

    opened = open_home(home, storage)
    listing = list_versions(opened)
    if as_json:
        print_json(listing)
        return
    table = Table("Version", "Role", "HR@20", "MRR@20", "Gate")
    table.columns[0].no_wrap = True
    for entry in listing:
        table.add_row(*_row(entry))
    stdout.print(table if listing else f"There is no model in {storage or home}.")
    if running := opened.releases().experiment:
        stdout.print(f"Experiment: {running.version} gets {100 * running.share:g}% of the sessions.")


@models.command()
def promote(version: str, home: HomeFolder = DEFAULT_HOME, storage: StorageUrl = None) -> None:
    """Make a version live, whatever the gate said."""
    from ..home import open_home

    open_home(home, storage).promote(version)
    stderr.print(f"Model {version} is live.")


@models.command()
def rollback(
    source: Annotated[str | None, typer.Option("--from", help="Refuse unless this version is live.")] = None,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Return to the version that was live before this one."""
    from ..home import open_home

    stderr.print(f"Model {open_home(home, storage).roll_back(source)} is live again.")


@models.command()
def pin(home: HomeFolder = DEFAULT_HOME, storage: StorageUrl = None) -> None:
    """Keep training from replacing the live model."""
    from ..home import open_home

    opened = open_home(home, storage)
    opened.pin(True)
    stderr.print(f"Model {opened.live_version()} is pinned.")


@models.command()
def unpin(home: HomeFolder = DEFAULT_HOME, storage: StorageUrl = None) -> None:
    """Let training replace the live model again."""
    from ..home import open_home

    opened = open_home(home, storage)
    opened.pin(False)
    stderr.print(f"Model {opened.live_version()} is no longer pinned.")


@models.command()
def experiment(
    version: Annotated[
        str | None,
        typer.Argument(help="A version; `popular`; or `external`, for the shop's own recommender or none."),
    ] = None,
    share: Annotated[float, typer.Option(help="The share of sessions that it gets; 0 stops.")] = 0.1,
    stop: Annotated[bool, typer.Option("--stop", help="End the experiment.")] = False,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Send a stable share of sessions to another version, or to a control."""
    from ..home import open_home

    if stop or not share:
        open_home(home, storage).stop_experiment()
        stderr.print("Every session gets the live model.")
    elif version is None:
        raise PasbrError("Name a version, `popular` or `external`, or give --stop.")
    else:
        open_home(home, storage).start_experiment(version, share)
        stderr.print(f"{version} gets {100 * share:g}% of the sessions. See `pasbr models verdict`.")


def _rate(rate: dict[str, Any]) -> str:
    return f"{rate['percent']:.2f}" + (
        " ({:.2f}–{:.2f})".format(*rate["interval"]) if rate["interval"] else ""
    )


@models.command()
def results(
    days: Annotated[
        int | None, typer.Option(min=1, max=36500, help="The last calendar days, in UTC.")
    ] = None,
    as_json: AsJson = False,
    redis: RedisUrl = None,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Click-through, conversion and revenue for each version and placement."""
    from ..home import open_home
    from ..service.experiments.rates import current_results
    from ..service.settings import load_settings

    open_home(home, storage).open()
    rows = current_results(load_settings(home=home, storage=storage, redis=redis), days)
    if as_json:
        print_json(rows)
        return
    tables: dict[str | None, Table] = {}
    for row in rows:
        title = f"Experiment of {row['experiment']}" if row["experiment"] else "Outside experiments"
        title += f", while {row['live_version']} was live" if row["live_version"] else ""
        headers = "Placement", "Version", "Replies", "Click-through", "Conversion", "Revenue"
        table = Table(
            *headers, title=title, caption="Rates in %, with 95% intervals", box=None, pad_edge=False
        )
        table = tables.setdefault(title, table)
        table.columns[1].no_wrap = True
        figures = _rate(row["click_through"]), _rate(row["conversion"]), f"{row['revenue']:,.2f}"
        # Shoppers' pages name the placements, and could name one with a terminal's escape codes.
        table.add_row(repr(row["placement"] or "")[1:-1], row["version"], f"{row['replies']:,}", *figures)
    stdout.print(*tables.values() or ["No recommendation has been served yet."])


@models.command()
def verdict(
    as_json: AsJson = False,
    redis: RedisUrl = None,
    home: HomeFolder = DEFAULT_HOME,
    storage: StorageUrl = None,
) -> None:
    """Which arm of the running or last experiment earns more."""
    from ..home import open_home
    from ..service.experiments.verdict import current_report
    from ..service.settings import load_settings

    open_home(home, storage).open()
    report = current_report(load_settings(home=home, storage=storage, redis=redis))
    if as_json:
        print_json(report)
        return
    if report["arms"]:
        state = "running" if report["running"] else "ended"
        title = f"{report['version']} on {100 * report['share']:g}% since {report['started'][:10]}, {state}"
        table = Table("Arm", *(header for header, _ in ARM_COLUMNS.values()), title=title)
        for arm in report["arms"]:
            cells = (
                "" if arm[key] is None else format(arm[key], form) for key, (_, form) in ARM_COLUMNS.items()
            )
            table.add_row(arm["arm"], *cells)
        stdout.print(table)
    stdout.print(report["summary"])
    for warning in report.get("warnings", ()):
        stdout.print(f"Warning: {warning}")
