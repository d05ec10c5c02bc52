"""`decile status`"""

from collections.abc import Mapping
from functools import cache
from typing import Annotated

import typer
from msgspec.structs import asdict

from config.formats import dollars, moment, plural
from decile.analytics.candidate_status import CandidateStatus, read_candidate_statuses
from decile.analytics.history import sum_equity_unconfirmed
from decile.analytics.wording import describe_breaches, describe_ledger_state, describe_unconfirmed
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.terminal import emit, label_synthetic, print_list, say, table
from decile.home import Home
from decile.snapshot.record import DaemonState, Snapshot
from decile.snapshot.taking import take_snapshot


def status(
    home: HomeOption = HERE,
    health: Annotated[
        bool, typer.Option("--health", help="Exit with 1 unless all is well, for monitors.")
    ] = False,
    json: JsonOption = False,
) -> None:
    opened_home = Home.at(home)
    read_journal = cache(opened_home.reading)
    now = take_snapshot(opened_home, read_journal)
    candidates = read_candidate_statuses(opened_home, read_journal().state) if now.readable else None
    unconfirmed = sum_equity_unconfirmed(read_journal()) if now.readable else None
    if json:
        emit(asdict(now) | {"candidates": candidates, "unconfirmed": unconfirmed})
    else:
        print_status(now)
        for sentence in describe_unconfirmed("The equity", unconfirmed or 0.0):
            say(sentence)
        _print_candidates(candidates or {})
    if (health and not now.healthy) or not (now.readable or now.halts):
        raise typer.Exit(1)


def print_status(now: Snapshot) -> None:
    label_synthetic(now.synthetic)
    rows = [
        ["Running?", now.activity.answer],
        [
            "Trading",
            "HALTED" if now.halts else "allowed" if now.readable else "stopped by the damaged ledger",
        ],
        *(["Halt", f"{halt.trip}, by {halt.by} at {moment(halt.at)}: {halt.reason}"] for halt in now.halts),
        *(["Problem", problem] for problem in now.problems),
        *(["In question", reason] for reason in now.questions),
        *(["Look at", concern] for concern in now.concerns),
        ["Daemon", _daemon(now.daemon)],
    ]
    if now.spec_hash:
        rows.append(["Experiment", f"{now.experiment}, spec {now.spec_hash[:12]}, frozen on {now.frozen_on}"])
    if now.source:
        when = f"at the close of {now.marked_on}" if now.marked_on else "as it opened"
        rows.append(["Equity", f"{dollars(now.equity)} ({now.source}) {when}"])
        is_confirmed = not (now.open_orders or now.needs_order_recovery)
        counts = f"{plural(now.positions or 0, 'position')}, 0 open orders. " if is_confirmed else ""
        rows.append(["Book", f"{counts}{now.holding}"])
    elif not now.readable:
        rows.append(["Book", "Unknown"])
    if now.gate:
        rows.append([f"Gate {now.month}", now.gate.reason])
    if now.data_through:
        rows.append(["Data", f"through {now.data_through}, {now.data_age_days} days old"])
    if now.undelivered_alerts:
        rows.append(["Alerts", f"{now.undelivered_alerts} waiting for a daemon to deliver them"])
    table(["", ""], [*rows, ["Last step", now.last_step], ["Next step", now.next_step]])
    say()


def _print_candidates(candidates: Mapping[str, CandidateStatus]) -> None:
    print_list(
        ["Candidate", "Status", "Ledger", "Tracked to"],
        [
            [name, candidate.status, candidate.state, candidate.tracked_to or "unknown"]
            for name, candidate in candidates.items()
        ],
    )
    for name, candidate in candidates.items():
        sentences = describe_ledger_state(f"Candidate {name}", candidate.state, candidate.problem)
        sentences += describe_breaches(f"Candidate {name}", candidate.limit_breaches or [])
        if candidate.ungated_limit_breaches != candidate.limit_breaches:
            twin_breaches = candidate.ungated_limit_breaches or []
            sentences += describe_breaches(f"The ungated twin of candidate {name}", twin_breaches)
        sentences += [f"Candidate {name}: {warning}" for warning in candidate.leak_warnings or []]
        for sentence in sentences:
            say(sentence)


def _daemon(daemon: DaemonState) -> str:
    state = "stalled" if daemon.stalled else {True: "up", False: "not up", None: "unknown"}[daemon.running]
    if daemon.busy_since:
        return f"{state}, in a tick since {moment(daemon.busy_since)}"
    return f"{state}, last tick {moment(daemon.last_tick)}" if daemon.last_tick else f"{state}, no tick yet"
