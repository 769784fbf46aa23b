"""The model of `integrate` and `study`: a formula, or a program with the options that run it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import riesz
from riesz.checks import as_positive
from riesz.cli.app import say
from riesz.cli.external.layout import Layout
from riesz.cli.external.templates import Template
from riesz.cli.formula import formula
from riesz.cli.outputs import check_outputs
from riesz.cli.program import Program
from riesz.cli.runs import drive
from riesz.errors import InputError
from riesz.files.atomic import as_path
from riesz.phrases import count
from riesz.study.runs.label import Label

# Each job is a thread and a process, and more than this would strain one machine.
MOST_JOBS = 1024
EITHER = 'Give either a formula, such as "x*y", or --run "./simulate {x} {y}".'

ResumedSeed = Annotated[
    int | None, Option(min=0, metavar="N", help="By default the checkpoint's, or else 0.")
]


@dataclass(frozen=True)
class Simulator:
    """The options that say how the model is run."""

    run: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="A program to run for each point, with {name} for each input. The last line "
            "that it prints is its result.",
        ),
    ] = None
    template: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="An input file with {name} for inputs: a.inp.in gives a.inp."),
    ] = None
    result: Annotated[
        Path | None, Option(metavar="FILE", help="The file in which each run leaves its result.")
    ] = None
    jobs: Annotated[
        int, Option("--jobs", "-j", min=1, max=MOST_JOBS, metavar="N", help="Runs at a time.")
    ] = 1
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="The time limit of each run.")
    ] = None
    share: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A file or folder that all runs may write to, such as a log."),
    ] = None
    copy: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Give each run its own copy of this, however large it is."),
    ] = None
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="Record each run here, and resume from here.")
    ] = None
    trust_checkpoint: Annotated[
        bool,
        Option("--trust-checkpoint", help="Its runs still hold, though the program was edited."),
    ] = False

    def model(self, expression: str | None, names: list[str], targets: Sequence[str] = ()) -> Any:
        """The formula or the program, labelled for the checkpoint. None if neither is given."""
        if expression is not None and self.run is not None:
            raise InputError(EITHER)
        limit = None if self.timeout is None else as_positive(self.timeout, "--timeout")
        if self.run is not None:
            templates = [Template(option, names) for option in self.template or ()]
            result = self.result and Path(os.path.relpath(as_path(self.result)))
            model: Any = Program(self.run, names, limit, templates, result, targets)
        elif self.template or self.result:
            raise InputError("--template and --result are files of a program. Name it with --run.")
        elif expression is None:
            return None
        else:
            model = formula(expression, names)
            model.checkpoint_label = Label(f"{expression} with inputs {', '.join(names)}")
        label = model.checkpoint_label
        label.trusted, label.on_resume = self.trust_checkpoint, self._tell_of_reuse
        return model

    def check_outputs(
        self, model: Any, *outputs: Path | None, plot: Path | None, inputs: tuple = ()
    ) -> None:
        """Refuse outputs that would replace one another, or a file of the program."""
        used = model.named_files.values() if isinstance(model, Program) else ()
        check_outputs(self.checkpoint, *outputs, plot=plot, inputs=(*used, *inputs))

    def seed(self, given: int | None) -> int | None:
        """None leaves it to the checkpoint."""
        file = self.checkpoint and as_path(self.checkpoint)
        return given if file and file.is_file() and file.stat().st_size else given or 0

    def drive(
        self,
        model: Any,
        names: list[str],
        solve: Callable,
        table: Path | None,
        *others: Path | None,
    ) -> Any:
        """Return `solve(model, **options)`. The job's outputs are its `table` and the `others`."""
        if isinstance(model, Program):
            own = [as_path(path) for path in (self.checkpoint, table, *others) if path]
            share, copy = (map(as_path, paths or ()) for paths in (self.share, self.copy))
            layout = Layout(self.jobs, share, copy, own + model.own_files)
            return drive(model, solve, self.jobs, layout, table, self.checkpoint)
        try:
            return solve(model)
        except riesz.EvaluationError as error:
            if error.point is None:
                raise
            at = ", ".join(f"{name} = {x:.8g}" for name, x in zip(names, error.point, strict=True))
            problem = str(error).partition(" at x = ")[0].replace("f returned", "The formula is")
            raise InputError(f"{problem} at {at}. Check it there, or narrow the inputs.") from None

    def _tell_of_reuse(self, runs: int, checked: bool) -> None:
        say(
            f"note: Resuming from {self.checkpoint}, and reusing its {count(runs, 'finished run')}."
        )
        if not checked:
            say(
                f"warning: {self.checkpoint} does not record the program's files, so an edit since "
                "those runs cannot be seen. If there was one, delete the checkpoint."
            )
