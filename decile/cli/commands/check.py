"""`decile check`"""

from typing import Annotated

import typer

from config.errors import ServiceError
from config.formats import percent
from config.spec import CUTOFF
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.terminal import emit, label_synthetic, note, print_list, say, table
from decile.home import Home
from decile.live.alerts import AppriseNotifier
from decile.operations import check as checking

SHOWN = 10


def check(
    home: HomeOption = HERE,
    everything: Annotated[bool, typer.Option("--all", help=f"Every row, not the first {SHOWN}.")] = False,
    alert: Annotated[bool, typer.Option("--alert", help="Also send a test alert.")] = False,
    json: JsonOption = False,
) -> None:
    place = Home.at(home)
    document = checking.check(place)
    if json:
        emit(document)
    else:
        _print(document, None if everything else SHOWN)
    if alert:
        _send_test_alert(place)
    if problems := [finding for finding in document.findings if finding.level == "problem"]:
        note(f"Not ready: {problems[0].text}")
        raise typer.Exit(problems[0].exit_code)


def _send_test_alert(home: Home) -> None:
    failures = AppriseNotifier(home.secrets).send_to_each("Decile: a test", "Alerts reach this address.")
    causes = " ".join(f"{failure}." for failure in dict.fromkeys(failures) if failure)
    if None not in failures:
        raise ServiceError(f"The test alert was not delivered. {causes or 'Set DECILE_ALERT_URLS.'}")
    if causes:
        note(causes)


def _print(document: checking.Readiness, shown: int | None) -> None:
    label_synthetic(document.synthetic)
    if data := document.data:
        say(f"{data.listings:,} listings, {data.common:,} of them common stocks.")
        say(f"The latest universe has {document.universe:,}.")
        print_list(
            ["Characteristic", "Coverage in sample", "Now"],
            [
                [name, percent(document.coverage_in_sample.get(name), 0), percent(share, 0)]
                for name, share in document.coverage.items()
            ],
        )
        for title, is_fall in (("Suspect", False), ("Unexplained fall", True)):
            suspects = [each for each in data.suspects if (each.kind == "large fall") == is_fall]
            rows = [[each.symbol, each.day, each.kind, each.detail] for each in suspects]
            print_list([title, "Day", "Kind", ""], rows, shown)
        print_list(["Heavily traded, left out", "Why"], [[e.symbol, e.reason] for e in data.left_out], shown)
        print_list(
            ["Estimated market cap", "Why"], [[e.symbol, e.reason] for e in data.estimated_caps], shown
        )
        print_list(["From the last sync"], [[warning] for warning in data.sync_warnings], shown)
        if sealed := document.sealed:
            say(
                f"\nSealed until `decile freeze`: {sealed.suspects:,} suspect day(s) after {CUTOFF}, and "
                f"{sealed.left_out:,} heavily traded listing(s) that the latest universe leaves out."
            )
        say(f"\nSurvivorship. {data.survivorship}\n")
    table(["", "", ""], [[each.area, each.level, each.text] for each in document.findings])
    if document.ready:
        say("\nReady.")
