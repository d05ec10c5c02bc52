"""The verdicts, and the words for them."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from config.formats import plural
from decile.analytics.findings import (
    BAD,
    TITLES,
    judge_periods,
    select_account_returns,
    select_shadow_returns,
)
from decile.analytics.periods import Period
from decile.report.formats import gain
from strategy.verdict import LEVEL, MIN_MONTHS, Finding, Verdict

REPLAY: dict[Finding, str] = {
    "no_months": "",
    "in_cash": "The replay stayed in cash.",
    "too_early": "The replay is inconclusive.",
    "working": "The replay made money, but is no forward test.",
    "weaker": "The replay made less than in sample, and is no forward test.",
    "fell_short": "The replay fell short of the in-sample returns.",
    "losing": "The replay lost money, beyond luck.",
}
OPEN: tuple[Finding, ...] = ("no_months", "in_cash", "too_early")


@dataclass(frozen=True)
class Judged(Verdict):
    """A verdict with its words."""

    title: str
    evidence: str
    wait: str


class Verdicts(Struct, frozen=True):
    account: Judged
    shadow: Judged


class VerdictReport(Struct, frozen=True, omit_defaults=True):
    headline: str
    tone: str
    detail: str
    level: float
    min_months: int
    paper: Verdicts | None = None
    replayed: Verdicts | None = None
    """Simulated months that were history when the strategy was frozen."""
    forward: Verdicts | None = None
    """Simulated months that began after it."""


def verdict_section(periods: Sequence[Period], experiments: int, *, frozen: bool) -> VerdictReport:
    """Only forward months can make the headline good. Bad news from the replay reaches it too."""
    level = LEVEL / max(experiments, 1)
    if not frozen:
        detail = (
            "A backtest shows the months on which the strategy was chosen, so it can't test it. "
            "Run `decile freeze`, then `decile track`."
        )
        return VerdictReport("In sample only: no evidence yet", "plain", detail, level, MIN_MONTHS)
    account = judge_periods(periods, experiments, select_account_returns)
    shadow = judge_periods(periods, experiments, select_shadow_returns)
    paper, forward, replayed = (
        Verdicts(_describe_verdict(account[name]), _describe_verdict(shadow[name]))
        for name in ("paper", "forward", "replayed")
    )
    words = _headline(paper.account, forward.account, replayed.account)
    return VerdictReport(*words, level, MIN_MONTHS, paper, replayed, forward)


def _describe_verdict(verdict: Verdict) -> Judged:
    title = TITLES[verdict.finding]
    return Judged(**vars(verdict), title=title, evidence=_evidence(verdict), wait=_wait(verdict))


def _headline(paper: Judged, forward: Judged, replayed: Judged) -> tuple[str, str, str]:
    """The headline, its tone and its detail. It is the paper account's, unless only simulated months have a say."""
    has_no_say = paper.finding == "no_months" or (paper.finding in OPEN and forward.finding in BAD)
    tested, where = (forward, "Since the freeze, in simulated fills") if has_no_say else (paper, "On paper")
    finding, replay = tested.finding, replayed.finding
    headline = TITLES["too_early" if finding in OPEN else finding]
    if warned := finding in OPEN and replay in BAD:
        headline += ", and the replay " + ("lost money" if replay == "losing" else "fell short")
    if finding == "no_months":
        detail = "Only whole months that began after the freeze are a forward test, and there is none yet."
    else:
        detail = f"{where}: {tested.evidence[0].lower()}{tested.evidence[1:]}"
    tone = "bad" if finding in BAD or warned else "good" if finding == "working" else "plain"
    return headline, tone, f"{detail} {REPLAY[replay]}".strip()


def _evidence(found: Verdict) -> str:
    if not found.months:
        return (
            f"{plural(found.cash_months, 'month')} in cash, and none invested." if found.cash_months else ""
        )
    cash = f" (and {found.cash_months:,} in cash)" if found.cash_months else ""
    text = f"A mean of {gain(found.mean, 2)} in {plural(found.months, 'invested month')}{cash}"
    if found.in_sample is not None:
        text += f", against {gain(found.in_sample, 2)} in sample"
    if found.low is None:
        return f"{text}. A conclusion takes at least {MIN_MONTHS}."
    return f"{text}. The true mean may lie anywhere from {gain(found.low, 2)} to {gain(found.high, 2)}."


def _wait(found: Verdict) -> str:
    if found.finding not in OPEN:
        return ""
    more = found.more_months
    if (found.in_sample or 0) > 0:
        text = f"{_more(more.at_in_sample)} at its in-sample Sharpe ratio"
    else:
        why = "was seldom invested" if found.in_sample is None else "made no money"
        text = f"{_more(more.at_sharpe_of_one)} at a Sharpe ratio of 1 (in sample it {why})"
    if found.low is not None:
        text += f"; {_more(more.at_pace, 'month')} at the pace so far"
    return f"{text[0].upper()}{text[1:]}."


def _more(months: int | None, noun: str = "more invested month") -> str:
    return "over a century" if months is None else f"about {plural(months, noun)}"
