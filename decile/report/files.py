"""The page as saved files."""

from collections.abc import Mapping
from pathlib import Path

from config.files import write_atomically
from decile.home import Home
from decile.report.document import Report, report_document
from decile.report.keeping import KeepingHome
from decile.report.page import render_diagnosis, render_page
from decile.research.diagnose import Diagnosis


def write_page(document: Report, path: Path, links: Mapping[int, str] | None = None) -> Path:
    """Save one page. `links` has the address of each experiment's page."""
    write_atomically(path, render_page(document, links or {}).encode(errors="replace"))
    return path


def write_diagnosis(found: Diagnosis, path: Path) -> Path:
    write_atomically(path, render_diagnosis(found).encode(errors="replace"))
    return path


def write_reports(
    home: Home, experiment: int | None = None, *, backtest: bool = False, research: bool = False
) -> tuple[Report, Path]:
    """Save the page that was asked for in the home, under a name of its own, with the pages that it links to.

    `report.html` is always the current experiment's, or before any freeze the latest backtest's.
    """
    keeping = KeepingHome(home.path, home.clock)
    document = report_document(keeping, experiment, backtest=backtest, research=research)
    current, shown = document.status.experiment or 0, document.record.experiment if document.record else None
    links = {n: "report.html" if n == current else f"report-{n}.html" for n in range(1, current + 1)}
    for number, name in links.items():
        if number != shown and (shown == current or not (home.path / name).exists()):
            write_page(report_document(keeping, number), home.path / name, links)
    name = links[shown] if shown else "report-backtest.html" if current else "report.html"
    return document, write_page(document, home.path / name, links)
