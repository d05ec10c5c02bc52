"""The SEC's EDGAR: tickers, company records, facts and the index of filings."""

import re
from datetime import date

import msgspec

from config.errors import BadInputError
from config.sync import SyncSettings
from market.sources.facts import DOMESTIC_FORMS, FOREIGN_FORMS, CompanyFacts, Facts, extract_facts
from market.sources.http import CallError
from market.sources.service import Service

EMAIL = re.compile(r"[A-Za-z0-9._%+'-]{1,64}@([A-Za-z0-9-]{1,63}\.)+[A-Za-z0-9-]{2,63}")
REPORT_FORMS = (*DOMESTIC_FORMS, *FOREIGN_FORMS)
FILER_KINDS = (
    dict.fromkeys(DOMESTIC_FORMS, "common")
    | dict.fromkeys((*FOREIGN_FORMS, "F-1"), "foreign")
    | dict.fromkeys(("N-CSR", "N-CSRS", "N-CEN", "NPORT-P", "485BPOS"), "fund")
)
DEVELOPMENT_COMPANY = "814-"
"""Business development companies are funds that file 10-Ks, under file numbers that start so."""
TICKER_IN_DOCUMENT = re.compile(r"([a-z]{1,5})-(?:10-?[kq]_?)?20\d\d")
"""Reports are commonly named like `aapl-20250927.htm`, which outlasts the ticker's place in the SEC's list."""
INDEX_ROW = re.compile(r"^(\d+)\|[^|\n]*\|([^|\n]*)\|(\d{4}-\d\d-\d\d)\|", re.MULTILINE)


class Profile(msgspec.Struct, frozen=True):
    names: list[str] = []
    """The present one first."""
    sic: int | None = None
    kind: str | None = None
    """`common`, `foreign` or `fund`, by the forms that it files."""
    reports: list[tuple[date, str]] = []
    """Oldest first: when each recent report was filed, and the ticker in its file name, if any."""
    domestic: bool = False
    """It has filed a 10-K or 10-Q, which are the only reports that we take figures from."""

    @property
    def last_report(self) -> date | None:
        return self.reports[-1][0] if self.reports else None


class _Tickers(msgspec.Struct):
    fields: list[str]
    data: list[list[int | str | None]]


class _Recent(msgspec.Struct, rename="camel"):
    filing_date: list[date] = []
    form: list[str] = []
    file_number: list[str | None] = []
    primary_document: list[str | None] = []


class _Filings(msgspec.Struct):
    recent: _Recent


class _Name(msgspec.Struct):
    name: str


class _Submissions(msgspec.Struct, rename="camel"):
    name: str
    filings: _Filings
    sic: str | None = None
    former_names: list[_Name] = []


class _Point(msgspec.Struct, gc=False):
    cik: int
    val: float


class _Frame(msgspec.Struct):
    data: list[_Point]


class Edgar(Service):
    def __init__(self, email: str, settings: SyncSettings) -> None:
        if not EMAIL.fullmatch(email):
            raise BadInputError(
                f"{f'{email!r} is not a plain e-mail address' if email else 'There is no e-mail address'}, and "
                "the SEC asks for one. Set sync.email in decile.toml, or DECILE_SEC_EMAIL, like you@example.com."
            )
        advice = "It blocks a network that exceeds its rate limit: wait ten minutes, and check sync.email."
        headers = {"User-Agent": f"Decile {email}"}
        super().__init__("The SEC", settings, (1, 1 / settings.sec_per_second), headers, advice, "sec.gov")
        self._www, self._data = settings.sec_url, settings.sec_data_url

    def tickers(self) -> dict[str, int]:
        """Today's CIK for each symbol, with share classes spelled as Alpaca does: BRK.B."""
        table = self.json(f"{self._www}/files/company_tickers_exchange.json", _Tickers)
        rows = (dict(zip(table.fields, row, strict=False)) for row in reversed(table.data))
        return {
            str(row["ticker"]).replace("-", "."): cik
            for row in rows
            if row.get("ticker") and isinstance(cik := row.get("cik"), int)
        }

    def profile(self, cik: int) -> Profile:
        return _profile(self.json(f"{self._data}/submissions/CIK{cik:010}.json", _Submissions))

    def facts(self, cik: int) -> Facts:
        reply = self.json(f"{self._data}/api/xbrl/companyfacts/CIK{cik:010}.json", CompanyFacts)
        try:
            return extract_facts(reply)
        except msgspec.ValidationError:
            raise CallError(f"The SEC sent unreadable facts for CIK {cik}.") from None

    def assets(self, year: int) -> dict[int, float]:
        """Every filer's total assets near the year's end, as last restated: a directory, and no more."""
        frame = self.json(f"{self._data}/api/xbrl/frames/us-gaap/Assets/USD/CY{year}Q4I.json", _Frame)
        return {point.cik: point.val for point in frame.data}

    def reported(self, quarter: date) -> dict[int, date]:
        """When each company last filed a report in the quarter that starts on this day."""
        url = f"{self._www}/Archives/edgar/full-index/{quarter.year}/QTR{quarter.month // 3 + 1}/xbrl.idx"
        text = self.get(url, may_be_hidden=True).decode("latin-1")
        try:
            text.index("CIK|Company Name|Form Type|Date Filed|")
            rows = [(int(cik), form, date.fromisoformat(day)) for cik, form, day in INDEX_ROW.findall(text)]
        except ValueError:
            raise CallError("The SEC sent an unreadable index of filings.") from None
        return dict(sorted((cik, day) for cik, form, day in rows if form in REPORT_FORMS))


def _profile(reply: _Submissions) -> Profile:
    recent = reply.filings.recent
    columns = (recent.filing_date, recent.form, recent.file_number, recent.primary_document)
    kind, reports = None, []
    for filed, form, number, document in sorted(zip(*columns, strict=False), key=lambda row: row[0]):
        if form in FILER_KINDS:
            kind = "fund" if (number or "").startswith(DEVELOPMENT_COMPANY) else FILER_KINDS[form]
        if form in REPORT_FORMS:
            named = TICKER_IN_DOCUMENT.match((document or "").lower())
            reports.append((filed, named[1].upper() if named else ""))
    sic = int(reply.sic) if reply.sic and reply.sic.isdecimal() else 0
    names = [reply.name, *(former.name for former in reply.former_names)]
    return Profile(names, sic or None, kind, reports, not set(recent.form).isdisjoint(DOMESTIC_FORMS))
