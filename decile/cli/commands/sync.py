"""`decile sync`"""

from contextlib import suppress

from config.errors import LedgerError
from decile.cli.options import HERE, HomeOption, JsonOption
from decile.cli.terminal import emit, note, progress, say
from decile.experiment.inputs import record_overrides
from decile.home import Home
from decile.live.syncing import sync_home


def sync(home: HomeOption = HERE, json: JsonOption = False) -> None:
    found = Home.at(home)
    with suppress(LedgerError):  # A damaged ledger must not stop the data from being updated.
        if (journal := found.journal()).state.frozen:
            record_overrides(found, journal)
    result = sync_home(found, found.clock.now(), progress)
    for warning in result.warnings:
        note(f"Warning: {warning}")
    if json:
        emit(result)
        return
    say(f"{found.market_folder} has prices through {result.last_day}.")
    say(
        f"{result.listings:,} listings ({result.listed:,} still listed, {result.added:,} new) and "
        f"{result.price_rows:,} prices. Requests: "
        f"{', '.join(f'{count:,} to {service}' for service, count in result.requests.items())}."
    )
    say("Next: `decile check` lists suspect prices, and the heavily traded stocks that are left out.")
