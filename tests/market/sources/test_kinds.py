import pytest

from market.sources.companies import Company
from market.sources.kinds import classify
from market.sources.manifest import Filer, Listing
from market.sources.sec import Profile


@pytest.mark.parametrize(
    ("symbol", "name", "profile", "kind"),
    [
        ("ACME", "Acme Inc. Class A Common Stock", Profile(kind="common"), "common"),
        ("ACMEL", "Acme Inc.", Profile(kind="common"), "common"),
        ("UNT", "Unit Corporation", Profile(kind="common"), "common"),
        ("PFB", "Preferred Bank", Profile(), "common"),
        ("OLD", "Old Inc. Common Stock When Issued", Profile(kind="common"), "common"),
        (
            "FAR",
            "Far Ltd American Depositary Shares, each with the right to 2",
            Profile(kind="common"),
            "adr",
        ),
        ("FAR", "Far Ltd Ordinary Shares", Profile(kind="foreign"), "foreign"),
        ("BOND", "Acme Income Trust", Profile(kind="fund"), "fund"),
        ("GOLD", "Acme Gold Trust", Profile(sic=6221, kind="common"), "fund"),
        ("IDX", "Acme 500 ETF", Profile(), "fund"),
        ("ACMEP", "Acme Inc.", Profile(kind="common"), "other"),
        ("ACME.PRA", "Acme Inc.", Profile(kind="common"), "other"),
        ("ACME.U", "Acme Inc.", Profile(kind="common"), "other"),
        ("ACB", "Acme Inc. 5.35% Global Notes", Profile(kind="common"), "other"),
        ("ACW", "Acme Inc. Warrant", Profile(kind="common"), "other"),
        ("PIPE", "Pipe Partners L.P.", Profile(kind="common"), "other"),
    ],
)
def test_kinds(symbol, name, profile, kind):
    found, why = classify(Listing("id", symbol, name, filers=(Filer(7),)), Company(profile), {"ACME": 7})
    assert (found, bool(why)) == (kind, kind != "common")
