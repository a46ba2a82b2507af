"""The report as one HTML file that needs nothing else."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from ...model.bundle import Manifest
from ..evaluation.metrics import CUTOFFS
from ..templates import templates_in
from .axes import Axis
from .comparison import comparisons
from .verdict import MIN_GROUP_SESSIONS, NAMES, caveat, findings, started_warm


def _with_code(sentence: str) -> Markup:
    """Escaped, with each `command` as code."""
    parts = enumerate(sentence.split("`"))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts
    )


def write_report(path: Path, manifest: Manifest, sections: Sequence[Markup] = ()) -> None:
    """`sections` are further `<section>` elements, which follow the model's own."""
    environment = templates_in(Path(__file__).parent)
    environment.filters |= {"thousands": "{:,}".format, "tenths": "{:.1f}".format, "with_code": _with_code}
    shared = {"axis": Axis.around, "names": NAMES, "min_sessions": MIN_GROUP_SESSIONS}
    environment.globals.update(shared)
    page = environment.get_template("report.html").render(
        manifest=manifest,
        metrics=manifest.metrics,
        caveat=caveat(manifest),
        started_warm=started_warm(manifest),
        comparisons=comparisons(manifest.gate),
        findings=findings(manifest.metrics),
        cutoffs=CUTOFFS,
        sections=sections,
    )
    path.write_text(page, encoding="utf-8")
