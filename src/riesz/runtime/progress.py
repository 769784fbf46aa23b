"""A progress bar on standard error, which stays out of sight on short or unattended runs."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from riesz.errors import InputError

# A run that ends sooner than this, in seconds, would only make the bar flicker.
PATIENCE = 1.5
# Seconds between drawings: lively on a screen, and sparing in a log file.
REDRAW_ON_SCREEN, REDRAW_IN_LOG = 0.25, 5.0


@dataclass
class Bar:
    """How far a job has come. Set the fields at any time; that costs no drawing."""

    total: int | None = None
    done: int = 0
    note: str = ""

    def advance(self, steps: int = 1) -> None:
        """Count more steps as done."""
        self.done += steps


@contextmanager
def track(
    title: str, progress: bool | None, *, total: int | None = None, unit: str = "steps"
) -> Iterator[Bar]:
    """Show how the work inside the block advances.

    Parameters
    ----------
    title : str
        What is being done.
    progress : bool or None
        True always shows the bar and False never does. None shows it once the work has lasted
        a while, if somebody is watching a terminal or a notebook.
    total : int, optional
        The number of steps, where it is known.
    unit : str
        What a step is, in the plural.

    Examples
    --------
    >>> with track("Adding", False, total=3) as bar:
    ...     bar.advance(2)
    >>> bar.done
    2
    """
    if progress not in (None, True, False):
        raise InputError(f"progress must be True, False or None, not {progress!r}.")
    bar = Bar(total)
    if not (_watched() if progress is None else progress) or sys.stderr is None:
        yield bar
        return
    # A thread draws, so that the clock keeps moving during one long step.
    finished = threading.Event()
    painter = threading.Thread(
        target=_paint, args=(bar, title, unit, bool(progress), finished), daemon=True
    )
    painter.start()
    try:
        yield bar
    finally:
        finished.set()
        painter.join()


def _watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or getattr(sys.stderr, "isatty", bool)()


def _paint(bar: Bar, title: str, unit: str, requested: bool, finished: threading.Event) -> None:
    if not requested and finished.wait(PATIENCE):
        return
    from tqdm import tqdm

    interval = REDRAW_ON_SCREEN if _watched() else REDRAW_IN_LOG
    with tqdm(
        desc=title,
        total=bar.total,
        initial=bar.done,
        unit=f" {unit}",
        leave=requested,
        dynamic_ncols=True,
    ) as line:
        over = False
        while not over:
            over = finished.wait(interval)
            line.total, line.n = bar.total, bar.done
            line.set_postfix_str(bar.note)
