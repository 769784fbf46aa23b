"""An external program as an integrand. No shell ever sees its arguments."""

import os
import re
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import TypeAlias

from riesz.checks import Array
from riesz.cli.external import command
from riesz.cli.external.folders import Folder, Folders
from riesz.cli.external.guard import SharedFileChanged
from riesz.cli.external.layout import Layout
from riesz.cli.external.processes import STDERR, STDOUT, Processes, Stopped
from riesz.cli.external.results import last_lines, read_results
from riesz.cli.external.templates import Template, spelt
from riesz.errors import InputError
from riesz.study.runs.failure import RunFailed
from riesz.study.runs.label import Label

# A failed run is shown with this many lines of its standard error.
TAIL_LINES = 12
# Only this many threads work on folders at once, which bounds the files that they hold open.
FOLDER_THREADS = 4

Run: TypeAlias = tuple[Array, float | list[float]]


class Program:
    """Runs a command with a point's coordinates in place of {name}, and reads its results.

    Within `running`, it may be called from several threads. Each run has a folder to itself, in
    which the `templates` are filled in. It prints its results, or writes them to `result`.
    """

    def __init__(
        self,
        text: str,
        names: Sequence[str],
        timeout: float | None,
        templates: Sequence[Template] = (),
        result: Path | None = None,
        targets: Sequence[str] = (),
    ) -> None:
        self.words = command.split(text)
        command.check(self.words, names, {name for each in templates for name in each.used})
        self.names, self.timeout = list(names), timeout
        self.templates, self.result, self.targets = templates, result, list(targets)
        #: The files that each run gets afresh, whatever the working folder holds by those names.
        self.own_files = [*(each.path for each in templates), *filter(None, [result])]
        named = command.named_files(self.words) | {str(t.source): str(t.source) for t in templates}
        self.named_files = {n: path for n, path in named.items() if Path(n) not in self.own_files}
        described = f"{shlex.join(self.words)} with inputs {', '.join(names)}"
        if others := [*map(str, templates), *filter(None, [result]), *targets]:
            described += f" and {', '.join(map(str, others))}"
        #: What tells this model from another in a checkpoint.
        self.checkpoint_label = Label(described)
        self.finished: list[Run] = []
        #: Those that the job started from. They are saved with the others, to go on from one table.
        self.earlier: list[Run] = []
        self._labelled: set[bool] = set()
        #: The runs that were taken out of `finished`, as they may have met another's files.
        self.withdrawn: list[Run] = []
        # Each folder's runs since its links were last found unchanged.
        self._unchecked: dict[Folder, list[Run]] = {}
        self.failures: list[tuple[Array, str]] = []
        self._on_disk = threading.Semaphore(FOLDER_THREADS)

    @contextmanager
    def running(self, layout: Layout) -> Iterator[None]:
        """Set up the folders for the runs, and remove them afterwards."""
        self.checkpoint_label.named_files = {
            name: path
            for name, path in self.named_files.items()
            if not layout.is_shared(Path(path).resolve())
        }
        try:
            self.folders = Folders(layout)
        except OSError as error:
            raise InputError(
                f"Cannot make a folder for the runs, {error.filename}: {error.strerror}."
            ) from error
        self._home_names = layout.home_names
        self._processes = Processes(self.timeout, self.folders.scratch)
        try:
            yield
        finally:
            try:
                self._check_last_runs()
            finally:
                self._processes.close()

    def __call__(self, point: Array) -> float | list[float]:
        if self._processes.stopped:
            raise Stopped
        values = {f"{{{name}}}": spelt(x) for name, x in zip(self.names, point, strict=True)}
        slot = re.compile("|".join(map(re.escape, values)))
        words = [slot.sub(lambda match: values[match[0]], word) for word in self.words]
        folder = self.folders.take()
        try:
            return self._run(point, words, folder)
        except RunFailed as failure:
            if self._processes.stopped:
                raise Stopped from None
            if failure.everywhere:
                self.stop()
            inputs = ", ".join(f"{name[1:-1]} = {value}" for name, value in values.items())
            account = f"A run {failure}.\n  Inputs:  {inputs}\n  Command: {shlex.join(words)}"
            place = 0 if failure.everywhere else len(self.failures)
            self.failures.insert(place, (point.copy(), account + self._remains(folder, words)))
            raise

    def stop(self) -> None:
        """End every run, and start no more."""
        self._processes.stop()

    def _run(self, point: Array, words: list[str], folder: Folder) -> float | list[float]:
        try:
            with self._on_disk:
                folder.prepare()
                for template in self.templates:
                    template.write(folder.own(template.path), point)
                result_file = self.result and folder.own(self.result)
            try:
                moved = command.relocated(words, self._home_names, str(folder.path))
                self._processes.run(moved, folder.path, folder.environment, folder.logs)
            finally:
                # A full disk or a shared file would be the cause of any other failure.
                with self._on_disk:
                    traces = self.folders.inspect(folder)
            with self._on_disk:
                if result_file and not result_file.is_file():
                    raise RunFailed(f"wrote no {self.result}")
                source = result_file or folder.logs / STDOUT
                result = read_results(source, self.targets, self._labelled, is_log=not result_file)
                self._note_sources(traces.read)
                run = point.copy(), result
                if traces.checked:
                    self._unchecked.pop(folder, None)
                else:
                    self._unchecked.setdefault(folder, []).append(run)
                self.folders.release(folder, traces, shlex.join(words))
        except OSError as error:
            places = " and ".join(str(path.parent) for path in self.folders.scratch)
            raise RunFailed(
                f"could not keep its output or files ({error.strerror}). It needs to write in "
                f"{places}: make room there, or set TMPDIR"
            ) from None
        self.finished.append(run)
        return result

    def _check_last_runs(self) -> None:
        """However the runs ended, keep none that a change behind a link may have spoilt."""
        if not self._unchecked:
            return
        try:
            self.folders.inspect_all()
        except SharedFileChanged as failure:
            doubtful = {id(run) for runs in self._unchecked.values() for run in runs}
            self.withdrawn = [run for run in self.finished if id(run) in doubtful]
            self.finished = [run for run in self.finished if id(run) not in doubtful]
            raise InputError(f"A run {failure}.") from None

    def _note_sources(self, files: dict[Path, Path]) -> None:
        """Tell the checkpoint about the files that a run read without their being named."""
        for original, seen in files.items():
            # Python reads a module's cache in place of its source.
            with suppress(ValueError):
                original, seen = (Path(source_from_cache(str(path))) for path in (original, seen))
            self.checkpoint_label.add(os.path.relpath(original), seen)

    def _remains(self, folder: Folder, words: list[str]) -> str:
        """Keep a failed run's folder. Return its place and the end of its standard error."""
        lines = []
        with self._on_disk:
            with suppress(OSError):
                lines = last_lines(folder.logs / STDERR)[-TAIL_LINES:]
            try:
                place = str(self.folders.keep(folder, shlex.join(words)))
            except OSError as error:
                place = f"could not be kept ({error.strerror})"
        said = "".join(f"\n    {line[:300]}" for line in lines)
        return f"\n  Folder:  {place}\n  Standard error:{said or ' (empty)'}"
