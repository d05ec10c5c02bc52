"""The `decile` command."""

import gc
import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from config.errors import BadInputError, DecileError
from config.inputs import replace_invalid_characters

YOUNG_OBJECTS = 50_000
"""Between two collections. A ledger is many objects and few cycles, and Python's 700 costs a tenth of the time."""

COMMANDS = {
    "Start": {
        "demo": "Run a synthetic market from set-up to report, with no keys and no network.",
        "init": "Make a home with a commented decile.toml.",
        "sync": "Bring the market folder up to date from Alpaca, the SEC and Ken French's library.",
        "import": "Turn vendors' downloads and French's files into a market folder.",
        "check": "Is this home ready? Settings, data, keys and account.",
        "drill": "Rehearse the paper broker with one share, and check each reply.",
    },
    "Research": {
        "regimes": "Scan the factors for breaks.",
        "plan": "Show a month's decision, sending nothing.",
        "backtest": "Simulate the strategy in sample.",
        "diagnose": "Is a signal any good? A characteristic's or a model's tear sheet, in sample.",
        "compare": "Set every model's alpha against its cost, in sample.",
        "explain": "Show what the models picked in a month, or why a stock is long, short or out.",
    },
    "Out of sample": {
        "freeze": "Fix the spec, or a candidate beside it, and unseal the period after the cutoff.",
        "promote": "Make a candidate the traded strategy.",
        "retire": "Stop tracking a candidate, and keep its record.",
        "upgrade": "Carry the frozen experiment over to this release's method.",
        "track": "Replay the frozen strategy from the cutoff to the latest data.",
        "run": "Trade unattended.",
        "status": "Show the state, the last and next step, equity and the gate.",
    },
    "Kill switch": {
        "halt": "Stop trading now.",
        "review": "Show what a decision to resume needs.",
        "accept": "Accept a named difference from the broker, on the record.",
        "resume": "End a halt.",
        "flatten": "Halt, and close every position.",
    },
    "The record": {
        "report": "Write the review page as one HTML file.",
        "serve": "Serve the review page live, with the kill switch.",
        "export": "Write fills, positions, forecasts or another table as CSV or Parquet.",
        "verify": "Check the ledger's hash chain and its books.",
        "backup": "Archive all that the home can't rebuild, without keys.",
        "restore": "Put an archive, or a copy of the ledger, in place. The home starts halted.",
    },
}


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit: 0 done, 1 failed, 2 bad input, 3 refused."""
    # On our small matrices, BLAS's idle threads only spin. This must be set before NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps about 100 MB after the prices have been read.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(YOUNG_OBJECTS)
    words = _home_last(sys.argv[1:] if arguments is None else arguments)
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_decile)
    for panel, commands in COMMANDS.items():
        for name, summary in commands.items():
            # Importing every command would cost `halt` seconds.
            function = _validate_text_arguments(_load(name)) if words[:1] == [name] else _not_called
            app.command(name, help=function.__doc__ or summary, rich_help_panel=panel)(function)
    try:
        app(words, prog_name="decile")
    except DecileError as error:
        _fail(str(error), error.exit_code)
    except UnicodeEncodeError as error:
        # Most paths work with any bytes, so only the library that needs UTF-8 can reject one.
        line_start = error.object.rfind("\n", 0, error.start) + 1
        _fail(_describe_invalid_text("A path or value", error.object[line_start:].partition("\n")[0]), 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.", 1)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from config.spec import METHOD_VERSION

        print(f"decile {version('decile')} (method {METHOD_VERSION})")
        raise typer.Exit


def _decile(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Monthly long-short paper trading. Start with `decile demo`."""


def _load(name: str) -> Callable[..., None]:
    name += "_" * iskeyword(name)
    function: Callable[..., None] = getattr(import_module(f"decile.cli.commands.{name}"), name)
    return function


def _validate_text_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """`command`, rejecting text that is not UTF-8. In `reason` such bytes are replaced, so that a halt never fails."""

    @wraps(command)
    def run_command(**arguments: object) -> None:
        if isinstance(reason := arguments.get("reason"), str):
            arguments["reason"] = replace_invalid_characters(reason)
        for value in arguments.values():
            for text in value if isinstance(value, list | tuple) else [value]:
                if isinstance(text, str) and text != replace_invalid_characters(text):
                    raise BadInputError(_describe_invalid_text("An argument", text))
        command(**arguments)

    return run_command


def _describe_invalid_text(subject: str, text: str) -> str:
    return f"{subject} has a byte that is not UTF-8: {replace_invalid_characters(text)[:200]}"


def _not_called() -> None:
    raise typer.BadParameter("put the command first")


def _home_last(words: list[str]) -> list[str]:
    """Lets `--home DIR` stand before the command as well as after it."""
    count = 2 if words[:1] == ["--home"] else 1 if words and words[0].startswith("--home=") else 0
    return words[count:] + words[:count]


def _fail(message: str, exit_code: int) -> None:
    from decile.cli.terminal import note

    note(f"{'Refused' if exit_code == 3 else 'Error'}: {message}")
    sys.exit(exit_code)
