"""The report as one HTML file that needs nothing else."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from ...model.bundle import Manifest
from ..evaluation.metrics import CUTOFFS
from ..templates import templates_in
from .axes import Axis
from .verdict import MIN_GROUP_SESSIONS, NAMES, doubt, findings


def write_report(path: Path, manifest: Manifest, sections: Sequence[Markup] = ()) -> None:
    """`sections` are further `<section>` elements, which follow the model's own."""
    environment = templates_in(Path(__file__).parent)
    environment.filters |= {"thousands": "{:,}".format, "tenths": "{:.1f}".format}
    shared = {"axis": Axis.around, "names": NAMES, "min_sessions": MIN_GROUP_SESSIONS}
    environment.globals.update(shared)
    page = environment.get_template("report.html").render(
        manifest=manifest,
        metrics=manifest.metrics,
        doubt=doubt(manifest.metrics),
        findings=findings(manifest.metrics),
        cutoffs=CUTOFFS,
        sections=sections,
    )
    path.write_text(page, encoding="utf-8")
