"""The list of commands, and how a command starts and ends."""

import errno
import importlib
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NoReturn, TextIO

import typer

from riesz.cli import settings
from riesz.errors import InputError

# Each is the function of that name in the module of that name, which loads only when it is chosen.
COMMANDS = {
    "demo": "Run all three jobs on generated data, and draw them.",
    "study": "Find how a model's result varies, how likely a limit is, and which inputs matter.",
    "integrate": "Find the mean of a formula or a program over random inputs.",
    "design": "Choose where to run an expensive model.",
    "mean": "Find the mean and its interval from runs in a table.",
    "fit": "Learn to predict one column of a table from the others.",
    "predict": "Add a model's predictions and intervals to a table.",
    "invert": "Recover a distribution or a profile from a measured curve.",
    "lattice": "Construct a lattice rule.",
    "compress": "Stand for many rows by a few weighted ones.",
}
BAD_INPUT, INTERRUPTED = 2, 130
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# "-log(x)" is a formula, not the options -l -o -g. A space in front hides it from the parser.
NEGATED_FORMULA = re.compile(r"-(?!-|[ijnoht]$|[jn]\d+$|i\w+=|o[\w./]+$)")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit: 0 when done, 1 without convergence, 2 if it failed."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if arguments[0] in ("integrate", "study"):
        arguments = [f" {word}" if NEGATED_FORMULA.match(word) else word for word in arguments]
    os.environ["MPLBACKEND"] = "agg"
    # Being told to stop must end a running simulator, and save its runs, as Ctrl-C does.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    # A table that is piped on must keep its text, whatever the locale can show.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            try:
                if arguments[0] == "study":
                    arguments = settings.expanded(arguments)
                _application(arguments[0])(arguments, prog_name="riesz")
            finally:
                _flush(sys.stdout)
    except InputError as error:
        say(f"error: {error}")
    except OSError as error:
        if error.errno in NO_ROOM:
            say(
                f"error: Cannot write {error.filename or 'the output'}: {error.strerror}. Make "
                "room, or write to another disk."
            )
        else:
            say(f"error: {error}")
    except MemoryError:
        say("error: There is not enough memory for this job. Use fewer rows or points.")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    sys.exit(BAD_INPUT)


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    # A full disk under the notes must not cost the result.
    with suppress(OSError):
        try:
            print(message, file=sys.stderr)
        finally:
            _flush(sys.stderr)


def _flush(stream: TextIO | None) -> None:
    """Write what is waiting. If that fails, drop it, or Python would fail again as it exits."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError as error:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):  # A reader such as head may stop early.
            raise


def _application(chosen: str) -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback()(_riesz)
    for name, summary in COMMANDS.items():
        if name == chosen:
            module = importlib.import_module(f"riesz.cli.{name}")
            application.command(name)(getattr(module, name))
        else:
            application.command(name, short_help=summary)(lambda: None)
    return application


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"riesz {version('riesz')}")
        raise typer.Exit


def _riesz(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Integrals, regression and inverse problems, with error bars that hold.

    \b
    Start with:    riesz demo
    For examples:  riesz COMMAND --help
    """
